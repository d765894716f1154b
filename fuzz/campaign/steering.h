// Which configs a worker tries, and how many cases it gives each.
#pragma once

#include "fuzz/campaign/assignment.h"
#include "fuzz/search/config_search.h"
#include "fuzz/search/mutator.h"
#include "fuzz/search/pairwise.h"

namespace tilefuzz {

class Steering {
 public:
  // `cases` are those that the campaign has left.
  Steering(const Assignment& job, const Generator& generator, const Space& space, int64_t cases,
           std::vector<Case> seeds, Mutator::Prefetch prefetch);

  // It is turned off to measure what it adds.
  [[nodiscard]] bool has_feedback() const { return has_feedback_; }
  // Most cases of one config have needed a compile of their own, so another config costs no more than another case.
  [[nodiscard]] bool compiles_each_case() const;
  [[nodiscard]] size_t most_in_batch() const;

  Sweep next(const std::optional<Sweep>& parent);
  // Of each case of that sweep, in the order in which they ran. `is_news` where no finding covers its failure.
  void learn(const Case& c, const Result& result, bool is_news);
  void end_sweep();
  // A second bug often lies beside the first.
  void try_neighbours_of(const Case& failed);

 private:
  Mutator::Family new_family();
  [[nodiscard]] size_t count_that_fit() const;

  const Assignment& job_;
  const Generator& generator_;
  const Space& space_;
  bool has_feedback_ = std::getenv("TILEFUZZ_NO_FEEDBACK") == nullptr;
  size_t family_size_;
  Random random_;
  PairwiseKeys pairwise_;
  ConfigSearch search_;
  Mutator mutator_;

  double compile_units_ = 0;
  std::deque<Mutator::Family> neighbours_;
  bool took_neighbours_ = false;  // The last time.
  bool is_on_visit_ = false;      // The sweep has the build key in use.
  Visit visit_;
  std::optional<Case> visited_;
  std::string last_refusal_;
  int64_t visits_ = 0;
  double recompiles_ = 0;  // Their share among the latest cases that were not a config's first.
};

}  // namespace tilefuzz
