// Starts a kernel's waves as the command processor would.
#pragma once

#include "emulator/amdgpu/program.h"

namespace tilefuzz::emu {

// Throws Stop.
void dispatch(Program& program, const Kernel& kernel, const Launch& launch, GlobalRaces& global);

}  // namespace tilefuzz::emu
