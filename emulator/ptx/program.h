// A PTX module, ready to launch.
#pragma once

#include <memory>

#include "base/gpus.h"
#include "emulator/executable.h"

namespace tilefuzz::emu::ptx {

// Throws DamagedCode, for text that is no PTX or is for another architecture.
std::unique_ptr<Executable> load(std::string text, const Gpu& gpu);

}  // namespace tilefuzz::emu::ptx
