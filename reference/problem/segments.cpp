#include "reference/problem/segments.h"

#include <numeric>

#include "base/random.h"

namespace tilefuzz {
namespace {

// Under skewed routing a few neighbours get most of the tokens, and many experts none.
int64_t draw_expert(const Experts& experts, int64_t favourite, Random& random) {
  if (experts.routing != Routing::skewed) return random.below(experts.count);
  const int64_t distance = random.below(1 + random.below(1 + random.below(experts.count)));
  return (favourite + distance) % experts.count;
}

}  // namespace

std::vector<int64_t> route(const Problem& problem) {
  const Experts& experts = problem.experts;
  if (experts.count == 0) return {};
  const int64_t favourite = Random(experts.seed).below(experts.count);
  std::vector<int64_t> all(problem.m * experts.top_k, -1);
  for (int64_t token = 0; token < problem.m; ++token) {
    const std::span<int64_t> own = std::span(all).subspan(token * experts.top_k, experts.top_k);
    Random choices(experts.seed, experts.routing == Routing::same ? 0 : 2 * token);
    Random absences(experts.seed, 2 * token + 1);
    for (int64_t& slot : own.first(std::min(experts.top_k, experts.count))) {
      int64_t expert = draw_expert(experts, favourite, choices);
      // The last expert has the largest offsets. Under even seeds it is as often empty as any other.
      const bool is_first = &slot == own.data() && (token == 0 || experts.routing == Routing::same);
      if (is_first && experts.seed % 2 == 1) expert = experts.count - 1;
      while (std::ranges::count(own, expert) > 0) expert = (expert + 1) % experts.count;
      slot = expert;
    }
    for (int64_t& slot : own) {
      if (experts.absent != Absent::none && absences.one_in(4)) slot = -1;
    }
  }
  return all;
}

std::vector<Segment> segments_of(const Problem& p, std::span<const int64_t> experts) {
  std::vector<Segment> segments;
  for (int64_t slot = 0; slot < std::ssize(experts); ++slot) {
    if (experts[slot] < 0) continue;
    const int64_t a_line = p.experts.has_a_for_each_slot ? slot : slot / p.experts.top_k;
    segments.push_back({.first_row = slot, .rows = 1, .b_matrix = experts[slot], .first_a_line = a_line, .end_k = p.k});
  }
  return segments;
}

std::vector<Segment> segments_of(const Problem& p) {
  if (p.experts.count > 0) return segments_of(p, route(p));
  std::vector<Segment> segments;
  int64_t start = 0;
  for (int64_t i = 0; i < (p.groups.empty() ? p.batch : std::ssize(p.groups)); ++i) {
    const int64_t extent = p.groups.empty() ? p.m : p.groups[i];
    if (p.grouping == Grouping::along_k) {
      segments.push_back({.first_row = i * p.m, .rows = p.m, .first_k = start, .end_k = start + extent});
    } else {
      segments.push_back({.first_row = start, .rows = extent, .b_matrix = i, .first_a_line = start, .end_k = p.k});
    }
    start += p.grouping == Grouping::masked ? p.m : extent;
  }
  return segments;
}

void refit_groups(Problem& p) {
  if (p.groups.empty()) return;
  const int64_t units = (p.grouping == Grouping::along_k ? p.k : p.m) / p.group_unit;
  if (p.grouping == Grouping::masked) {
    for (int64_t& rows : p.groups) rows = std::min(rows / p.group_unit, units) * p.group_unit;
    return;
  }
  if (std::ranges::max(p.groups) == 0) std::ranges::fill(p.groups, 1);
  const int64_t total = std::reduce(p.groups.begin(), p.groups.end());
  int64_t old_end = 0;
  int64_t new_end = 0;
  for (int64_t& extent : p.groups) {
    old_end += extent;
    extent = old_end * units / total * p.group_unit - new_end;
    new_end += extent;
  }
}

}  // namespace tilefuzz
