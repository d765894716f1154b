// A folder of saved cases. A campaign replays them, starts from them, and adds its findings and the cases that reach a
// pair of relations that none had. No file that was there before is changed or removed.
#pragma once

#include <set>
#include <unordered_set>
#include <vector>

#include "harness/model/finding.h"
#include "harness/space/case_file.h"

namespace tilefuzz {

// Whether two names or paths are of one target, wherever its file lies.
bool is_same_target(const std::string& a, const std::string& b);

class Corpus {
 public:
  struct Entry {
    fs::path path;
    Case c;
    bool is_for_this_arch;
  };

  // With no folder, it holds nothing and keeps nothing.
  Corpus(fs::path folder, const Space& space, const std::string& target);

  // Those of this target that are legal on this architecture.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  // One line for each file that could not be read or written.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

  // This architecture's cases whose build key's hash `takes` takes, in the order to replay them: findings and people's
  // own cases, and then the rest by build key, in an order that the seed gives.
  [[nodiscard]] std::vector<Case> to_replay(const std::function<bool(uint64_t)>& takes, uint64_t seed) const;

  // The file's path, if the case is worth keeping.
  std::optional<fs::path> offer(const Case& c, const std::vector<uint32_t>& features);

  // Removes those of `added` that reach nothing that the rest do not, the largest first. Returns how many.
  static int64_t prune(const fs::path& folder, const Space& space, const std::string& target,
                       const std::set<std::string>& added);

  // So that later campaigns replay it. Throws std::system_error.
  static void keep_finding(const fs::path& folder, const Finding& finding);

 private:
  // Whether any of them is new.
  bool learn(const std::vector<uint32_t>& features);

  fs::path folder_;
  const Space& space_;
  std::vector<Entry> entries_;
  std::vector<std::string> problems_;
  std::unordered_set<uint32_t> features_;
};

}  // namespace tilefuzz
