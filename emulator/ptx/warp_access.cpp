#include "emulator/ptx/warp_access.h"

#include <cstring>

namespace tilefuzz::emu::ptx {
namespace {

enum class Route : u8 { shared, global, uniform_argument, by_lane };

Route route_of(const Warp& w, const WarpAccess& access) {
  const u64 first = access.addresses[std::countr_zero(access.lanes)];
  u64 differences = 0;
  for (u64 lane = 0; lane < kLanes; ++lane) {
    differences |= (access.addresses[lane] ^ first) & (0 - (u64{access.lanes} >> lane & 1));
  }
  if (((first | differences) & (access.bytes - 1)) != 0) {
    for_each_lane(access.lanes, [&](int lane) { check_alignment(access.addresses[lane], access.bytes, lane); });
  }
  if (access.space == Space::argument) {
    return differences == 0 && first >= kArgumentsAddress ? Route::uniform_argument : Route::by_lane;
  }
  if (w.is_shared(access.space, first)) return differences >> kRankShift == 0 ? Route::shared : Route::by_lane;
  return Memory::region_of(differences) != 0 || is_local(access.space, first) ? Route::by_lane : Route::global;
}

// What turns the address of any of the lanes into one of the cluster's shared memory.
u32 shared_shift(const Warp& w, const WarpAccess& access) {
  const u64 first = access.addresses[std::countr_zero(access.lanes)];
  return w.shared_address(access.space, first) - static_cast<u32>(first);
}

template <size_t kBytes>
void gather_each(Warp& w, const WarpAccess& access, std::byte* data) {
  const auto copy = [&](const auto& read) __attribute__((always_inline)) {
    for (u32 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      std::memcpy(data + lane * kBytes, read(access.addresses[lane], lane), kBytes);
    }
  };
  GlobalRaces& global = w.cluster->grid.global;
  switch (route_of(w, access)) {
    case Route::shared: {
      const SharedMemory::Accesses shared(w.shared(), Access::read);
      const u32 shift = shared_shift(w, access);
      copy([&](u64 address, int lane)
               __attribute__((always_inline)) { return shared.read(address + shift, kBytes, lane); });
      break;
    }
    case Route::global:
      copy([&](u64 address, int lane) __attribute__((always_inline)) { return global.read(address, kBytes, lane); });
      break;
    case Route::uniform_argument: {
      const int first = std::countr_zero(access.lanes);
      std::array<std::byte, kBytes> value;
      std::memcpy(value.data(), global.read(access.addresses[first], kBytes, first), kBytes);
      for (size_t lane = 0; lane < kLanes; ++lane) std::memcpy(data + lane * kBytes, value.data(), kBytes);
      break;
    }
    case Route::by_lane: copy([&](u64 address, int lane) { return w.load(access.space, address, kBytes, lane); });
  }
}

template <size_t kBytes>
void scatter_each(Warp& w, const WarpAccess& access, const std::byte* data) {
  const auto copy = [&](const auto& write) __attribute__((always_inline)) {
    for (u32 lanes = access.lanes; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      write(access.addresses[lane], std::span(data + lane * kBytes, kBytes), lane);
    }
  };
  using Bytes = std::span<const std::byte>;
  const Route route = route_of(w, access);
  if (route == Route::shared) {
    const SharedMemory::Accesses shared(w.shared(), Access::write);
    const u32 shift = shared_shift(w, access);
    copy([&](u64 address, Bytes bytes, int lane)
             __attribute__((always_inline)) { shared.write(address + shift, bytes, lane); });
  } else if (route == Route::global) {
    GlobalRaces& global = w.cluster->grid.global;
    copy([&](u64 address, Bytes bytes, int lane)
             __attribute__((always_inline)) { global.write(address, bytes, lane); });
  } else {
    copy([&](u64 address, Bytes bytes, int lane) { w.store(access.space, address, bytes, lane); });
  }
}

}  // namespace

void gather(Warp& w, const WarpAccess& access, std::byte* data) {
  constexpr std::array kBySize{gather_each<1>, gather_each<2>,  gather_each<4>,
                               gather_each<8>, gather_each<16>, gather_each<32>};
  kBySize[std::countr_zero(access.bytes)](w, access, data);
}

void scatter(Warp& w, const WarpAccess& access, const std::byte* data) {
  constexpr std::array kBySize{scatter_each<1>, scatter_each<2>,  scatter_each<4>,
                               scatter_each<8>, scatter_each<16>, scatter_each<32>};
  kBySize[std::countr_zero(access.bytes)](w, access, data);
}

}  // namespace tilefuzz::emu::ptx
