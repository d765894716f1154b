// Why the emulator stopped before a kernel's end.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tilefuzz::emu {

class Stop : public std::runtime_error {
 public:
  enum class Reason : uint8_t {
    out_of_bounds,
    race,
    uninitialized,
    illegal_instruction,
    trap,
    bad_launch,
    bad_call,  // No such kernel, or too few arguments: the caller's fault.
    hang,
    unsupported,  // The emulator's lack, not the kernel's fault.
  };

  Stop(Reason reason, const std::string& what, std::string where = {})
      : std::runtime_error(what), reason(reason), where(std::move(where)) {}

  Reason reason;
  std::string where;  // Source line, workgroup and wave.
};

[[noreturn]] inline void unsupported(const std::string& what) {
  throw Stop(Stop::Reason::unsupported, "the emulator lacks " + what);
}

[[noreturn]] inline void illegal(const std::string& why) { throw Stop(Stop::Reason::illegal_instruction, why); }

}  // namespace tilefuzz::emu
