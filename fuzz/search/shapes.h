// Draws a problem's shape by its relations to the tile, not by its size: that is where kernels go wrong.
#pragma once

#include <array>
#include <optional>

#include "base/random.h"
#include "fuzz/search/size_schedule.h"
#include "harness/space/space.h"

namespace tilefuzz {

enum Axis : uint8_t { kM, kN, kK, kBatch, kAxes };
inline constexpr std::array<const char*, kAxes> kAxisNames{"m", "n", "k", "batch"};
using Sizes = std::array<int64_t, kAxes>;

// From here on a dimension counts as very large: it passes what 16 bits can index.
constexpr int64_t kVeryLarge = 65'535;

struct ShapeRequest {
  Geometry geometry;
  bool knows_tile;                     // Else a likely one is drawn.
  bool emulated;                       // Then a tile's padding costs time too.
  bool evenly;                         // Every size in the bounds is as likely, as in the usual random test.
  bool sums_integers;                  // Then some sums are long enough to outgrow what f32 holds exactly.
  std::array<int64_t, 3> scale_block;  // Along M, N and K; zero where there is none.
  int64_t groups;                      // Or experts.
  int64_t top_k = 1;
  uint64_t style;  // Chooses among ordinary, tiny, skinny, deep, very large and real models' shapes.
  std::array<uint64_t, kAxes> seeds;
  Sizes lowest;
  Sizes highest;  // Equal to the lowest where an axis is settled already.
};

Sizes draw_shape(const ShapeRequest& request);

Work work_of(const ShapeRequest& request, const std::array<int64_t, 3>& tile, const Sizes& shape);

}  // namespace tilefuzz
