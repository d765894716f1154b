// The special registers that keep their value while a warp runs (PTX ISA, chapter 10).
#pragma once

#include "emulator/ptx/layout.h"

namespace tilefuzz::emu::ptx {

// Throws Stop for a name that is none of them.
Value special_register(Layout& layout, std::string_view name, bool is_wide);

}  // namespace tilefuzz::emu::ptx
