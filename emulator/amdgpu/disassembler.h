// LLVM's disassembler, from a libLLVM that is found at run time.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tilefuzz::emu {

class Disassembler {
 public:
  // Throws Stop where there is no libLLVM, or none that knows `arch`.
  explicit Disassembler(const std::string& arch);
  ~Disassembler();
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;

  struct Decoded {
    std::string text;  // Empty where the bytes are no instruction.
    uint64_t size;
  };
  [[nodiscard]] Decoded decode(std::string_view bytes) const;

  // Such as "LLVM 22.1.8 (libLLVM.so.22.1)". Throws as the constructor does.
  static std::string version();

 private:
  void* context_;
};

}  // namespace tilefuzz::emu
