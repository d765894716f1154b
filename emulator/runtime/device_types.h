// What is said to a device, real or emulated.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tilefuzz {

// The model that the runtime shim reports.
inline constexpr std::string_view kShimModel = "tilefuzz emulator";

struct AddressRange {
  uint64_t address;
  uint64_t size;
};

// What a kernel may do with a buffer. The host never reads one that is scratch.
enum class BufferUse : uint8_t { input, output, scratch };

struct Image {
  std::string code;  // A code object, a cubin or PTX.
  std::string ptx;   // What a cubin was assembled from, where that is known.
};

// Only the emulator heeds these, but for the last two.
struct Schedule {
  uint64_t seed;
  int64_t instruction_budget;
  int sm_count = 8;  // For a target that asks.
  // For an emu::GarbageProbe: the first use of unwritten state that finds zero, and whether to stop there.
  int64_t first_zeroed = -1;
  bool stops_at_zeroed = false;
  // Waves run in the opposite order, and a stray read gives zeros. A result that then changes depends on one of those.
  bool is_varied = false;
  std::array<uint32_t, 3> cluster{};  // In workgroups. Zeros leave it to the kernel.
  bool overlaps_previous = false;

  [[nodiscard]] bool has_launch_options() const { return cluster[0] != 0 || overlaps_previous; }
};

}  // namespace tilefuzz
