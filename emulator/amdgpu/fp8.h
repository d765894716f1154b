// fp8 and bf8 are the FNUZ formats on gfx942, and OCP's elsewhere.
#pragma once

#include "emulator/amdgpu/instruction.h"
#include "emulator/floats.h"

namespace tilefuzz::emu {

constexpr Type fp8_of(Arch arch) { return arch == Arch::gfx942 ? Type::e4m3fnuz : Type::e4m3; }
constexpr Type bf8_of(Arch arch) { return arch == Arch::gfx942 ? Type::e5m2fnuz : Type::e5m2; }

}  // namespace tilefuzz::emu
