// The architectures, and the few numbers in which they differ.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tilefuzz::emu {

enum class Arch : uint8_t { gfx942, gfx950, gfx1100, gfx1201 };

struct ArchFacts {
  std::string_view name;
  int lanes;
  uint32_t lds_granule;
  uint32_t most_lds;
};
inline constexpr std::array<ArchFacts, 4> kArchs{{{"gfx942", 64, 512, 64 * 1024},
                                                  {"gfx950", 64, 1280, 160 * 1024},
                                                  {"gfx1100", 32, 512, 64 * 1024},
                                                  {"gfx1201", 32, 512, 64 * 1024}}};

constexpr const ArchFacts& facts_of(Arch arch) { return kArchs[static_cast<size_t>(arch)]; }
constexpr bool is_rdna(Arch arch) { return arch >= Arch::gfx1100; }

constexpr std::optional<Arch> parse_arch(std::string_view name) {
  for (size_t i = 0; i < kArchs.size(); ++i) {
    if (kArchs[i].name == name) return static_cast<Arch>(i);
  }
  return std::nullopt;
}

}  // namespace tilefuzz::emu
