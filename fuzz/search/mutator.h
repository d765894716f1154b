// One libFuzzer input is one build key and a sweep of problems. A compile is worth thousands of launches, so the
// build key changes only on a schedule, or when its code has nothing more to show. Neither is timed, so that a seed
// gives the same cases whatever the cache holds.
#pragma once

#include <deque>
#include <span>
#include <utility>

#include "fuzz/search/generator.h"

namespace tilefuzz {

struct Sweep {
  static constexpr size_t kProblems = 16;

  Choices build;
  std::vector<Choices> problems;

  [[nodiscard]] std::vector<uint64_t> serialise() const;
  // Nothing for bytes that `serialise` did not write, such as libFuzzer's first input.
  static std::optional<Sweep> parse(std::span<const uint8_t> bytes);

  [[nodiscard]] std::vector<Case> cases(const Generator& generator) const;
};

class Mutator {
 public:
  // A short run needs many build keys, and a long one can give each more time: the sweeps for each start at `first`,
  // and grow by `growth` with each key, up to `most`.
  struct Pace {
    int64_t first = 3;
    double growth;
    int64_t most;
    size_t look_ahead = 2;  // Compiles that are under way, with the one in use.
    bool overlaps = false;  // One more starts once the family in use is compiled.
  };
  // Build keys that are compiled together.
  using Family = std::vector<Choices>;
  using Prefetch = std::function<void(std::span<const Case>)>;

  // `prefetch` is told of each family some time before it is used.
  Mutator(const Generator& generator, uint64_t seed, Pace pace, std::vector<Case> seeds,
          std::function<Family()> new_family, Prefetch prefetch)
      : generator_(generator),
        pace_(pace),
        random_(seed),
        seeds_(std::move(seeds)),
        new_family_(std::move(new_family)),
        prefetch_(std::move(prefetch)) {}

  // `parent` is the one that libFuzzer chose from its corpus.
  Sweep next(const std::optional<Sweep>& parent);

  // Of the build key in use. A sweep may have its parent's instead.
  [[nodiscard]] const Choices& build_key() const { return current_; }
  [[nodiscard]] bool is_leaving() const { return sweeps_left_ == 0; }
  // It is to have no more sweeps in all than this.
  void cut_short(int64_t sweeps) { sweeps_left_ = std::clamp<int64_t>(sweeps - sweeps_done_, 0, sweeps_left_); }
  // The rest of its family is not to be tried.
  void drop_relatives() {
    if (std::exchange(has_relatives_, false)) upcoming_.pop_front();
  }

 private:
  struct Upcoming {
    Family keys;
    bool is_seed;
  };
  void look_ahead();
  // Returns whether it is a saved case's.
  bool change_build_key();

  const Generator& generator_;
  Pace pace_;
  Random random_;
  std::vector<Case> seeds_;
  std::function<Family()> new_family_;
  Prefetch prefetch_;
  std::deque<Upcoming> upcoming_;
  Choices current_;
  bool has_relatives_ = false;  // They are the first of upcoming_.
  int64_t build_keys_ = 0;
  int64_t sweeps_done_ = 0;
  int64_t sweeps_left_ = 0;
};

}  // namespace tilefuzz
