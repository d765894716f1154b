#include "fuzz/campaign/worker.h"

#include <fmt/format.h>
#include <unistd.h>

#include <bitset>

#include <thread>
#include "base/text.h"
#include "base/warnings.h"
#include "fuzz/campaign/larger_cases.h"
#include "fuzz/campaign/steering.h"
#include "fuzz/campaign/throttle.h"
#include "fuzz/campaign/triager.h"
#include "fuzz/search/corpus.h"
#include "fuzz/search/relations.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*callback)(const uint8_t* data, size_t size));

namespace tilefuzz {
namespace {

// libFuzzer takes every byte in this section as feedback, and clears them before each input.
constexpr size_t kRelationCounters = 1 << 17;
constexpr size_t kCodeCounters = 1 << 15;
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] alignas(
    8) std::array<uint8_t, kRelationCounters + kCodeCounters> counters;

// With no deadline, a worker gives up on a target that judges none of this many cases in a row.
constexpr int64_t kMostUnjudged = 2000;
// With one, on a target that judges none of its first so many.
constexpr int64_t kMostBeforeFirstVerdict = 100'000;

class Worker {
 public:
  explicit Worker(WorkerContext& context)
      : context_(context),
        throttle_(context.intake.recogniser(), context.journal),
        generator_(job_.generator(space_)),
        corpus_(job_.corpus, space_, job_.target.name),
        steering_(job_, generator_, space_, control_.cases_left, own_seeds(),
                  [this](std::span<const Case> family) { runner_.prefetch(family, 1); }) {
    runner_.log_coverage(coverage_);
  }

  size_t mutate(std::span<uint8_t> buffer, size_t size) {
    const std::vector<uint64_t> words = steering_.next(Sweep::parse(buffer.first(size))).serialise();
    const size_t bytes = std::min(words.size() * sizeof(uint64_t), buffer.size());
    std::memcpy(buffer.data(), words.data(), bytes);
    return bytes;
  }

  // What comes before fuzzing.
  void open() {
    wait_while([this] { return !control_.rechecked; });
    if (!job_.is_replacement && !job_.device.compiles_only) replay_corpus();
  }

  // Returns false once the campaign is over.
  bool run_sweep(std::span<const uint8_t> input) {
    const std::optional<Sweep> sweep = Sweep::parse(input);
    if (!sweep) return true;
    std::vector<Case> cases = sweep->cases(generator_);
    cases.resize(std::min(cases.size(), steering_.most_in_batch()));
    const std::optional<Case> build_key = cases.empty() ? std::nullopt : std::optional(cases.front());
    if (!run_drawn(std::move(cases), SizeClass::small)) return false;
    steering_.end_sweep();
    if (build_key && unjudged_ == 0 && !run_larger_cases(*build_key)) return false;
    if (job_.deadline == INT64_MAX) return unjudged_ < kMostUnjudged;
    return has_judged_ || unjudged_ < kMostBeforeFirstVerdict;
  }

  // Sends what has been counted since the last time.
  void report() {
    tally_.notes.insert(corpus_.problems().begin(), corpus_.problems().end());
    tally_.coverage = coverage_.take();
    context_.report();
    reported_ = Clock::now();
  }

 private:
  [[nodiscard]] double seconds() const { return seconds_since(context_.intake.options().started); }

  bool run_larger_cases(const Case& build_key) {
    constexpr int kMostTurns = 6;
    if (job_.device.compiles_only || generator_.draws_evenly()) return true;
    for (int turn = 0; turn < kMostTurns; ++turn) {
      std::optional<LargerCases::Batch> batch = larger_.draw(build_key, steering_.most_in_batch(), tally_.notes);
      if (!batch) break;
      if (!run_drawn(std::move(batch->cases), batch->size)) return false;
    }
    return true;
  }

  // libFuzzer cannot draw the last two again, and larger cases would be slow to replay. So it is not told of them.
  enum class Origin : uint8_t { corpus, sweep, larger, neighbour };

  bool run_drawn(std::vector<Case> cases, SizeClass size) {
    if (!run_rationed(cases, size, size == SizeClass::small ? Origin::sweep : Origin::larger)) return false;
    std::vector<Case> neighbours = draw_neighbours(size);
    return neighbours.empty() || run_rationed(neighbours, size, Origin::neighbour);
  }

  // A library takes far longer to load or compile a kernel than to run it. So each gets a few more cases.
  std::vector<Case> draw_neighbours(SizeClass size) {
    if (steering_.compiles_each_case() || generator_.draws_evenly() || size == SizeClass::huge) return {};
    const int count = size == SizeClass::small && !job_.device.emulated() ? 4 : 1;
    std::vector<Case> neighbours;
    for (const Case& c : passed_) {
      for (int i = 0; i < count; ++i) {
        if (std::optional<Case> other = generator_.draw_neighbour(c, random_)) neighbours.push_back(std::move(*other));
      }
    }
    return neighbours;
  }

  bool run_rationed(std::vector<Case>& cases, SizeClass size, Origin origin) {
    tally_.skipped += throttle_.thin_out(cases) + ration_.thin_out(cases, seconds());
    larger_.begin_batch();
    const bool goes_on = run_batch(cases, origin);
    larger_.end_batch(size, cases);
    return goes_on;
  }

  // Fill, run, judge. The cases share a build key. Those that did not run are removed.
  bool run_batch(std::vector<Case>& cases, Origin origin) {
    // Triage may yet withdraw one of the findings that fill --max-findings.
    wait_while([this] { return context_.intake.is_full(); });
    const int64_t wanted = std::ssize(cases);
    const int64_t claimed = std::clamp<int64_t>(control_.cases_left.fetch_sub(wanted), 0, wanted);
    control_.cases_left += wanted - claimed;
    if (claimed == 0 && wanted > 0) return false;
    cases.resize(claimed);

    const std::vector<Result> results = run(cases);
    if (origin == Origin::corpus) tally_.replayed += std::ssize(results);
    const int64_t judged_before = tally_.cases;
    bool has_failed = false;
    passed_.clear();
    for (size_t i = 0; i < cases.size(); ++i) {
      learn_from(cases[i], results[i], origin);
      if (results[i].status == Status::passed && job_.target.declaration.host_bound_executors > 0)
        passed_.push_back(cases[i]);
      has_failed |= results[i].failed();
      std::vector<Failure> failures = context_.intake.take(cases[i], results[i], seconds());
      steer_by(cases[i], results[i], failures, origin);
      for (Failure& failure : failures) {
        if (!job_.device.emulated()) failure.batch = cases;
        context_.queue.add(failure);
      }
      // The rest of the sweep has the same code, and was no more run than this case.
      if (results[i].failed() && results[i].kind == Kind::compile_error) break;
    }
    const int64_t judged = tally_.cases - judged_before;
    control_.cases_left += claimed - judged;
    has_judged_ |= judged > 0;
    unjudged_ = judged > 0 ? 0 : unjudged_ + static_cast<int64_t>(Sweep::kProblems);
    // A GPU finishes batches faster than the campaign can hear of them.
    if (has_failed || seconds_since(reported_) > 0.05) report();
    return !should_stop();
  }

  void wait_while(const std::function<bool()>& condition) const {
    while (condition() && !should_stop()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  std::vector<Result> run(std::vector<Case>& cases) {
    runner_.set_cancel([this] { return should_stop(); });
    try {
      return runner_.emulates_gpu() ? run_until_one_hangs(cases) : run_by_bands(cases);
    } catch (const Cancelled&) {
      if (!control_.interrupted && !control_.finished) note_if_stuck(cases);
      throw;
    }
  }

  [[nodiscard]] SizeBand band_of(const Case& c) const { return tilefuzz::band_of(c.problem, multiprocessors_); }

  // The cases are all of one band.
  std::vector<Result> run_timed(std::span<const Case> cases) {
    const double before = runner_.busy_seconds();
    std::vector<Result> results = runner_.run(cases);
    BandCounts& band = tally_.bands[static_cast<size_t>(band_of(cases.front()))];
    band.seconds += runner_.busy_seconds() - before;
    band.cases += std::ranges::count_if(results, &Result::judged);
    return results;
  }

  std::vector<Result> run_by_bands(std::vector<Case>& cases) {
    const auto band = [this](const Case& c) { return band_of(c); };
    if (!std::ranges::is_sorted(cases, {}, band)) std::ranges::stable_sort(cases, {}, band);
    std::vector<Result> results;
    for (auto first = cases.begin(); first != cases.end();) {
      const auto end = std::ranges::upper_bound(first, cases.end(), band(*first), {}, band);
      std::ranges::move(run_timed({std::exchange(first, end), end}), std::back_inserter(results));
    }
    return results;
  }

  // Time has run out before the watchdog could say whether the running case has hung.
  void note_if_stuck(std::span<const Case> cases) {
    constexpr double kTimesTheLongest = 10;
    const std::optional<ExecutorClient::Running> running = runner_.running();
    if (!running || running->seconds < std::max(job_.stuck_after_seconds, kTimesTheLongest * running->longest_finished))
      return;
    const auto stuck = std::ranges::find(cases, running->point, [this](const Case& c) { return space_.point_of(c); });
    if (stuck == cases.end()) return;
    const std::string text = StoredCase(*stuck).text();
    const fs::path path = fs::path(job_.out) / "stuck" / (hash_of(text).substr(0, kIdDigits) + ".json");
    save_text(path, text, "a case that may have hung");
    tally_.unfinished.push_back(
        fmt::format("a case had run for {:.0f} s when time was up, and none that ended took over {:.2g} s, so it may "
                    "have hung. It is saved as {}",
                    running->seconds, running->longest_finished, path.string()));
  }

  // The emulator takes the longer to call it a hang, the larger the case is. Those that did not run are removed.
  std::vector<Result> run_until_one_hangs(std::vector<Case>& cases) {
    std::ranges::stable_sort(cases, {}, [](const Case& c) { return c.problem.outputs() * (c.problem.k + 1); });
    std::vector<Result> results;
    for (const Case& c : cases) {
      const Result& result = results.emplace_back(std::move(run_timed({&c, 1}).front()));
      if (result.failed() && result.kind == Kind::hang) break;
    }
    cases.resize(results.size());
    return results;
  }

  void replay_corpus() {
    const auto is_ours = [this](uint64_t key) {
      return key % job_.shards == job_.shard && key / job_.shards % job_.workers == job_.worker;
    };
    std::vector<std::vector<Case>> batches;
    const auto key_of = [this](const Case& c) { return space_.build_key_at(space_.point_of(c)); };
    for (Case& c : corpus_.to_replay(is_ours, job_.seed)) {
      if (!generator_.meets_pins(c)) continue;
      c.target = blank_.target;
      c.target_folder = blank_.target_folder;
      c.faults = blank_.faults;
      if (batches.empty() || batches.back().size() == Sweep::kProblems || key_of(batches.back().front()) != key_of(c))
        batches.emplace_back();
      batches.back().push_back(std::move(c));
      ++tally_.to_replay;
    }
    report();
    for (size_t i = 0; i < batches.size(); ++i) {
      if (i + 1 < batches.size()) runner_.prefetch(batches[i + 1].front());
      if (!run_batch(batches[i], Origin::corpus) || control_.cases_left <= job_.replay_until_cases_left ||
          Clock::now().time_since_epoch().count() - context_.control.importing > job_.replay_deadline)
        return;
    }
  }

  [[nodiscard]] std::vector<Case> own_seeds() const {
    std::vector<Case> seeds;
    for (size_t i = job_.worker; i < corpus_.entries().size(); i += job_.workers) {
      if (generator_.meets_pins(corpus_.entries()[i].c)) seeds.push_back(corpus_.entries()[i].c);
    }
    Random(job_.seed).shuffle(seeds);
    return seeds;
  }

  [[nodiscard]] bool should_stop() const { return control_.interrupted || control_.finished || context_.is_late({}); }

  // libFuzzer keeps an input for what is new in it, and is slow to tell that of thousands of features.
  void feed_back(size_t counter) {
    if (fed_back_[counter]) return;
    fed_back_[counter] = true;
    counters[counter] = 1;
  }

  void ration_faults(const Case& c, const Result& result) {
    constexpr double kNewExecutorSeconds = 0.4;
    if (job_.device.execution() != Execution::hardware) return;
    if (!result.failed()) {
      ration_.note_pass(c);
    } else if (result.ended_executor) {
      ration_.note_fault(c, seconds(), result.kind == Kind::hang ? job_.watchdog_seconds : kNewExecutorSeconds);
    }
  }

  // `failures` are those of its symptoms that no finding covers.
  void steer_by(const Case& c, const Result& result, std::span<const Failure> failures, Origin origin) {
    const auto is_first_of_its_sort = [](const Failure& failure) { return !failure.entry.empty(); };
    if (std::ranges::any_of(failures, is_first_of_its_sort)) steering_.try_neighbours_of(c);
    if (origin == Origin::sweep) steering_.learn(c, result, !failures.empty());
  }

  void learn_from(const Case& c, const Result& result, Origin origin) {
    const std::vector<std::string> relations = relations_of(c, space_);
    tally_.count(space_, c, result, relations);
    if (!result.judged()) return;
    throttle_.learn(c, result);
    if (origin != Origin::neighbour || result.failed()) ration_faults(c, result);
    if (origin > Origin::sweep) return;
    const std::vector<uint32_t> features = features_of(c, space_, relations);
    for (const uint32_t feature : features) feed_back(feature % kRelationCounters);
    for (const uint32_t feature : result.reached.features) feed_back(kRelationCounters + feature % kCodeCounters);
    if (result.failed() || job_.device.compiles_only) return;
    if (const std::optional<fs::path> path = corpus_.offer(c, features)) tally_.added.insert(*path);
  }

  WorkerContext& context_;
  const Assignment& job_ = context_.job;
  Control& control_ = context_.control;
  const Space& space_ = context_.space;
  Runner& runner_ = context_.runner;
  Tally& tally_ = context_.tally;
  CoverageLog coverage_{job_.out};
  Throttle throttle_;
  Case blank_ = job_.blank();
  Generator generator_;
  FaultRation ration_{space_, control_.faults, !job_.has_first_executor};
  LargerCases larger_{job_, generator_, runner_};
  int multiprocessors_ = count_multiprocessors(job_.device.gpu(), job_.device.multiprocessors);
  Random random_{job_.seed, 32};
  std::vector<Case> passed_;  // Of the last batch, where the target is host-bound.
  Corpus corpus_;
  Steering steering_;
  std::bitset<kRelationCounters + kCodeCounters> fed_back_;
  Clock::time_point reported_;
  int64_t unjudged_ = 0;
  bool has_judged_ = false;
};

// libFuzzer's callbacks carry no pointer, and its driver never returns: the process ends from inside them.
std::optional<Connection> campaign;
std::optional<WorkerContext> context;
std::optional<Worker> worker;

// NOLINTBEGIN(bugprone-unchecked-optional-access): all are set before libFuzzer starts.
[[noreturn]] void leave() {
  try {
    if (worker) {
      worker->report();
    } else if (context) {
      context->report();
    }
  } catch (const std::exception&) {
    campaign->send(current_error());
  }
  worker.reset();
  context.reset();
  _exit(0);
}

template <class Body>
auto or_leave(const Body& body) noexcept {
  try {
    return body();
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the campaign is over.
  } catch (const std::exception&) {
    campaign->send(current_error());
  }
  leave();
}

int test_one_input(const uint8_t* data, size_t size) {
  if (!or_leave([&] { return worker->run_sweep({data, size}); })) leave();
  return 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming, misc-use-internal-linkage)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned /*seed*/) {
  return or_leave([&] { return worker->mutate({data, max_size}, size); });
}

void run_worker(int socket) {
  campaign.emplace(Descriptor(socket));
  const uint64_t seed = or_leave([] {
    const Assignment assignment = campaign->receive().value();
    send_warnings_to(assignment.warnings_fd);
    context.emplace(assignment, *campaign);
    if (assignment.is_triager()) {
      run_triager(*context);
      leave();
    }
    context->await_import();
    worker.emplace(*context).open();
    return assignment.seed;
  });
  // The campaign handles time, memory and signals. To libFuzzer, a seed of 0 means the clock.
  std::vector<std::string> flags = split(
      fmt::format(
          "tilefuzz -seed={} -max_len=262144 -len_control=0 -mutate_depth=1 -reduce_inputs=0 -reload=0 -verbosity=0 "
          "-timeout=0 -rss_limit_mb=0 -malloc_limit_mb=0 -report_slow_units=1000000 -detect_leaks=0 -handle_int=0 "
          "-handle_term=0 -handle_segv=0 -handle_bus=0 -handle_abrt=0 -handle_ill=0 -handle_fpe=0 -handle_xfsz=0 "
          "-handle_trap=0 -entropic=0 -exact_artifact_path=/dev/null",
          1 + seed % INT32_MAX),
      ' ');
  std::vector<char*> pointers(flags.size() + 1);
  std::ranges::transform(flags, pointers.begin(), [](std::string& flag) { return flag.data(); });
  int count = static_cast<int>(flags.size());
  char** arguments = pointers.data();
  LLVMFuzzerRunDriver(&count, &arguments, test_one_input);
  leave();
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace tilefuzz
