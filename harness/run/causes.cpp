#include "harness/run/causes.h"

#include <algorithm>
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

Cause find_cause(Job job, const Outcome& seen, Kind kind, const Execute& execute) {
  const auto has = [&](const auto& test) { return std::ranges::any_of(seen.reports, test); };
  const bool has_sites = has([](const emu::Report& report) { return !report.is_hazard; });
  // What a dropped store should have written is missing under any schedule.
  const bool drops_stores = has([](const emu::Report& report) { return report.check == emu::Check::stray_write; });
  if (has(&emu::Report::reaches_output) || (drops_stores && kind == Kind::unwritten)) return Cause::sites;
  const int schedules = kind != Kind::hang && has(&emu::Report::is_race) ? 6 : 1;
  const auto changes_when_varied = [&](const Outcome& before) {
    Job varied = job;
    varied.options.schedule.is_varied = true;
    for (int tried = 0; has_sites && tried < schedules; ++tried, ++varied.options.schedule.seed) {
      if (!is_same(before, execute(varied))) return true;
    }
    return false;
  };
  if (changes_when_varied(seen)) return Cause::sites;
  // A hang costs too much to run again.
  if (kind == Kind::hang || kind == Kind::race) return Cause::unknown;
  const Outcome zeroed = zeroed_from(0, job, execute);
  if (is_same(seen, zeroed)) return Cause::unknown;
  // Garbage is NaN, which looks the same whichever wave comes first.
  return drops_stores || changes_when_varied(zeroed) ? Cause::sites : Cause::garbage;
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
