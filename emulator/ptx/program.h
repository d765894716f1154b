// A PTX module, ready to launch.
#pragma once

#include <memory>

#include "emulator/executable.h"

namespace tilefuzz::emu::ptx {

// `sm` is 80, 90 or 100. Throws DamagedCode, for text that is no PTX or is for another architecture.
std::unique_ptr<Executable> load(std::string text, int sm);

}  // namespace tilefuzz::emu::ptx
