// Moving one lane's data between registers and memory, whichever memory it is.
#pragma once

#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

// Which half of its register a narrow transfer uses. RDNA keeps the other half. With ECC, as on every gfx942 and
// gfx950, a d16 load zeroes it (CDNA4 ISA, 9.1.6).
enum class Half : u8 { whole, low, high };

// kCount values of type T, one to a register.
template <class T, int kCount = 1, Half kHalf = Half::whole>
struct Transfer {
  static constexpr u32 kPartBytes = sizeof(T);
  static constexpr int kParts = kCount;
  static constexpr u32 kBytes = kCount * sizeof(T);
  static constexpr int kShift = kHalf == Half::high ? 16 : 0;

  static void load_part(Wave& wave, int index, int lane, const std::byte* from) {
    const auto value = static_cast<u32>(emu::load<T>(from));  // NOLINT(bugprone-signed-char-misuse): sign extension
    u32& place = wave.v[index][lane];
    const u32 kept = kHalf != Half::whole && wave.features.has(Feature::true16) ? place & 0xffff0000 >> kShift : 0;
    place = kHalf == Half::whole ? value : kept | (value & 0xffff) << kShift;
  }
  static void load(Wave& wave, int index, int lane, const std::byte* from) {
    for (int i = 0; i < kCount; ++i) load_part(wave, index + i, lane, from + i * sizeof(T));
  }
  static std::array<T, kCount> gather(const Wave& wave, int index, int lane) {
    std::array<T, kCount> parts;
    if constexpr (kCount > 1) {
      // Stored as one piece, since the checks load it as one: loading it after several stores would stall.
      Dwords<kCount> dwords;
      for (int i = 0; i < kCount; ++i) dwords[i] = wave.v[index + i][lane];
      store_dwords<kCount>(parts.data(), dwords);
    } else {
      parts[0] = static_cast<T>(wave.v[index][lane] >> kShift);
    }
    return parts;
  }
};

// Calls add(name, lambda) for each atomic that global memory and LDS share; a lambda is new = f(old, data).
template <class Add>
void for_each_atomic(const Add& add) {
  add("add", "u32", [](u32 old, u32 x) { return old + x; });
  add("sub", "u32", [](u32 old, u32 x) { return old - x; });
  add("and", "b32", [](u32 old, u32 x) { return old & x; });
  add("or", "b32", [](u32 old, u32 x) { return old | x; });
  add("xor", "b32", [](u32 old, u32 x) { return old ^ x; });
  add("inc", "u32", [](u32 old, u32 x) { return old >= x ? 0 : old + 1; });
  add("dec", "u32", [](u32 old, u32 x) { return old == 0 || old > x ? x : old - 1; });
}

inline constexpr auto kAddFloats = [](u32 old, u32 x) { return to_bits(from_bits<float>(old) + from_bits<float>(x)); };

inline constexpr auto kAddHalfPairs = [](u32 old, u32 x) {
  const auto add = [](u32 a, u32 b) { return u32{to_bits<f16>(from_bits<f16>(a) + from_bits<f16>(b))}; };
  return add(old, x) | add(old >> 16, x >> 16) << 16;
};

inline constexpr auto kAddBf16Pairs = [](u32 old, u32 x) {
  const auto add = [](u32 a, u32 b) { return to_bf16(from_bf16(a) + from_bf16(b)); };
  return add(old, x) | add(old >> 16, x >> 16) << 16;
};

}  // namespace tilefuzz::emu
