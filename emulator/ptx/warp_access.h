// An access by all of a warp's lanes at once, which is checked and routed once where they agree.
#pragma once

#include "emulator/ptx/warp.h"

namespace tilefuzz::emu::ptx {

struct WarpAccess {
  static constexpr u32 kMostBytes = 32;
  // What the lanes move, as [lane][byte], with no gaps.
  struct alignas(32) Data : std::array<std::byte, size_t{kMostBytes} * kLanes> {};

  Space space;
  u32 lanes;
  u32 bytes;  // For each lane: a power of two, which its address must be a multiple of.
  Lanes<u64> addresses;
};

inline Lanes<u64> addresses_of(const Warp& w, const Address& address) {
  Lanes<u64> all = w.get(address.base);
  for (u64& each : all) each += address.offset;
  return all;
}

// They belong to the access that the warp last began, and throw Stop.
void gather(Warp& w, const WarpAccess& access, std::byte* data);
void scatter(Warp& w, const WarpAccess& access, const std::byte* data);

}  // namespace tilefuzz::emu::ptx
