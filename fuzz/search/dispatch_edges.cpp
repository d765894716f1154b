#include "fuzz/search/dispatch_edges.h"

namespace tilefuzz {
namespace {

constexpr int64_t kEdgeStep = 16;

int64_t size_along(const Case& c, Axis axis) { return std::array{c.problem.m, c.problem.n, c.problem.k}[axis]; }

}  // namespace

void DispatchEdges::offer(const Case& c, uint32_t dispatch) {
  constexpr int kMostStarts = 3;
  constexpr size_t kMostAtOnce = 4;
  const Axis axis = random_.pick(std::array{kM, kN, kK});
  const int64_t steps = (size_along(c, axis) - 1) / kEdgeStep;
  if (dispatch == 0 || steps < 2 || searches_.size() >= kMostAtOnce || starts_[dispatch] >= kMostStarts) return;
  ++starts_[dispatch];
  searches_.push_back({.start = c, .dispatch = dispatch, .axis = axis, .other = steps});
}

std::vector<Case> DispatchEdges::next() {
  std::erase_if(searches_, [](const Search& search) { return search.awaited || search.other - search.same <= 1; });
  std::vector<Case> cases;
  for (Search& search : searches_) {
    search.asked = search.has_edge ? (search.same + search.other) / 2 : search.other;
    const int64_t size = size_along(search.start, search.axis) - search.asked * kEdgeStep;
    search.awaited = generator_.resize(search.start, search.axis, size);
    if (search.awaited) cases.push_back(*search.awaited);
  }
  std::erase_if(searches_, [](const Search& search) { return !search.awaited; });
  return cases;
}

void DispatchEdges::learn(const Case& c, uint32_t dispatch) {
  for (Search& search : searches_) {
    if (search.awaited != c) continue;
    search.awaited.reset();
    search.has_edge |= dispatch != search.dispatch;
    (dispatch == search.dispatch ? search.same : search.other) = search.asked;
  }
}

}  // namespace tilefuzz
