// A folder of saved cases. They seed a campaign, which adds those that reach a pair of relations that none had.
#pragma once

#include <unordered_set>
#include <vector>

#include "harness/case_file.h"

namespace tilefuzz {

class Corpus {
 public:
  // With no folder, it holds nothing and keeps nothing.
  Corpus(fs::path folder, const Space& space, const std::string& target);

  // Those of this target that are legal on this architecture.
  [[nodiscard]] const std::vector<Case>& seeds() const { return seeds_; }
  // One line for each file that could not be read or written. No file is ever changed or removed.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  void offer(const Case& c, const std::vector<uint32_t>& features);

 private:
  // Whether any of them is new.
  bool learn(const std::vector<uint32_t>& features);

  fs::path folder_;
  std::vector<Case> seeds_;
  std::vector<std::string> problems_;
  std::unordered_set<uint32_t> features_;
};

}  // namespace tilefuzz
