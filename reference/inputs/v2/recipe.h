// Version 2 of the exact encodings: each input is a small integer, and a function of the seed and its coordinates.
// The host, CUDA and HIP all compile this file, and reproducers hold a copy, so it includes nothing. Saved cases depend
// on every bit of it. reports/templates/seeded.py.in says the same in PyTorch.
#pragma once

#if defined(__CUDACC__) || defined(__HIP__)
#define TILEFUZZ_PORTABLE __attribute__((device, always_inline)) inline
#else
#define TILEFUZZ_PORTABLE inline
#endif

namespace tilefuzz::v2 {

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;

// One operand. A line is a row of A, or a column of B.
struct Side {
  u32 key;
  u32 lines;     // In each matrix.
  u32 smallest;  // A value has one of `sizes` sizes, from this one up.
  u32 sizes;
  u32 scales;        // Four, of four bits each. See scale_at.
  u32 shares_scale;  // Whether one serves every matrix.
  u32 block_lines;   // Zero stands for all of them.
  u32 block_k;
  int lowest_zero;
  u32 zero_pairs;  // With none, every zero point is the lowest.
};

// Each k of the first half of K is paired with one of the second, `turn` places round. Their terms cancel, but for
// those of a run of pairs, and for the last of an odd K. So a result is small, and any lost term shows.
struct Recipe {
  Side a;
  Side b;
  u32 key;
  u32 k;
  u32 turn;
  u32 first_unpaired;
  u32 unpaired_pairs;
  u32 slice_begin;  // A is zero outside these pairs.
  u32 slice_end;
  u32 has_one_sign;  // In each half of each line.
  u32 largest_c;
  u32 largest_bias;
};

// What else the keys are spent on.
enum Stream : u32 { kScales = 1, kZeros, kSigns, kAddends, kBiases, kWeights, kMultipliers };  // NOLINT(*-enum-size)

// The last three steps are Chris Wellons' lowbias32.
TILEFUZZ_PORTABLE u32 hash(u32 key, u32 x, u32 y) {
  u32 h = key + x * 0x9e3779b1U + y * 0x85ebca77U;
  h = (h ^ h >> 16) * 0x7feb352dU;
  h = (h ^ h >> 15) * 0x846ca68bU;
  return h ^ h >> 16;
}

TILEFUZZ_PORTABLE u32 below(u32 count, u32 bits) { return (bits & 0xffff) * count >> 16; }

struct Block {
  u32 matrix, line, k;
};

TILEFUZZ_PORTABLE u32 block_along(u32 index, u32 size) { return size > 1 ? index / size : index * size; }

TILEFUZZ_PORTABLE Block block_of(const Side& side, u32 matrix, u32 line, u32 k) {
  return {side.shares_scale != 0 ? 0 : matrix, block_along(line, side.block_lines), block_along(k, side.block_k)};
}

TILEFUZZ_PORTABLE u32 colour_of(Block at) { return (at.matrix + at.line + at.k) % 2; }

TILEFUZZ_PORTABLE u32 hash_of_block(const Side& side, Stream stream, Block at) {
  return hash(side.key + stream, at.matrix * side.lines + at.line, at.k);
}

// Blocks are coloured as a chessboard, and the colours share no value. So neighbours differ.
TILEFUZZ_PORTABLE int scale_at(const Side& side, Block at) {
  const u32 choice = 2 * colour_of(at) + (hash_of_block(side, kScales, at) >> 31);
  return static_cast<int>(side.scales >> 4 * choice & 15);
}

TILEFUZZ_PORTABLE int zero_at(const Side& side, Block at) {
  if (side.zero_pairs == 0) return side.lowest_zero;
  const u32 pair = below(side.zero_pairs, hash_of_block(side, kZeros, at));
  return side.lowest_zero + static_cast<int>(2 * pair + 1 - colour_of(at));
}

// The last k of an odd K is a pair by itself.
TILEFUZZ_PORTABLE u32 pair_of(const Recipe& r, u32 k) {
  const u32 half = r.k / 2;
  const u32 turned = k + r.turn - half;
  const u32 first = turned < half ? turned : turned - half;
  const u32 paired = k < half ? k : first;
  return k == 2 * half ? half : paired;
}

TILEFUZZ_PORTABLE u32 second_of(const Recipe& r, u32 pair) {
  const u32 half = r.k / 2;
  return pair >= r.turn ? pair - r.turn + half : pair - r.turn + 2 * half;
}

TILEFUZZ_PORTABLE u32 count_unpaired(const Recipe& r) { return 2 * r.unpaired_pairs + r.k % 2; }

TILEFUZZ_PORTABLE u32 unpaired_k(const Recipe& r, u32 index) {
  if (index == 2 * r.unpaired_pairs) return r.k - 1;
  const u32 pair = r.first_unpaired + index / 2;
  return index % 2 == 0 ? pair : second_of(r, pair);
}

// To cancel across blocks, each of a pair is multiplied by its partner's scale, less their common factor. Unequal
// scales share no odd one.
TILEFUZZ_PORTABLE int make_up_for(int own, int partners) {
  if (own == partners) return 1;
  const int both = own | partners;
  return partners >> (both % 2 != 0 ? 0 : 1);
}

// A code, less its zero point.
TILEFUZZ_PORTABLE int value_of(const Recipe& r, const Side& side, bool is_b, u32 matrix, u32 line, u32 k) {
  const u32 pair = pair_of(r, k);
  const bool cancels = pair - r.first_unpaired >= r.unpaired_pairs && pair != r.k / 2;
  const u32 index = matrix * side.lines + line;
  const u32 bits = hash(side.key, index, cancels ? pair : k);
  int size = static_cast<int>(side.smallest + below(side.sizes, bits));
  // These are top bits, so that a GPU need not branch.
  const u32 sign = r.has_one_sign != 0 ? hash(side.key + kSigns, index, 0) : bits;
  const u32 negates_b = (r.has_one_sign != 0 ? ~0U : 0) | (r.key + pair * 0x9e3779b1U);
  const u32 negates = negates_b ^ (is_b ? 0 : ~0U);
  const bool is_negative = (sign ^ (cancels && k != pair ? negates : 0)) >> 31 != 0;
  if (cancels && side.block_k != 0) {
    const u32 partner = k == pair ? second_of(r, pair) : pair;
    size *= make_up_for(scale_at(side, block_of(side, matrix, line, k)),
                        scale_at(side, block_of(side, matrix, line, partner)));
  }
  const int value = is_negative ? -size : size;
  const bool is_in_slice = pair - r.slice_begin < r.slice_end - r.slice_begin;
  return is_b || is_in_slice ? value : 0;
}

TILEFUZZ_PORTABLE int value_at(const Recipe& r, bool is_b, u32 matrix, u32 line, u32 k) {
  return value_of(r, is_b ? r.b : r.a, is_b, matrix, line, k);
}

TILEFUZZ_PORTABLE int code_at(const Recipe& r, bool is_b, u32 matrix, u32 line, u32 k) {
  const Side& side = is_b ? r.b : r.a;
  const int zero = side.zero_pairs == 0 ? side.lowest_zero : zero_at(side, block_of(side, matrix, line, k));
  return value_at(r, is_b, matrix, line, k) + zero;
}

TILEFUZZ_PORTABLE int signed_up_to(u32 largest, u32 bits) {
  const int size = largest == 0 ? 0 : static_cast<int>(1 + below(largest, bits));
  return bits >> 31 != 0 ? -size : size;
}

// `row` counts through the matrices.
TILEFUZZ_PORTABLE int c_at(const Recipe& r, u32 row, u32 col) {
  return signed_up_to(r.largest_c, hash(r.key + kAddends, row, col));
}

// `place` is its row or its column, whichever it runs along.
TILEFUZZ_PORTABLE int bias_at(const Recipe& r, u32 matrix, u32 place) {
  return signed_up_to(r.largest_bias, hash(r.key + kBiases, matrix, place));
}

TILEFUZZ_PORTABLE int weight_at(const Recipe& r, u32 token, u32 slot) {
  return (token + slot) % 2 != 0 ? 1 : 2 + static_cast<int>(hash(r.key + kWeights, token, slot) >> 31);
}

}  // namespace tilefuzz::v2
