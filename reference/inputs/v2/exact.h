// What the outputs of a recipe should be, in whole units. It is as portable as recipe.h.
#pragma once

#include "reference/inputs/v2/recipe.h"

namespace tilefuzz::v2 {

// How a row of D finds its matrix of B. The table of the last three is the problem's `groups` or `topk_ids`.
enum class Rows : u32 { batch, groups, masked, experts };     // NOLINT(*-enum-size)
enum class BiasAxis : u32 { none, row, col, col_of_each_b };  // NOLINT(*-enum-size)

// An output is the sum, over its row's slots, of weight * (alpha * A B + beta * C + bias_gain * bias).
struct Product {
  Rows kind;
  u32 rows;  // Of D, through all its matrices.
  u32 m;
  u32 n;
  u32 b_matrices;
  u32 top_k;
  u32 slots;  // Of each row: top_k where they are summed, and else 1.
  u32 has_a_for_each_slot;
  u32 is_weighted;
  u32 leaves_unused_rows;  // Else a row that has no matrix of B is zero.
  BiasAxis bias_axis;
  int alpha;
  int beta;
  int bias_gain;
};

struct Source {
  u32 a_matrix;
  u32 a_line;
  int b_matrix;  // Negative for a masked row, or an absent expert.
  int weight;
};

TILEFUZZ_PORTABLE Source source_of(const Recipe& r, const Product& p, const int* table, u32 row, u32 slot) {
  if (p.kind == Rows::experts) {
    const u32 index = row * p.slots + slot;
    const u32 token = index / p.top_k;
    // The kernel under test may have spoilt the table.
    const int expert = static_cast<u32>(table[index]) < p.b_matrices ? table[index] : -1;
    return {0, p.has_a_for_each_slot != 0 ? index : token, expert,
            p.is_weighted != 0 ? weight_at(r, token, index % p.top_k) : 1};
  }
  if (p.kind == Rows::groups) {
    u32 group = 0;
    for (u32 end = table[0]; end <= row && group + 1 < p.b_matrices;) end += table[++group];
    return {0, row, static_cast<int>(group), 1};
  }
  const u32 matrix = row / p.m;
  const bool is_masked = p.kind == Rows::masked && row % p.m >= static_cast<u32>(table[matrix]);
  return {matrix, row % p.m, is_masked ? -1 : static_cast<int>(matrix), 1};
}

TILEFUZZ_PORTABLE int scaled_value_at(const Recipe& r, bool is_b, u32 matrix, u32 line, u32 k) {
  const Side& side = is_b ? r.b : r.a;
  const int scale = side.scales == 0x1111 ? 1 : scale_at(side, block_of(side, matrix, line, k));
  return value_at(r, is_b, matrix, line, k) * scale;
}

// Of one slot, before its weight.
TILEFUZZ_PORTABLE int addends_at(const Recipe& r, const Product& p, Source from, u32 row, u32 col) {
  int sum = p.beta != 0 ? p.beta * c_at(r, row, col) : 0;
  if (p.bias_axis == BiasAxis::none) return sum;
  const u32 matrix = p.bias_axis == BiasAxis::col_of_each_b ? from.b_matrix : 0;
  return sum + p.bias_gain * bias_at(r, matrix, p.bias_axis == BiasAxis::row ? from.a_line : col);
}

// Only the terms that do not cancel are summed.
TILEFUZZ_PORTABLE int exact_at(const Recipe& r, const Product& p, const int* table, u32 row, u32 col) {
  int output = 0;
  for (u32 slot = 0; slot < p.slots; ++slot) {
    const Source from = source_of(r, p, table, row, slot);
    if (from.b_matrix < 0) continue;
    int sum = 0;
    for (u32 i = 0; i < count_unpaired(r); ++i) {
      const u32 k = unpaired_k(r, i);
      sum += scaled_value_at(r, false, from.a_matrix, from.a_line, k) * scaled_value_at(r, true, from.b_matrix, col, k);
    }
    output += from.weight * (p.alpha * sum + addends_at(r, p, from, row, col));
  }
  return output;
}

}  // namespace tilefuzz::v2
