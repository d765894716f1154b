#include "fuzz/search/shapes.h"

#include <algorithm>

#include "fuzz/search/model_layers.h"

namespace tilefuzz {
namespace {

// Most cases stay cheap, so that there are many. The few that are large may cost this much more.
constexpr double kOrdinaryCost = 1e7;
constexpr double kLargeCost = 2e9;

class ShapeDrawer {
 public:
  explicit ShapeDrawer(const ShapeRequest& request)
      : request_(request),
        style_(request.style),
        random_{Random(request.seeds[0]), Random(request.seeds[1]), Random(request.seeds[2]),
                Random(request.seeds[3])} {
    const Geometry& g = request.geometry;
    tile_ = {g.tile_m, g.tile_n, g.tile_k};
    if (request.knows_tile) return;
    for (int64_t& tile : tile_) tile = int64_t{16} << style_.below(4);
  }

  Sizes draw() {
    if (request_.evenly) return even();
    const int64_t style = style_.below(1000);
    std::optional<Sizes> shape;
    if (style < 4) {
      shape = style == 0 ? model() : very_large();
    } else if (style < 70) {
      shape = tiny();
    } else if (style < 140) {
      shape = skinny();
    } else if (style < 260 && request_.sums_integers) {
      shape = deep();
    }
    return shape ? *shape : ordinary();
  }

 private:
  // Roughly in nanoseconds: the products, then the operands and the outputs.
  [[nodiscard]] double cost(const Sizes& shape) const {
    const Work work = work_of(request_, tile_, shape);
    return work.products / 4 + 32 * work.elements;
  }

  // Outside the axis's bounds, a value within them at random: clamping would pile every draw on a bound.
  int64_t within_bounds(Axis axis, int64_t value) {
    const int64_t low = request_.lowest[axis];
    const int64_t high = request_.highest[axis];
    return value >= low && value <= high ? value : random_[axis].between(low, std::min(high, low + 256));
  }

  Sizes within_bounds(Sizes shape) {
    for (const Axis axis : {kM, kN, kK, kBatch}) shape[axis] = within_bounds(axis, shape[axis]);
    return shape;
  }

  std::optional<Sizes> if_affordable(const Sizes& shape, double budget) {
    const Sizes bounded = within_bounds(shape);
    return cost(bounded) <= budget ? std::optional(bounded) : std::nullopt;
  }

  // A number of whole units, and a rest.
  static int64_t around(int64_t units, int64_t unit, Random& random) {
    switch (random.below(8)) {
      case 0: return units * unit - 1;
      case 1: return units * unit + 1;
      case 2:
      case 3:
      case 4: return units * unit;
      case 5: return units * unit + round_up(random.below(unit), 8);
      default: return units * unit + random.below(unit);
    }
  }

  int64_t k_tiles_against_pipeline(Random& random) const {
    const int64_t stages = std::max<int64_t>(request_.geometry.stages, 1);
    const int64_t splits = std::max<int64_t>(request_.geometry.split_k, 1);
    if (!request_.knows_tile) return int64_t{1} << random.below(7);  // A library splits a long K by itself.
    return std::max<int64_t>(
        random.pick(std::array{stages, splits, stages * splits, 2 * stages}) + random.between(-1, 1), 1);
  }

  int64_t related(Axis axis) {
    Random& random = random_[axis];
    if (axis == kBatch) return request_.groups == 0 && random.one_in(5) ? random.between(2, 5) : 1;
    const int64_t block = request_.scale_block[axis];
    const int64_t unit = block > 1 && random.one_in(2) ? block : tile_[axis];
    const int64_t relation = random.below(20);
    if (relation == 0) return axis == kK && random.one_in(4) ? 0 : 1;
    if (relation < 4) return random.between(1, unit);
    if (relation < 6) return around(1, int64_t{4} << random.below(7), random);
    if (relation < 11) return around(1, unit, random);
    if (axis == kK && relation < 16) return around(k_tiles_against_pipeline(random), tile_[kK], random);
    return around(random.between(2, axis == kK ? 6 : 3), unit, random);
  }

  // Over the budget, one axis after another is drawn again, and keeps the smaller value.
  Sizes ordinary() {
    Sizes shape = within_bounds({related(kM), related(kN), related(kK), related(kBatch)});
    const double budget = kOrdinaryCost * (style_.one_in(16) ? 8 : 1);
    for (int attempt = 0; attempt < 8 && cost(shape) > budget; ++attempt) {
      const auto axis = static_cast<Axis>(style_.below(kAxes));
      shape[axis] = std::min(shape[axis], within_bounds(axis, related(axis)));
    }
    return shape;
  }

  Sizes even() {
    const auto any = [&](Axis axis) { return random_[axis].between(request_.lowest[axis], request_.highest[axis]); };
    return within_bounds({any(kM), any(kN), any(kK), related(kBatch)});
  }

  Sizes tiny() {
    return within_bounds(
        {random_[kM].between(1, 4), random_[kN].between(1, 4), random_[kK].between(1, 8), related(kBatch)});
  }

  std::optional<Sizes> skinny() {
    Sizes shape{around(style_.between(2, 8), tile_[kM], style_), around(style_.between(2, 8), tile_[kN], style_),
                around(style_.between(4, 32), tile_[kK], style_), 1};
    const int64_t thin = style_.below(3);
    shape[thin] = style_.one_in(2) ? 1 : style_.between(2, 16);
    if (style_.one_in(2)) shape[(thin + 1) % 3] = style_.between(1, 16);
    return if_affordable(shape, 4 * kOrdinaryCost);
  }

  // Products of i8 pass 2^24 from about 1,400 terms on.
  std::optional<Sizes> deep() {
    Sizes shape = tiny();
    shape[kK] = around(ceil_div(style_.between(1'500, 3'000), tile_[kK]), tile_[kK], style_);
    return if_affordable(shape, 8 * kOrdinaryCost);
  }

  std::optional<Sizes> very_large() {
    Sizes shape = tiny();
    shape[kBatch] = 1;
    const auto axis = static_cast<Axis>(style_.below(request_.emulated || request_.groups > 0 ? 3 : 4));
    // The last passes 65,535 workgroups along the axis, which is a limit of a grid's y and z.
    const int64_t tile = axis == kBatch ? 1 : tile_[axis];
    const int64_t units = style_.pick(std::array<int64_t, 6>{1, 1, 1, 1, 2, request_.emulated ? 1 : tile});
    shape[axis] = std::min(units * (kVeryLarge + 1) + around(1, tile, style_) - tile, request_.highest[axis]);
    return if_affordable(shape, kLargeCost);
  }

  std::optional<Sizes> model() {
    for (int attempt = 0; attempt < 4; ++attempt) {
      const auto [n, k] = style_.pick(kSmallLayers);
      const int64_t tokens = style_.pick(std::array{1, 1, 2, 4, 7, 8, 16, 17, 32, 64, 128});
      if (const auto shape = if_affordable({tokens, n, k, 1}, kLargeCost / (request_.emulated ? 8 : 2))) return shape;
    }
    return std::nullopt;
  }

  const ShapeRequest& request_;
  Random style_;
  std::array<Random, kAxes> random_;
  std::array<int64_t, 3> tile_{};
};

}  // namespace

Sizes draw_shape(const ShapeRequest& request) { return ShapeDrawer(request).draw(); }

Work work_of(const ShapeRequest& request, const std::array<int64_t, 3>& tile, const Sizes& shape) {
  const auto padded = [&](Axis axis) {
    return static_cast<double>(request.emulated ? round_up(shape[axis], tile[axis]) : shape[axis]);
  };
  const auto more_b = static_cast<double>(std::max<int64_t>(request.groups - 1, 0));
  // Each group that has rows ends in a tile that is not full.
  const double more_tiles = std::min(more_b, static_cast<double>(shape[kM] * request.top_k));
  const double m = padded(kM) * static_cast<double>(request.top_k) +
                   (request.emulated ? more_tiles * static_cast<double>(tile[kM]) : 0);
  const double n = padded(kN);
  const double k = padded(kK);
  const auto batch = static_cast<double>(shape[kBatch]);
  return {.products = batch * m * n * k, .elements = batch * ((m + n * (1 + more_b)) * k + 2 * m * n)};
}

}  // namespace tilefuzz
