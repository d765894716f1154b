// fp8 and bf8 are the FNUZ formats on gfx942, and OCP's elsewhere.
#pragma once

#include <array>

#include "emulator/amdgpu/instruction.h"
#include "reference/format.h"

namespace tilefuzz::emu {

constexpr Type fp8_of(Arch arch) { return arch == Arch::gfx942 ? Type::e4m3fnuz : Type::e4m3; }
constexpr Type bf8_of(Arch arch) { return arch == Arch::gfx942 ? Type::e5m2fnuz : Type::e5m2; }

// The value of each code of a format of 8 bits or fewer.
template <Type kType>
const std::array<float, 256>& values_of_codes() {
  static const std::array<float, 256> kValues = [] {
    std::array<float, 256> values{};
    for (uint32_t code = 0; code < 256; ++code) values[code] = static_cast<float>(decode(format_of(kType), code));
    return values;
  }();
  return kValues;
}

}  // namespace tilefuzz::emu
