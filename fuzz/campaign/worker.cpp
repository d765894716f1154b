#include "fuzz/campaign/worker.h"

#include <fmt/format.h>
#include <unistd.h>

#include <bitset>

#include "base/text.h"
#include "base/warnings.h"
#include "fuzz/campaign/assignment.h"
#include "fuzz/campaign/throttle.h"
#include "fuzz/diagnosis/explain.h"
#include "fuzz/search/corpus.h"
#include "fuzz/search/mutator.h"
#include "fuzz/search/pairwise.h"
#include "fuzz/search/relations.h"
#include "fuzz/triage/recheck.h"
#include "fuzz/triage/triage.h"
#include "harness/executor/service.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*callback)(const uint8_t* data, size_t size));

namespace tilefuzz {
namespace {

// libFuzzer takes every byte in this section as feedback, and clears them before each input.
constexpr size_t kRelationCounters = 1 << 17;
constexpr size_t kLineCounters = 8 * sizeof(LineCoverage);
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] alignas(
    8) std::array<uint8_t, kRelationCounters + kLineCounters> counters;

constexpr std::chrono::seconds kMostShrinking{120};
// With no deadline, a worker gives up on a target that judges none of this many cases in a row.
constexpr int64_t kMostUnjudged = 2000;

class Worker {
 public:
  Worker(Assignment assignment, const Connection& campaign)
      : job_(std::move(assignment)),
        campaign_(campaign),
        shared_(job_.control_fd),
        control_(*reinterpret_cast<Control*>(shared_.data())),
        space_(job_.target.declaration, job_.device.arch),
        own_executor_(job_.executor_fd >= 0 || job_.device.compiles_only
                          ? nullptr
                          : std::make_unique<ExecutorService>(job_.target, job_.device, 1, job_.watchdog_seconds)),
        runner_(job_.target, space_, job_.device, own_executor_ ? own_executor_->shared_fd() : job_.executor_fd,
                own_executor_ ? 0 : job_.worker),
        journal_(job_.journal_fd),
        triage_(runner_, journal_,
                {.out = job_.out,
                 .execution = job_.device.execution(),
                 .time_for_each = kMostShrinking * (job_.target.declaration.has_host_code() ? 15 : 1),
                 .explain = explain}),
        throttle_(space_, journal_),
        blank_{.target = job_.target.name, .target_folder = job_.target.folder, .faults = job_.faults},
        generator_(space_, blank_, job_.pins, job_.device.emulated()),
        corpus_(job_.corpus, space_, job_.target.name),
        mutator_(generator_, job_.seed, pace(), own_seeds(), [this](const Case& c) { runner_.prefetch(c); }) {}

  size_t mutate(std::span<uint8_t> buffer, size_t size) {
    const std::vector<uint64_t> words =
        mutator_.next(has_feedback_ ? Sweep::parse(buffer.first(size)) : std::nullopt).serialise();
    const size_t bytes = std::min(words.size() * sizeof(uint64_t), buffer.size());
    std::memcpy(buffer.data(), words.data(), bytes);
    return bytes;
  }

  // What comes before fuzzing.
  void open() {
    for (std::string& note : recheck_findings(runner_, journal_, triage_, blank_, until_shrinking_ends()))
      tally_.notes.insert(std::move(note));
    report();
    if (!job_.is_replacement && !job_.device.compiles_only) replay_corpus();
  }

  // Returns false once the campaign is over.
  bool run_sweep(std::span<const uint8_t> input) {
    const std::optional<Sweep> sweep = Sweep::parse(input);
    if (!sweep) return true;
    std::vector<Case> cases = sweep->cases(generator_);
    if (job_.device.compiles_only && !cases.empty()) cases.resize(1);
    // Such a library compiles for each shape, and its other keys would else wait for minutes.
    if (job_.target.declaration.needs_gpu() && cases.size() > 2) cases.resize(2);
    tally_.skipped += throttle_.thin_out(cases);
    return run_batch(std::move(cases)) && (unjudged_ < kMostUnjudged || job_.deadline != INT64_MAX);
  }

  // Sends what has been counted since the last time.
  void report() {
    tally_.notes.insert(corpus_.problems().begin(), corpus_.problems().end());
    if (own_executor_) own_executor_->note_output(tally_.notes);
    campaign_.send({{"tally", std::exchange(tally_, {})}});
    reported_ = Clock::now();
  }

 private:
  // Fill, run, judge. The cases share a build key.
  bool run_batch(std::vector<Case> cases, bool is_replay = false) {
    const int64_t wanted = std::ssize(cases);
    const int64_t claimed = std::clamp<int64_t>(control_.cases_left.fetch_sub(wanted), 0, wanted);
    control_.cases_left += wanted - claimed;
    if (claimed == 0 && wanted > 0) return false;
    cases.resize(claimed);

    runner_.set_cancel([this] { return should_stop(); });
    const std::vector<Result> results = runner_.emulates_gpu() ? run_until_one_hangs(cases) : runner_.run(cases);
    if (is_replay) tally_.replayed += std::ssize(results);
    const int64_t judged_before = tally_.cases;
    const double seconds = seconds_since(Clock::time_point(Clock::duration(job_.started)));
    std::vector<Failure> failures;
    for (size_t i = 0; i < cases.size(); ++i) {
      learn_from(cases[i], results[i]);
      if (results[i].failed())
        failures.push_back({.c = cases[i], .result = results[i], .batch = cases, .after_seconds = seconds});
      // The rest of the sweep has the same code, and was no more run than this case.
      if (results[i].failed() && results[i].kind == Kind::compile_error) break;
    }
    const int64_t judged = tally_.cases - judged_before;
    control_.cases_left += claimed - judged;
    unjudged_ = judged > 0 ? 0 : unjudged_ + static_cast<int64_t>(Sweep::kProblems);
    // A GPU finishes batches faster than the campaign can hear of them.
    if (!failures.empty() || seconds_since(reported_) > 0.05) report();

    for (Failure& failure : failures) examine(std::move(failure));
    return !should_stop();
  }

  // The emulator takes the longer to call it a hang, the larger the case is. Those that did not run are removed.
  std::vector<Result> run_until_one_hangs(std::vector<Case>& cases) {
    std::ranges::stable_sort(cases, {}, [](const Case& c) { return c.problem.outputs() * (c.problem.k + 1); });
    std::vector<Result> results;
    for (const Case& c : cases) {
      const Result& result = results.emplace_back(std::move(runner_.run(std::span(&c, 1)).front()));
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
      if (!run_batch(batches[i], true) || control_.cases_left <= job_.replay_until_cases_left ||
          Clock::now().time_since_epoch().count() > job_.replay_deadline)
        return;
    }
  }

  // On a GPU a case costs less beside a compile, and a library has nothing to compile.
  [[nodiscard]] Mutator::Pace pace() const {
    if (job_.target.declaration.has_host_code()) {
      const int64_t sweeps = job_.device.compiles_only ? 1 : job_.device.emulated() ? 8 : 32;
      return {.first = sweeps,
              .growth = 0,
              .most = sweeps,
              .look_ahead = 1 + (available_cores() - 1) / job_.workers,
              .new_key = [keys = PairwiseKeys(generator_, space_, job_.shared_seed, job_.worker,
                                              job_.workers)]() mutable { return keys.next(); }};
    }
    if (job_.target.declaration.is_library() || job_.target.declaration.needs_gpu() || job_.device.compiles_only)
      return {.growth = 0, .most = 1};
    if (job_.device.emulated()) return {.growth = job_.workers / 8.0, .most = 12};
    return {.growth = job_.workers / 4.0, .most = 48};
  }

  [[nodiscard]] std::vector<Case> own_seeds() const {
    std::vector<Case> seeds;
    for (size_t i = job_.worker; i < corpus_.entries().size(); i += job_.workers) {
      if (generator_.meets_pins(corpus_.entries()[i].c)) seeds.push_back(corpus_.entries()[i].c);
    }
    Random(job_.seed).shuffle(seeds);
    return seeds;
  }

  [[nodiscard]] bool is_late(Clock::duration grace) const {
    return (Clock::now() - grace).time_since_epoch().count() > job_.deadline;
  }
  [[nodiscard]] bool should_stop() const { return control_.interrupted || control_.finished || is_late({}); }
  [[nodiscard]] Cancel until_shrinking_ends() const {
    return [this] { return control_.interrupted || is_late(kGrace); };
  }

  // libFuzzer keeps an input for what is new in it, and is slow to tell that of thousands of features.
  void feed_back(size_t counter) {
    if (fed_back_[counter]) return;
    fed_back_[counter] = true;
    counters[counter] = 1;
  }

  void learn_from(const Case& c, const Result& result) {
    const std::vector<std::string> relations = relations_of(c, space_);
    tally_.count(space_, c, result, relations);
    if (!result.judged()) return;
    const std::vector<uint32_t> features = features_of(c, space_, relations);
    for (const uint32_t feature : features) feed_back(feature % kRelationCounters);
    for (size_t byte = 0; byte < result.lines.size(); ++byte) {
      for (unsigned bits = result.lines[byte]; bits != 0; bits &= bits - 1)
        feed_back(kRelationCounters + 8 * byte + std::countr_zero(bits));
    }
    throttle_.learn(c, result);
    if (result.failed() || job_.device.compiles_only) return;
    if (const std::optional<fs::path> path = corpus_.offer(c, features)) tally_.added.insert(*path);
  }

  void examine(Failure failure) {
    if (triage_.handle(std::move(failure), until_shrinking_ends(), job_.max_findings) == Triage::Outcome::no_finding) {
      tally_.notes.insert(
          "a case passed the watchdog's limit once, and not again. If the GPU is shared, raise --watchdog.");
    }
    if (job_.max_findings > 0 && journal_.count_new(true) >= job_.max_findings) control_.finished = true;
  }

  Assignment job_;
  const Connection& campaign_;
  Mapping shared_;
  Control& control_;
  Space space_;
  std::unique_ptr<ExecutorService> own_executor_;
  Runner runner_;
  Journal journal_;
  Triage triage_;
  Throttle throttle_;
  Case blank_;
  Generator generator_;
  Corpus corpus_;
  Mutator mutator_;
  std::bitset<kRelationCounters + kLineCounters> fed_back_;
  Tally tally_;
  Clock::time_point reported_;
  int64_t unjudged_ = 0;
  bool has_feedback_ = std::getenv("TILEFUZZ_NO_FEEDBACK") == nullptr;  // To measure what it adds.
};

// libFuzzer's callbacks carry no pointer, and its driver never returns: the process ends from inside them.
std::optional<Connection> campaign;
std::optional<Worker> worker;

// NOLINTBEGIN(bugprone-unchecked-optional-access): both are set before libFuzzer starts.
[[noreturn]] void leave() {
  try {
    if (worker) worker->report();
  } catch (const std::exception&) {
    campaign->send(current_error());
  }
  worker.reset();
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
    worker.emplace(assignment, *campaign).open();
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
