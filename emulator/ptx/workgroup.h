// Runs the warps of one cluster in turn.
#pragma once

#include "emulator/ptx/kernel.h"

namespace tilefuzz::emu::ptx {

std::unique_ptr<Workgroup> make_workgroup(Kernel& kernel, const Grid& grid);

}  // namespace tilefuzz::emu::ptx
