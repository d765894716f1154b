// A tensor's bytes, a word at a time and in any order. They are those that packing its values would give.
// It is as portable as recipe.h.
#pragma once

#include "reference/inputs/v2/recipe.h"

namespace tilefuzz::v2 {

enum class Content : u32 { constant, codes, scales, zeros, offsets, c, bias, weights };  // NOLINT(*-enum-size)

// In memory it is lines of `length` elements, `leading` apart.
struct Tensor {
  u64 bytes;
  u64 constant;  // A whole word of one code.
  Content content;
  u32 is_b;     // Whether it is B, or decodes B.
  u32 by_rows;  // Whether its lines are its rows.
  u32 matrices;
  u32 lines;  // In each matrix.
  u32 length;
  u32 leading;
  u32 padding;  // The byte between the lines.
  u32 bits;
  int mantissa_bits;  // Negative for integers.
  int exponent_bias;  // The exponent field of the number 1, less its hidden bit.
  u32 unused;
};
static_assert(sizeof(Recipe) == 120 && sizeof(Tensor) == 64, "evidence holds their bytes");

// Whole elements in whole bytes.
TILEFUZZ_PORTABLE u32 bytes_in_word(const Tensor& t) { return (t.bits & (t.bits - 1)) == 0 ? 8 : t.bits; }
TILEFUZZ_PORTABLE u32 elements_in_word(const Tensor& t) {
  if (t.bits >= 16) return t.bits == 16 ? 4 : 2;
  return t.bits == 4 ? 16 : t.bits == 2 ? 32 : 8;
}

// Before the power of two that the tensor's exponent_bias holds.
TILEFUZZ_PORTABLE int number_at(const Recipe& r, const Tensor& t, u32 matrix, u32 row, u32 col) {
  if (t.content == Content::codes)
    return t.is_b != 0 ? code_at(r, true, matrix, col, row) : code_at(r, false, matrix, row, col);
  const Side& side = t.is_b != 0 ? r.b : r.a;
  const Block block{matrix, row, col};
  switch (t.content) {
    case Content::scales: return scale_at(side, block);
    case Content::zeros: return zero_at(side, block);
    case Content::offsets: return -zero_at(side, block) * scale_at(side, block);
    case Content::c: return c_at(r, matrix * (t.by_rows != 0 ? t.lines : t.length) + row, col);
    case Content::bias: return bias_at(r, matrix, row + col);
    default: return weight_at(r, row, col);
  }
}

TILEFUZZ_PORTABLE int leading_zeros(u32 x) {
#ifdef __CUDACC__
  return __clz(static_cast<int>(x));
#else
  return __builtin_clz(x);
#endif
}

// The number is exact in the tensor's type, and normal.
TILEFUZZ_PORTABLE u32 encode(const Tensor& t, int number) {
  if (t.mantissa_bits < 0) return static_cast<u32>(number);
  const auto size = static_cast<u32>(number < 0 ? -number : number);
  const int shift = leading_zeros(size | 1);
  const u32 exponent = static_cast<u32>(31 - shift + t.exponent_bias) << t.mantissa_bits;
  const u32 sign = number < 0 ? 1U << (t.bits - 1) : 0;
  const u32 code = sign | (exponent + (size << shift >> (31 - t.mantissa_bits)));
  return number == 0 ? 0 : code;
}

struct Word {
  u64 bits;
  u64 elements;  // A mask. The other bits are padding.
};

// Most words are whole, within one line, and of codes that no scale or zero point changes. With that known to the
// compiler, they cost half as much.
template <u32 kBits, bool kAlongK>
TILEFUZZ_PORTABLE u64 plain_codes_at(const Recipe& r, const Tensor& t, u32 matrix, u32 line, u32 place) {
  const bool is_b = t.is_b != 0;
  Side side = is_b ? r.b : r.a;
  side.block_k = 0;
  u64 bits = 0;
  for (u32 i = 0; i < 64 / kBits; ++i) {
    const int value = value_of(r, side, is_b, matrix, kAlongK ? line : place + i, kAlongK ? place + i : line);
    bits |= u64{encode(t, value) & ~0U >> (32 - kBits)} << i * kBits;
  }
  return bits;
}

template <u32 kBits>
TILEFUZZ_PORTABLE Word plain_word_at(const Recipe& r, const Tensor& t, u32 matrix, u32 line, u32 place) {
  if (t.by_rows != t.is_b) return {plain_codes_at<kBits, true>(r, t, matrix, line, place), ~0ULL};
  return {plain_codes_at<kBits, false>(r, t, matrix, line, place), ~0ULL};
}

TILEFUZZ_PORTABLE bool has_plain_codes(const Recipe& r, const Tensor& t) {
  const Side& side = t.is_b != 0 ? r.b : r.a;
  return t.content == Content::codes && side.block_k == 0 && side.zero_pairs == 0 && side.lowest_zero == 0;
}

TILEFUZZ_PORTABLE Word word_at(const Recipe& r, const Tensor& t, u64 index) {
  if (t.content == Content::constant && t.length == t.leading) return {t.constant, ~0ULL};
  const u32 count = elements_in_word(t);
  const auto through_matrices = static_cast<u32>(index * count / t.leading);
  u32 place = static_cast<u32>(index) * count - through_matrices * t.leading;
  u32 matrix = through_matrices < t.lines || t.lines == 0 ? 0 : through_matrices / t.lines;
  u32 line = through_matrices - matrix * t.lines;

  if (has_plain_codes(r, t) && place + count <= t.length && matrix < t.matrices) {
    if (t.bits == 16) return plain_word_at<16>(r, t, matrix, line, place);
    if (t.bits == 8) return plain_word_at<8>(r, t, matrix, line, place);
  }

  const u32 mask = ~0U >> (32 - t.bits);
  Word word{0, 0};
  for (u32 shift = 0; shift < count * t.bits; shift += t.bits) {
    if (place < t.length && matrix < t.matrices) {
      const u32 row = t.by_rows != 0 ? line : place;
      const u32 col = t.by_rows != 0 ? place : line;
      const u32 code =
          t.content == Content::constant ? static_cast<u32>(t.constant) : encode(t, number_at(r, t, matrix, row, col));
      word.bits |= u64{code & mask} << shift;
      word.elements |= u64{mask} << shift;
    }
    if (++place < t.leading) continue;
    place = 0;
    if (++line < t.lines) continue;
    line = 0;
    ++matrix;
  }
  word.bits |= t.padding * 0x0101010101010101ULL & ~word.elements;
  return word;
}

// `bytes` are the tensor's. A word may lie at any address, and the last may be short.
TILEFUZZ_PORTABLE void store_word(const Tensor& t, unsigned char* bytes, u64 index, u64 bits) {
  const u32 size = bytes_in_word(t);
  const u64 first = index * size;
  if (size == 8 && first + 8 <= t.bytes && reinterpret_cast<u64>(bytes) % 8 == 0) {
    reinterpret_cast<u64*>(bytes)[index] = bits;
    return;
  }
  for (u32 i = 0; i < size && first + i < t.bytes; ++i) bytes[first + i] = static_cast<unsigned char>(bits >> 8 * i);
}

// The bits of a word that differ from `bits`.
TILEFUZZ_PORTABLE u64 compare_word(const Tensor& t, const unsigned char* bytes, u64 index, u64 bits) {
  const u32 size = bytes_in_word(t);
  const u64 first = index * size;
  if (size == 8 && first + 8 <= t.bytes && reinterpret_cast<u64>(bytes) % 8 == 0)
    return reinterpret_cast<const u64*>(bytes)[index] ^ bits;
  u64 differences = 0;
  for (u32 i = 0; i < size && first + i < t.bytes; ++i)
    differences |= (bytes[first + i] ^ (bits >> 8 * i & 255)) << 8 * i;
  return differences;
}

}  // namespace tilefuzz::v2
