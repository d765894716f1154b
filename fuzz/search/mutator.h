// One libFuzzer input is one build key and a sweep of problems. A compile is worth thousands of launches, so the
// build key changes only on a schedule. It is counted, not timed, so that a seed gives the same cases whatever the
// cache holds.
#pragma once

#include <deque>
#include <span>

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
    size_t look_ahead = 2;             // Keys that are being built, with the one in use.
    std::function<Choices()> new_key;  // Where it is set, it gives them in place of chance and feedback.
  };

  // `prefetch` is told of each build key some time before it is used.
  Mutator(const Generator& generator, uint64_t seed, Pace pace, std::vector<Case> seeds,
          std::function<void(const Case&)> prefetch)
      : generator_(generator),
        pace_(std::move(pace)),
        random_(seed),
        seeds_(std::move(seeds)),
        prefetch_(std::move(prefetch)) {}

  // `parent` is the one that libFuzzer chose from its corpus.
  Sweep next(const std::optional<Sweep>& parent);

 private:
  struct BuildKey {
    Choices choices;
    bool is_seed;
  };
  BuildKey draw_build_key(const std::optional<Sweep>& parent);

  const Generator& generator_;
  Pace pace_;
  Random random_;
  std::vector<Case> seeds_;
  std::function<void(const Case&)> prefetch_;
  std::deque<BuildKey> upcoming_;
  Choices current_;
  int64_t build_keys_ = 0;
  int64_t sweeps_left_ = 0;
};

}  // namespace tilefuzz
