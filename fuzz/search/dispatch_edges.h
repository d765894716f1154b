// A library chooses its kernels by the shape. This bisects for the sizes at which that choice changes, where each
// kernel is at the end of its range.
#pragma once

#include <unordered_map>

#include "fuzz/search/generator.h"

namespace tilefuzz {

// It only makes a case smaller, and in steps that keep its alignment. `dispatch` is the hash of a case's launches.
class DispatchEdges {
 public:
  DispatchEdges(const Generator& generator, uint64_t seed) : generator_(generator), random_(seed, 34) {}

  // A case that passed. A search starts from it, unless a few have started from its launches.
  void offer(const Case& c, uint32_t dispatch);
  // One case for each search that has not ended. One whose last case gave no answer has.
  std::vector<Case> next();
  void learn(const Case& c, uint32_t dispatch);

 private:
  // Sizes are counted in steps down from the start.
  struct Search {
    Case start;
    uint32_t dispatch;
    Axis axis;
    int64_t same = 0;
    int64_t other = 0;  // Known to differ, once `has_edge`.
    bool has_edge = false;
    int64_t asked = 0;
    std::optional<Case> awaited;
  };

  const Generator& generator_;
  Random random_;
  std::unordered_map<uint32_t, int> starts_;
  std::vector<Search> searches_;
};

}  // namespace tilefuzz
