// Works out what the checks need to know of instructions, from their names and modifiers.
#pragma once

#include <span>

#include "emulator/amdgpu/instruction.h"

namespace tilefuzz::emu {

Effects effects_of(const Instruction& in, const Gpu& gpu);

// In the ISA, a load that waits for another wave's flag looks like any other. It is told by its loop, which does
// nothing else. `code` is in order of address.
void mark_polling_loads(std::span<Instruction> code);

// An atomic that the ISA lacks becomes a plain load and then a loop of compare-and-swap, at one address.
void mark_swap_loops(std::span<Instruction> code);

}  // namespace tilefuzz::emu
