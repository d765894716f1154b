// The checks keep a record for each dword, with a bit for each of its bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>

namespace tilefuzz::emu {

// Names an instruction, by its index in the program.
using DescribeSite = std::function<std::string(uint32_t site)>;

// Calls visit(dword, bits of the bytes that are covered) for each dword that a range of bytes touches.
template <class Visit>
void for_each_dword(uint64_t offset, uint64_t bytes, const Visit& visit) {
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
  uint32_t changed = 0;
  for (uint32_t i = 0; i < 4; ++i) {
    const uint64_t at = 4 * dword + i - offset;
    if ((covered >> i & 1) != 0) changed |= static_cast<uint32_t>(before[at] != after[at]) << i;
  }
  return changed;
}

}  // namespace tilefuzz::emu
