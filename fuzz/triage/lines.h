// Runs a failing case again with one key changed, over that key's values, to see where the bug begins and ends.
#pragma once

#include "fuzz/triage/evidence.h"

namespace tilefuzz {

// Indices of the evidence.
struct Line {
  std::vector<size_t> adjoining;  // The failures that no pass parts from the one that the line goes through.
  std::vector<size_t> beyond;     // The other failures.
  int other_runs = 0;             // How many stretches those make.
};

class LineScanner {
 public:
  LineScanner(Evidence& evidence, const Probe& probe, const Effort& effort)
      : evidence_(evidence), space_(evidence.space()), probe_(probe), effort_(effort) {}

  // One for each key that varies. Those that need no compile come first.
  std::vector<Line> scan_all(size_t through);
  // A dense one tries every value near its start, so that any residue shows.
  Line scan(size_t through, size_t key, bool is_dense);

  struct Edge {
    size_t failure;
    size_t key;
  };
  // On the way from a failure to a pass, the last failure, and the key whose change ends it.
  std::optional<Edge> find_edge(size_t failure, size_t pass);

 private:
  using Sizes = std::map<int64_t, size_t>;

  Line scan_choices(size_t through, size_t key);
  [[nodiscard]] std::vector<Case> alternatives(size_t through, size_t key) const;
  [[nodiscard]] std::set<int64_t> landmarks(size_t through, size_t key) const;
  // The legal size nearest to `size` among `allowed`, if it could be tried.
  std::optional<int64_t> try_size(size_t through, size_t key, int64_t size, const Domain& allowed, Sizes& sizes);
  void try_window(size_t through, size_t key, int64_t count, Sizes& sizes);
  void bisect(size_t through, size_t key, Sizes& sizes);

  Evidence& evidence_;
  const Space& space_;
  const Probe& probe_;
  const Effort& effort_;
};

}  // namespace tilefuzz
