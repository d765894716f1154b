// The checks keep a record for each dword, with a bit for each of its bytes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <string>

namespace tilefuzz::emu {

// Names an instruction, by its index in the program.
using DescribeSite = std::function<std::string(uint32_t site)>;

// Off where TILEFUZZ_RACE_CHECKS is 0: accesses to memory are then not followed.
inline bool checks_races() {
  const char* setting = std::getenv("TILEFUZZ_RACE_CHECKS");
  return setting == nullptr || std::string_view(setting) != "0";
}

// std::copy calls memmove, which costs more than these few bytes do.
inline void copy_few(std::span<const std::byte> from, std::byte* to) {
  switch (from.size()) {
    case 1: std::memcpy(to, from.data(), 1); break;
    case 2: std::memcpy(to, from.data(), 2); break;
    case 4: std::memcpy(to, from.data(), 4); break;
    case 16: std::memcpy(to, from.data(), 16); break;
    default: std::ranges::copy(from, to);
  }
}

// Calls visit(dword, bits of the bytes that are covered) for each dword that a range of bytes touches.
template <class Visit>
[[gnu::always_inline]] inline void for_each_dword(uint64_t offset, uint64_t bytes, const Visit& visit) {
  const uint64_t end = offset + bytes;
  if ((offset | bytes) % 4 == 0) {
    for (uint64_t dword = offset / 4; dword < end / 4; ++dword) visit(dword, 0xfU);
    return;
  }
  for (uint64_t at = offset; at < end; at = (at | 3) + 1) {
    visit(at / 4, ((1U << std::min<uint64_t>(end - at, 4 - at % 4)) - 1) << at % 4);
  }
}

// Those of a dword's `covered` bytes that a write at `offset` changes. `before` and `after` start at that offset.
inline uint32_t changed_bytes(uint64_t dword, uint32_t covered, uint64_t offset, const std::byte* before,
                              const std::byte* after) {
  uint32_t difference = 0;
  if (covered == 0xf) {
    uint32_t now = 0;
    std::memcpy(&difference, before + (4 * dword - offset), 4);
    std::memcpy(&now, after + (4 * dword - offset), 4);
    difference ^= now;
  } else {
    for (uint32_t rest = covered; rest != 0; rest &= rest - 1) {
      const uint64_t at = 4 * dword + std::countr_zero(rest) - offset;
      difference |= std::to_integer<uint32_t>(before[at] ^ after[at]) << 8 * std::countr_zero(rest);
    }
  }
  // The top bit of each byte that is not zero, and then those four bits side by side.
  const uint32_t tops = (((difference & 0x7f7f7f7f) + 0x7f7f7f7f) | difference) & 0x80808080;
  return tops * 0x00204081 >> 28;
}

}  // namespace tilefuzz::emu
