#include "fuzz/search/larger_shapes.h"

#include <algorithm>

#include "fuzz/search/model_layers.h"

namespace tilefuzz {
namespace {

class LargerShapeDrawer {
 public:
  LargerShapeDrawer(const ShapeRequest& request, const SizeTurn& turn)
      : request_(request),
        turn_(turn),
        random_(request.style, 1),
        granule_(is_aligned_style(request.style, turn.size) ? random_.pick(std::array{8, 16, 16, 64, 128}) : 1),
        tile_{request.geometry.tile_m, request.geometry.tile_n, request.geometry.tile_k} {
    if (!request.knows_tile) tile_ = {128, random_.pick(std::array{64, 128, 128, 256}), 64};
  }

  Sizes draw() {
    constexpr int kAttempts = 12;
    Sizes shape{};
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      shape = draw_any();
      for (const Axis axis : {kM, kN, kK, kBatch})
        shape[axis] = std::clamp(shape[axis], request_.lowest[axis], request_.highest[axis]);
      if (turn_.costs.of(work_of(request_, tile_, shape)) <= turn_.seconds) break;
    }
    return shape;
  }

 private:
  Sizes draw_any() {
    const int64_t style = random_.below(20);
    switch (turn_.size) {
      case SizeClass::long_axis: return long_axis();
      case SizeClass::middling: return style < 5 ? layer(1, 128) : any_up_to(8, 4096);
      case SizeClass::large: return style < 8 ? around_waves() : style < 13 ? layer(128, 16384) : any_up_to(512, 16384);
      default: return request_.style / 4 % 8 == 0 ? any_up_to(8192, 65536) : past_32_bits();
    }
  }

  // Each doubling is as likely as any other, and so is each residue.
  int64_t any_between(int64_t low, int64_t high) {
    if (high <= low) return low;
    const int64_t doublings = std::bit_width(static_cast<uint64_t>((high - 1) / low));
    const int64_t start = low << random_.below(doublings);
    return random_.between(start, std::min(2 * start, high));
  }

  int64_t size_between(Axis axis, int64_t low, int64_t high) {
    high = std::min(high, request_.highest[axis]);
    const int64_t size = any_between(std::max(std::min(low, (high + 1) / 2), int64_t{1}), high);
    if (axis == kBatch) return size;
    if (granule_ > 1) return round_up(size, granule_);
    return size > tile_[axis] && random_.one_in(6) ? size / tile_[axis] * tile_[axis] + random_.between(-1, 1) : size;
  }

  [[nodiscard]] bool may_have_batch() const { return request_.groups == 0 && request_.highest[kBatch] > 1; }

  Sizes long_axis() {
    Sizes shape{random_.between(1, 4), random_.between(1, 4), random_.between(1, 8), 1};
    if (granule_ > 1 || random_.one_in(8)) {
      for (const Axis axis : {kM, kN, kK}) shape[axis] = size_between(axis, 1, 256);
    }
    const Axis axis = random_.pick(std::array{kK, kK, kK, kK, kM, kM, kN, may_have_batch() ? kBatch : kN});
    shape[axis] = size_between(axis, axis == kBatch ? 4 : 128, random_.one_in(4) ? INT32_MAX : 1 << 17);
    return shape;
  }

  Sizes any_up_to(int64_t low, int64_t high) {
    const int64_t batch = may_have_batch() && random_.one_in(8) ? size_between(kBatch, 2, 32) : 1;
    return {size_between(kM, low, high), size_between(kN, low, high), size_between(kK, low / 8, high), batch};
  }

  Sizes layer(int64_t fewest_tokens, int64_t most_tokens) {
    const auto [n, k] = random_.one_in(3) ? random_.pick(kSmallLayers) : random_.pick(kLargeLayers);
    const int64_t tokens = any_between(fewest_tokens, most_tokens);
    return {granule_ > 1 ? static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(tokens))) : tokens, n, k, 1};
  }

  // Persistent kernels and stream-K turn on the count of tiles, as a tail does on a tile.
  Sizes around_waves() {
    const int64_t wave = turn_.multiprocessors;
    const int64_t rest = random_.one_in(2) ? random_.between(-1, 1) : random_.between(1, wave);
    const int64_t tiles = wave * any_between(1, random_.one_in(4) ? 16 : 3) + rest;
    int64_t across = any_between(1, tiles);
    while (rest <= 1 && tiles % across != 0) --across;
    const auto extent = [&](int64_t count, int64_t tile) {
      return count * tile - (random_.one_in(2) ? 0 : random_.below(tile) / granule_ * granule_);
    };
    const int64_t steps = random_.between(1, 2 * std::max<int64_t>(request_.geometry.stages, 2) + 1);
    return {ceil_div(extent(ceil_div(tiles, across), tile_[kM]), request_.top_k), extent(across, tile_[kN]),
            random_.one_in(2) ? extent(steps, tile_[kK]) : size_between(kK, 64, 8192), 1};
  }

  // One operand passes 2^31 or 2^32, in elements or in bytes, and the third axis is short.
  Sizes past_32_bits() {
    // The largest limit takes in the others, so a smaller one is only for a GPU with little memory.
    constexpr double kBytesForEach = 2.5;
    int64_t limit = int64_t{1} << (request_.style % 4 == 0 ? 32 : 31);
    while (limit > 1 << 29 && kBytesForEach * static_cast<double>(limit) > turn_.most_bytes) limit /= 2;
    const auto [rows, cols, third] =
        random_.pick(std::array{std::array{kM, kK, kN}, std::array{kN, kK, kM}, std::array{kM, kN, kK}});
    Sizes shape{1, 1, 1, may_have_batch() && random_.one_in(6) ? size_between(kBatch, 2, 1 << 16) : 1};
    const int64_t matrices = rows == kN ? std::max<int64_t>(request_.groups, 1) : cols == kN ? request_.top_k : 1;
    const int64_t elements = ceil_div(limit + random_.below(limit / 4), matrices * shape[kBatch]);
    shape[third] = size_between(third, 1, 256);
    shape[rows] = size_between(rows, std::max<int64_t>(ceil_div(elements, request_.highest[cols]), 16), elements / 16);
    shape[cols] = round_up(ceil_div(elements, shape[rows]), granule_);
    return shape;
  }

  const ShapeRequest& request_;
  const SizeTurn& turn_;
  Random random_;
  int64_t granule_;
  std::array<int64_t, 3> tile_;
};

}  // namespace

Sizes draw_larger_shape(const ShapeRequest& request, const SizeTurn& turn) {
  return LargerShapeDrawer(request, turn).draw();
}

bool is_aligned_style(uint64_t style, SizeClass size) {
  return Random(style, 2).one_in(size == SizeClass::long_axis ? 5 : 2);
}

}  // namespace tilefuzz
