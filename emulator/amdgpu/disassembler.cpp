#include "emulator/amdgpu/disassembler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdlib>
#include <vector>

#include "base/gpus.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

// The little of llvm-c/Disassembler.h that is needed.
struct Llvm {
  std::string file;
  std::array<unsigned, 3> version{};
  void* (*create)(const char*, const char*, const char*, void*, int, void*, void*) = nullptr;
  size_t (*decode)(void*, const char*, uint64_t, uint64_t, char*, size_t) = nullptr;
  void (*dispose)(void*) = nullptr;
};

std::vector<std::string> candidates() {
  if (const char* chosen = std::getenv("TILEFUZZ_LLVM")) return {chosen};
  std::vector<std::string> names;
  for (int major = 26; major >= 18; --major) {
    names.push_back(fmt::format("libLLVM.so.{}.1", major));
    names.push_back(fmt::format("libLLVM-{}.so", major));
  }
  names.emplace_back("libLLVM.so");
  return names;
}

Llvm find_llvm() {
  for (const std::string& name : candidates()) {
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) continue;
    const auto bind = [&]<class Function>(Function& function, const char* symbol) {
      function = reinterpret_cast<Function>(dlsym(library, symbol));
      return function != nullptr;
    };
    Llvm llvm{.file = name};
    void (*get_version)(unsigned*, unsigned*, unsigned*) = nullptr;
    std::array<void (*)(), 3> initialisers{};
    if (!bind(get_version, "LLVMGetVersion") || !bind(llvm.create, "LLVMCreateDisasmCPUFeatures") ||
        !bind(llvm.decode, "LLVMDisasmInstruction") || !bind(llvm.dispose, "LLVMDisasmDispose") ||
        !bind(initialisers[0], "LLVMInitializeAMDGPUTargetInfo") ||
        !bind(initialisers[1], "LLVMInitializeAMDGPUTargetMC") ||
        !bind(initialisers[2], "LLVMInitializeAMDGPUDisassembler")) {
      continue;
    }
    get_version(&llvm.version[0], &llvm.version[1], &llvm.version[2]);  // NOLINT(readability-container-data-pointer)
    for (const auto initialise : initialisers) initialise();
    return llvm;
  }
  return {};
}

const Llvm& llvm() {
  static const Llvm kLlvm = find_llvm();
  if (kLlvm.file.empty()) {
    throw Stop(Stop::Reason::unsupported,
               "no libLLVM was found: install clang 20 or later, or set TILEFUZZ_LLVM to the library's path");
  }
  return kLlvm;
}

}  // namespace

Disassembler::Disassembler(const std::string& arch) {
  const Gpu gpu = gpu_of(arch);
  // LLVM aborts the process over a processor that it does not know.
  if (llvm().version[0] < gpu.oldest_llvm) {
    throw Stop(Stop::Reason::unsupported,
               fmt::format("{} does not know {}: install clang {} or later", version(), arch, gpu.oldest_llvm));
  }
  // Without this, the high half of v0 would read as v128.
  const char* features = gpu.has(Feature::true16) ? "+real-true16" : "";
  context_ = llvm().create("amdgcn-amd-amdhsa", arch.c_str(), features, nullptr, 0, nullptr, nullptr);
  if (context_ == nullptr) throw Stop(Stop::Reason::unsupported, version() + " cannot decode " + arch);
}

Disassembler::~Disassembler() { llvm().dispose(context_); }  // NOLINT(bugprone-exception-escape): found already

Disassembler::Decoded Disassembler::decode(std::string_view bytes) const {
  std::array<char, 256> text{};
  const size_t size = llvm().decode(context_, bytes.data(), bytes.size(), 0, text.data(), text.size());
  if (size == 0) return {.text = {}, .size = 4};
  std::string assembly(text.data());
  assembly.erase(0, assembly.find_first_not_of(" \t"));
  // LLVM spells a swizzle's offset out, in seven ways.
  if (const size_t spelt = assembly.find("swizzle("); spelt != std::string::npos) {
    const int offset = static_cast<uint8_t>(bytes[0]) | static_cast<uint8_t>(bytes[1]) << 8;
    assembly.replace(spelt, assembly.find(')', spelt) + 1 - spelt, std::to_string(offset));
  }
  return {.text = std::move(assembly), .size = size};
}

std::string Disassembler::version() { return fmt::format("LLVM {} ({})", fmt::join(llvm().version, "."), llvm().file); }

}  // namespace tilefuzz::emu
