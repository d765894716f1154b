#include "fuzz/campaign/steering.h"

#include "harness/compile/together.h"

namespace tilefuzz {
namespace {

// A compile takes as long as so many further configs in it.
constexpr double kUnitsOfHeaders = 4;

// On a GPU a case costs less beside a compile, and a library has nothing to compile.
Mutator::Pace pace_for(const Assignment& job) {
  const Declaration& target = job.target.declaration;
  if (target.has_host_code()) {
    const int64_t sweeps = job.device.compiles_only ? 1 : job.device.emulated() || target.shares_compiles() ? 8 : 32;
    return {.first = sweeps,
            .growth = 0,
            .most = sweeps,
            .look_ahead = 1 + (available_cores() - 1) / job.workers,
            .overlaps = job.device.execution() == Execution::hardware};
  }
  if (target.chooses_kernels() || job.device.compiles_only) return {.growth = 0, .most = 1};
  if (job.device.emulated()) return {.growth = job.workers / 8.0, .most = 12};
  return {.growth = job.workers / 4.0, .most = 48};
}

// A family gives no verdict until all of it is compiled, so a short campaign takes only the first few of each.
size_t family_size_for(const Assignment& job, int64_t cases) {
  constexpr std::chrono::nanoseconds kTimeForEach = std::chrono::seconds(45);
  if (!job.target.declaration.shares_compiles()) return 1;
  const int64_t by_time = (job.deadline - job.started) / kTimeForEach.count();
  const int64_t by_cases = cases / job.workers / (job.device.compiles_only ? 1 : 4 * int64_t{Sweep::kProblems});
  return std::clamp<size_t>(std::max<int64_t>(std::min(by_time, by_cases), 0), 1, most_compiled_together());
}

}  // namespace

Steering::Steering(const Assignment& job, const Generator& generator, const Space& space, int64_t cases,
                   std::vector<Case> seeds, Mutator::Prefetch prefetch)
    : job_(job),
      generator_(generator),
      space_(space),
      family_size_(family_size_for(job, cases)),
      random_(job.seed, 35),
      pairwise_(generator, space, job.shared_seed, job.worker, job.workers),
      search_(generator, space, job.seed, job.worker),
      mutator_(
          generator, job.seed, pace_for(job), std::move(seeds), [this] { return new_family(); }, std::move(prefetch)) {}

bool Steering::compiles_each_case() const {
  const Declaration& target = job_.target.declaration;
  return target.needs_gpu() || (target.is_library() && recompiles_ > 0.25);
}

size_t Steering::most_in_batch() const {
  if (job_.device.compiles_only) return 1;
  if (compiles_each_case()) return 2;
  // Each of a wrapper's cases may compile, and a batch that time cuts short is lost.
  const bool is_wrapper = !job_.target.python_file.empty() && job_.target.declaration.is_library();
  return is_wrapper && job_.device.emulates_gpu() ? 8 : Sweep::kProblems;
}

// Host code is too slow to compile for a campaign to learn much from it, and its order lets a cache be filled ahead.
Mutator::Family Steering::new_family() {
  Mutator::Family family;
  took_neighbours_ = !took_neighbours_ && !neighbours_.empty();
  if (took_neighbours_) {
    family = std::move(neighbours_.front());
    neighbours_.pop_front();
  } else if (job_.target.declaration.has_host_code()) {
    family = pairwise_.next();
  } else {
    family = {has_feedback_ ? search_.next() : generator_.random_choices(random_)};
  }
  family.resize(std::min(family.size(), count_that_fit()));
  compile_units_ += kUnitsOfHeaders + static_cast<double>(family.size());
  return family;
}

// The last family is cut to the time that is left, at the pace of those before it.
size_t Steering::count_that_fit() const {
  constexpr double kMargin = 0.85;
  if (compile_units_ == 0 || job_.deadline == INT64_MAX) return family_size_;
  const int64_t now = Clock::now().time_since_epoch().count();
  const double time_for_each = static_cast<double>(now - job_.started) / compile_units_;
  const double units = kMargin * static_cast<double>(job_.deadline - now) / time_for_each - kUnitsOfHeaders;
  return static_cast<size_t>(std::clamp(units, 1.0, static_cast<double>(family_size_)));
}

Sweep Steering::next(const std::optional<Sweep>& parent) {
  Sweep sweep = mutator_.next(has_feedback_ ? parent : std::nullopt);
  is_on_visit_ = has_feedback_ && sweep.build == mutator_.build_key();
  return sweep;
}

void Steering::learn(const Case& c, const Result& result, bool is_news) {
  constexpr double kWeight = 1.0 / 16;
  if (!is_on_visit_) return;
  if (visit_.has_passed() && result.judged())
    recompiles_ += kWeight * ((result.reached.ran_new_code ? 1 : 0) - recompiles_);
  if (!visited_) visited_ = c;
  visit_.add(result, is_news);
}

// Some bugs need a rare problem and leave no trace in the code that ran, so a long campaign stays longer all the same.
void Steering::end_sweep() {
  constexpr int64_t kVisitsForEachSweep = 500;
  if (is_on_visit_ && visited_) {
    const int64_t least = (job_.target.declaration.has_host_code() ? 2 : 1) + visits_ / kVisitsForEachSweep;
    if (!visit_.end_sweep() || !visit_.has_passed()) mutator_.cut_short(least);
  }
  if (!mutator_.is_leaving() || !visited_) return;
  // What is left of a family has not been compiled, where two of it were refused alike.
  const std::string refusal = visit_.refusal();
  if (std::exchange(last_refusal_, refusal) == refusal && !refusal.empty()) mutator_.drop_relatives();
  search_.learn(*visited_, visit_);
  visited_.reset();
  visit_ = {};
  ++visits_;
}

void Steering::try_neighbours_of(const Case& failed) {
  constexpr size_t kNeighbours = 4;
  if (!has_feedback_) return;
  if (family_size_ > 1) {
    Mutator::Family family = search_.neighbours_of(failed, family_size_, space_.family_keys());
    if (!family.empty()) neighbours_.push_back(std::move(family));
    return;
  }
  for (Choices& key : search_.neighbours_of(failed, kNeighbours, {})) neighbours_.push_back({std::move(key)});
}

}  // namespace tilefuzz
