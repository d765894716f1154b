#include "fuzz/campaign/larger_cases.h"

#include <ctime>

#include "harness/model/size_limits.h"

namespace tilefuzz {
namespace {

double seconds_of_this_thread() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

LargerCases::LargerCases(const Assignment& job, const Generator& generator, Runner& runner)
    : job_(job),
      generator_(generator),
      runner_(runner),
      schedule_(job.device, job.workers / job.executors, job.seed),
      random_(job.seed, 31),
      measures_time_(job.device.execution() == Execution::hardware && (job.workers > 1 || job.deadline != INT64_MAX)) {}

double LargerCases::expected_seconds(const Case& c) const {
  Problem padded = c.problem;
  if (job_.device.emulates_gpu()) {
    const Geometry tile = runner_.space().geometry_at(runner_.space().point_of(c));
    padded.m = round_up(padded.m, tile.tile_m);
    padded.n = round_up(padded.n, tile.tile_n);
    padded.k = round_up(padded.k, tile.tile_k);
  }
  return schedule_.costs(is_for_device_check(c)).of({count_products(padded), count_elements(padded)});
}

bool LargerCases::fits(const std::optional<Case>& c, const SizeTurn& turn) const {
  return c && expected_seconds(*c) <= 2 * turn.seconds && count_bytes(c->problem) <= turn.most_bytes;
}

std::vector<Case> LargerCases::draw_for(const SizeTurn& turn, const Case& sweep, size_t most_cases) {
  constexpr int kMostMisses = 12;
  SizeTurn on_host = turn;
  on_host.costs = turn.host_costs.value_or(turn.costs);
  std::vector<Case> cases;
  double seconds = 0;
  for (int misses = 0; misses < kMostMisses && cases.size() < most_cases && seconds < turn.seconds;) {
    const Choices choices = generator_.random_choices(random_);
    std::optional<Case> c = generator_.decode(choices, &sweep, &turn);
    if (turn.host_costs && turn.size != SizeClass::huge && !fits(c, turn))
      c = generator_.decode(choices, &sweep, &on_host);
    // A short turn favours the draws that are hardly large.
    const bool is_too_small = c && turn.host_costs && turn.size == SizeClass::large &&
                              band_of(c->problem, turn.multiprocessors) != SizeBand::large && !random_.one_in(6);
    if (!c || !fits(c, turn) || is_too_small) {
      ++misses;
      continue;
    }
    seconds += expected_seconds(*c);
    cases.push_back(std::move(*c));
  }
  return cases;
}

std::optional<LargerCases::Batch> LargerCases::draw(const Case& sweep, size_t most_cases,
                                                    std::set<std::string>& notes) {
  while (std::optional<SizeTurn> turn = schedule_.next(keeps_to_device_)) {
    if (turn->host_costs && !runner_.why_no_device_check().empty()) {
      notes.insert("large cases were left out: " + runner_.why_no_device_check());
      schedule_.keep_to_host();
      continue;
    }
    // The triager needs room on the GPU too, and so may the target. Further executors share as much again.
    const double shares = job_.has_first_executor ? 3 : 3 * job_.executors;
    if (turn->host_costs) turn->most_bytes = static_cast<double>(job_.device.memory_bytes) / shares;
    if (std::vector<Case> cases = draw_for(*turn, sweep, most_cases); !cases.empty())
      return Batch{.size = turn->size, .cases = std::move(cases)};
    schedule_.pass(*turn);
  }
  return std::nullopt;
}

void LargerCases::begin_batch() {
  busy_before_ = runner_.busy_seconds();
  processor_before_ = seconds_of_this_thread();
  host_copies_before_ = runner_.host_copies_read();
}

void LargerCases::end_batch(SizeClass size, std::span<const Case> cases) {
  double expected = 0;
  Work on_device;
  for (const Case& c : cases) {
    if (!measures_time_) expected += expected_seconds(c);
    if (size == SizeClass::small || !is_for_device_check(c)) continue;
    on_device.products += count_products(c.problem);
    on_device.elements += count_elements(c.problem);
  }
  const double busy = runner_.busy_seconds() - busy_before_;
  const double own = (seconds_of_this_thread() - processor_before_) * job_.executors / job_.workers;
  schedule_.spend(size, measures_time_ ? std::max(busy, own) : expected);
  // One long axis leaves most of a GPU idle, and says little of its speed.
  if (measures_time_ && on_device.elements > 0 && size != SizeClass::long_axis)
    schedule_.learn_speed(on_device, std::ssize(cases), busy);
  if (on_device.elements > 0) keeps_to_device_ = runner_.host_copies_read() == host_copies_before_;
}

}  // namespace tilefuzz
