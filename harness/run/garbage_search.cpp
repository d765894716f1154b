#include "harness/run/garbage_search.h"

#include <utility>

namespace tilefuzz {
namespace {

bool is_same(const Outcome& a, const Outcome& b) {
  return a.result.status == b.result.status && a.result.reason == b.result.reason && a.outputs == b.outputs;
}

Outcome zeroed_from(int64_t use, Job& job, const Execute& execute) {
  job.options.schedule.first_zeroed = use;
  return execute(job);
}

}  // namespace

bool depends_on_garbage(Job job, const Outcome& seen, const Execute& execute) {
  return !is_same(seen, zeroed_from(0, job, execute));
}

Result locate_garbage(Job job, const Execute& execute) {
  constexpr int64_t kMostUses = int64_t{1} << 48;
  const Outcome clean = zeroed_from(0, job, execute);
  const auto is_clean = [&](int64_t use) { return is_same(clean, zeroed_from(use, job, execute)); };
  int64_t low = 0;
  int64_t high = 4096;
  while (high < kMostUses && is_clean(high)) low = std::exchange(high, 16 * high);
  while (high - low > 1) {
    const int64_t middle = (low + high) / 2;
    (is_clean(middle) ? low : high) = middle;
  }
  job.options.schedule.stops_at_zeroed = true;
  return zeroed_from(low, job, execute).result;
}

}  // namespace tilefuzz
