// One kernel and the functions that it calls, decoded.
#pragma once

#include "emulator/executable.h"
#include "emulator/ptx/decoder.h"

namespace tilefuzz::emu::ptx {

struct Kernel {
  // Throws Stop.
  Kernel(const Module& module, const Function& entry, const VariableAddresses& variables, const Gpu& gpu);

  // "file:line" where the module has lines, and the instruction's text.
  [[nodiscard]] std::string describe(u32 site) const;
  [[nodiscard]] Place place_of(u32 site) const;

  const Function& entry;
  Layout layout;
  std::vector<Instruction> code;
  // Compilers move sums with hundreds of movs in a row, which are run as one step. By site.
  struct Copy {
    Value to;
    Value from;
    i32 watched_to = -1;
    i32 watched_from = -1;
  };
  std::vector<Copy> copies;
  SiteMarks coverage;
};

}  // namespace tilefuzz::emu::ptx
