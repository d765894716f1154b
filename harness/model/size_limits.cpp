#include "harness/model/size_limits.h"

#include <fmt/format.h>

#include "reference/inputs/v2/plan.h"

namespace tilefuzz {

double count_elements(const Problem& problem) {
  double elements = 0;
  for (const Footprint& footprint : footprints_of(problem))
    elements +=
        static_cast<double>(footprint.lines) * static_cast<double>(footprint.length + footprint.storage->held_pad());
  return elements;
}

double count_bytes(const Problem& problem) {
  double bytes = 0;
  for (const Footprint& footprint : footprints_of(problem)) bytes += footprint.span_bytes();
  return bytes;
}

double count_products(const Problem& problem) {
  return static_cast<double>(problem.sum_rows()) * static_cast<double>(problem.n) * static_cast<double>(problem.k);
}

int64_t count_tiles(const Problem& p, int64_t tile_m, int64_t tile_n) {
  return p.d_matrices() * ceil_div(p.m * p.experts.top_k, tile_m) * ceil_div(p.n, tile_n);
}

int count_multiprocessors(const Gpu& gpu, int on_hardware) {
  if (on_hardware != 0) return on_hardware;
  return gpu.multiprocessors != 0 ? gpu.multiprocessors : gpu_of("sm_90a").multiprocessors;
}

SizeBand band_of(const Problem& problem, int multiprocessors) {
  constexpr int64_t kTile = 128;
  if (count_elements(problem) <= kSmallElements) return SizeBand::small;
  return count_tiles(problem, kTile, kTile) > multiprocessors ? SizeBand::large : SizeBand::middling;
}

bool is_for_device_check(const Case& c) {
  const auto has_gaps = [](const Footprint& each) { return each.storage->held_pad() != each.storage->pad; };
  return c.inputs.version >= 2 && count_elements(c.problem) > kSmallElements && c.problem.outputs() > 0 &&
         std::ranges::none_of(footprints_of(c.problem), has_gaps) && v2::make_plan(c.problem, c.inputs);
}

std::string check_host_size(const Problem& p) {
  constexpr double kMostElements = 1 << 26;
  constexpr double kMostProducts = 0x1p36;
  constexpr double kMostBytes = 0x1p34;
  if (const double elements = count_elements(p); elements > kMostElements)
    return fmt::format("its operands have {:.3g} elements, and the limit is 2^26", elements);
  if (const double bytes = count_bytes(p); bytes > kMostBytes)
    return fmt::format("its operands span {:.3g} bytes, and the limit is 2^34", bytes);
  if (const double sums = static_cast<double>(p.sum_rows()) * static_cast<double>(p.n); sums > kMostElements)
    return fmt::format("it has {:.3g} sums, and the limit is 2^26", sums);
  if (const double products = count_products(p); products > kMostProducts)
    return fmt::format("it has {:.3g} products, and the limit is 2^36", products);
  return {};
}

// A grid of HIP's has under 2^32 threads.
std::string check_size_for_any_inputs(const Problem& problem) {
  constexpr double kMostElements = 0x1p36;
  constexpr double kMostBytes = 0x1p37;
  if (const double elements = count_elements(problem); elements > kMostElements)
    return fmt::format("its operands have {:.3g} elements, and the limit is 2^26, or on a GPU 2^36", elements);
  if (const double bytes = count_bytes(problem); bytes > kMostBytes)
    return fmt::format("its operands span {:.3g} bytes, and the limit is 2^34, or on a GPU 2^37", bytes);
  return {};
}

std::string check_size(const Case& c) {
  std::string excess = check_host_size(c.problem);
  return excess.empty() || !is_for_device_check(c) ? excess : check_size_for_any_inputs(c.problem);
}

}  // namespace tilefuzz
