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
[[gnu::always_inline]] inline void copy_few(std::span<const std::byte> from, std::byte* to) {
  switch (from.size()) {
    case 1: std::memcpy(to, from.data(), 1); break;
    case 2: std::memcpy(to, from.data(), 2); break;
    case 4: std::memcpy(to, from.data(), 4); break;
    case 8: std::memcpy(to, from.data(), 8); break;
    case 16: std::memcpy(to, from.data(), 16); break;
    default: std::ranges::copy(from, to);
  }
}

// The same for std::fill.
[[gnu::always_inline]] inline void fill_few(uint8_t* to, size_t count, int value) {
  switch (count) {
    case 1: std::memset(to, value, 1); break;
    case 2: std::memset(to, value, 2); break;
    case 4: std::memset(to, value, 4); break;
    case 8: std::memset(to, value, 8); break;
    case 16: std::memset(to, value, 16); break;
    default: std::memset(to, value, count);
  }
}

// A value for each of kCount dwords in a row, which are worked on at once.
template <int kCount>
using Dwords [[clang::ext_vector_type(kCount)]] = uint32_t;

template <int kCount>
Dwords<kCount> load_dwords(const void* from) {
  Dwords<kCount> values;
  std::memcpy(&values, from, 4 * kCount);
  return values;
}
template <int kCount>
void store_dwords(void* to, Dwords<kCount> values) {
  std::memcpy(to, &values, 4 * kCount);
}

// A part of an access: kCount whole dwords, or some bytes of one.
template <int kCount>
struct Piece {
  uint64_t offset;
  uint32_t bytes;
  uint64_t skipped;  // The bytes of the access that come before it.

  [[nodiscard]] uint64_t dword() const { return offset / 4; }
  // A bit for each byte that it has of a dword.
  [[nodiscard]] uint32_t covered() const { return bytes >= 4 ? 0xf : ((1U << bytes) - 1) << offset % 4; }

  // A bit for each byte that a write changes. `before` and `after` start where the access does.
  [[nodiscard, gnu::always_inline]] Dwords<kCount> changed(const std::byte* before, const std::byte* after) const {
    if (bytes == 1) return before[skipped] != after[skipped] ? covered() : 0;
    Dwords<kCount> difference = 0;
    if (bytes >= 4) {
      difference = load_dwords<kCount>(before + skipped) ^ load_dwords<kCount>(after + skipped);
    } else {
      for (uint32_t i = 0; i < bytes; ++i) {
        difference |= std::to_integer<uint32_t>(before[skipped + i] ^ after[skipped + i]) << 8 * (offset % 4 + i);
      }
    }
    // The top bit of each byte that is not zero, and then those four bits side by side.
    const Dwords<kCount> tops = (((difference & 0x7f7f7f7f) + 0x7f7f7f7f) | difference) & 0x80808080;
    return tops * 0x00204081 >> 28;
  }
};

// Calls visit(piece) for each piece of an access, in order. Where `bytes` is a constant, little of this is left.
template <class Visit>
[[gnu::always_inline]] inline void for_each_piece(uint64_t offset, uint64_t bytes, const Visit& visit) {
  if (offset % 4 == 0 && bytes % 16 == 0) {
    for (uint64_t done = 0; done < bytes; done += 16) visit(Piece<4>{offset + done, 16, done});
  } else if (offset % 4 == 0 && bytes == 8) {
    visit(Piece<2>{offset, 8, 0});
  } else if (bytes > 0 && offset % 4 + bytes <= 4) [[likely]] {
    visit(Piece<1>{offset, static_cast<uint32_t>(bytes), 0});
  } else {
    for (uint64_t at = offset; at < offset + bytes; at = (at | 3) + 1) {
      visit(Piece<1>{at, static_cast<uint32_t>(std::min(offset + bytes - at, 4 - at % 4)), at - offset});
    }
  }
}

}  // namespace tilefuzz::emu
