#include "fuzz/triage/lines.h"

#include <algorithm>

#include "fuzz/triage/neighbours.h"

namespace tilefuzz {

std::vector<Line> LineScanner::scan_all(size_t through) {
  std::vector<size_t> keys;
  for (const Quantity& quantity : evidence_.quantities()) {
    if (quantity.form == Quantity::Form::choice || quantity.form == Quantity::Form::size) keys.push_back(quantity.key);
  }
  const auto compiled =
      std::ranges::stable_partition(keys, [&](size_t key) { return !space_.keys()[key].changes_code; });
  std::vector<Case> farthest;
  for (const size_t key : compiled) {
    const std::vector<Case> others = alternatives(through, key);
    if (!others.empty()) farthest.push_back(others.back());
  }
  probe_.prefetch(farthest);
  std::vector<Line> lines;
  lines.reserve(keys.size());
  for (const size_t key : keys) lines.push_back(scan(through, key, true));
  return lines;
}

std::vector<Case> LineScanner::alternatives(size_t through, size_t key) const {
  const Evidence::Tried& start = evidence_[through];
  std::vector<Case> cases;
  for (const Value& value : space_.keys()[key].domain.distinct()) {
    const std::optional<Case> c = value != start.point[key] ? step(space_, start.c, key, value) : std::nullopt;
    if (c) cases.push_back(*c);
  }
  return cases;
}

// Each value of a build key costs a compile. Where the simplest and the farthest both fail, those between are left to
// the fresh cases.
Line LineScanner::scan_choices(size_t through, size_t key) {
  const Key& k = space_.keys()[key];
  std::vector<Case> cases = alternatives(through, key);
  std::ranges::reverse(cases);
  const bool may_stop_early = k.changes_code && effort_.new_builds < effort_.fresh_cases &&
                              evidence_[through].point[key] == k.domain.simplest();
  Line line;
  for (const Case& moved : cases) {
    for (const Case& c : with_shapes_to_match(space_, evidence_[through].c, moved)) {
      const size_t index = evidence_.ask(probe_, c);
      if (evidence_[index].fails()) line.adjoining.push_back(index);
    }
    if (&moved != &cases.front()) continue;
    if (may_stop_early && !line.adjoining.empty()) break;
    probe_.prefetch(cases);
  }
  return line;
}

std::set<int64_t> LineScanner::landmarks(size_t through, size_t key) const {
  constexpr int64_t kLargestSlack = 64;
  const Point& point = evidence_[through].point;
  const Domain& domain = space_.keys()[key].domain;
  const int64_t now = as_integer(point[key]);
  const int64_t lowest = as_integer(domain.simplest());
  const std::optional<int64_t> tile = tile_along(space_, point, key);
  const int64_t highest =
      std::min(as_integer(domain.at(domain.size() - 1)), tile ? INT32_MAX : std::max(2 * now, kLargestSlack));
  std::set<int64_t> sizes{lowest, now - 1, now + 1, now / 2, 2 * now, highest};
  for (int64_t power = 2; effort_.window > 0 && power <= highest; power *= 2) sizes.insert({power, now + power});
  if (effort_.window == 0 && tile) sizes.insert({now + 2, 512});
  if (tile) sizes.insert({*tile, *tile + 1, round_up(now, *tile)});
  std::erase_if(sizes, [&](int64_t size) { return size < lowest || size > highest; });
  return sizes;
}

std::optional<int64_t> LineScanner::try_size(size_t through, size_t key, int64_t size, const Domain& allowed,
                                             Sizes& sizes) {
  const Case& start = evidence_[through].c;
  const std::optional<Case> c = step(space_, start, key, size, allowed);
  if (!c || effort_.cost_of(c->problem) > std::max(effort_.most_products, 3 * effort_.cost_of(start.problem)))
    return std::nullopt;
  const size_t index = evidence_.ask(probe_, *c);
  const int64_t legal = as_integer(evidence_[index].point[key]);
  sizes.emplace(legal, index);
  return legal;
}

void LineScanner::try_window(size_t through, size_t key, int64_t count, Sizes& sizes) {
  const int64_t first = as_integer(evidence_[through].point[key]);
  const int64_t last = first + count * 16;  // Rules may leave few sizes legal.
  std::optional<int64_t> size = first;
  for (int64_t i = 0; i < count && size && *size < last; ++i)
    size = try_size(through, key, *size + 1, Domain(*size + 1, last), sizes);
}

// Between a failure and a pass: the nearest on either side, and the outermost. A residue would give no end of others.
void LineScanner::bisect(size_t through, size_t key, Sizes& sizes) {
  std::vector<std::pair<int64_t, int64_t>> gaps;
  const std::pair<const int64_t, size_t>* before = nullptr;
  for (const auto& each : sizes) {
    if (!evidence_[each.second].fails() && !evidence_[each.second].passes()) continue;
    if (before != nullptr && evidence_[before->second].answer != evidence_[each.second].answer)
      gaps.emplace_back(before->first, each.first);
    before = &each;
  }
  if (gaps.size() > 4) gaps.erase(gaps.begin() + 2, gaps.end() - 1);
  for (auto [low, high] : gaps) {
    const Answer at_low = evidence_[sizes.at(low)].answer;
    while (high - low > 1) {
      const std::optional<int64_t> middle = try_size(through, key, (low + high) / 2, Domain(low + 1, high - 1), sizes);
      if (!middle) break;
      (evidence_[sizes.at(*middle)].answer == at_low ? low : high) = *middle;
    }
  }
}

Line LineScanner::scan(size_t through, size_t key, bool is_dense) {
  const Domain& domain = space_.keys()[key].domain;
  if (domain.is_list()) return scan_choices(through, key);
  const int64_t now = as_integer(evidence_[through].point[key]);
  const bool is_axis = tile_along(space_, evidence_[through].point, key).has_value();
  Sizes sizes{{now, through}};
  for (const int64_t size : landmarks(through, key)) try_size(through, key, size, domain, sizes);
  const auto passes_above = [&](const auto& each) { return each.first > now && evidence_[each.second].passes(); };
  if (is_dense) try_window(through, key, effort_.window / (is_axis ? 1 : 16), sizes);
  if (is_dense && std::ranges::any_of(sizes, passes_above))
    try_window(through, key, effort_.window * (is_axis ? 2 : 1), sizes);
  bisect(through, key, sizes);

  // A pass starts a new stretch.
  std::map<int, std::vector<size_t>> stretches;
  int passes = 0;
  int own = 0;
  for (const auto [size, index] : sizes) {
    if (evidence_[index].passes()) ++passes;
    if (evidence_[index].fails()) stretches[passes].push_back(index);
    if (size == now) own = passes;
  }
  Line line{.adjoining = stretches[own], .other_runs = static_cast<int>(stretches.size()) - 1};
  for (const auto& [number, indices] : stretches) {
    if (number != own) line.beyond.insert(line.beyond.end(), indices.begin(), indices.end());
  }
  return line;
}

// Sizes go first, and each is made small before any is made large.
std::optional<LineScanner::Edge> LineScanner::find_edge(size_t failure, size_t pass) {
  const Point& goal = evidence_[pass].point;
  std::vector<size_t> keys;
  for (size_t key = 0; key < goal.size(); ++key) {
    if (space_.keys()[key].is_free() && evidence_[failure].point[key] != goal[key]) keys.push_back(key);
  }
  std::ranges::stable_sort(keys, {}, [&](size_t key) {
    return std::pair(space_.keys()[key].changes_code, goal[key] > evidence_[failure].point[key]);
  });
  for (const size_t key : keys) {
    const std::optional<Case> c = step(space_, evidence_[failure].c, key, goal[key]);
    if (!c) continue;
    const size_t index = evidence_.ask(probe_, *c);
    evidence_.overturns(probe_, index);
    if (evidence_[index].passes()) return Edge{.failure = failure, .key = key};
    if (evidence_[index].fails()) failure = index;
  }
  return std::nullopt;
}

}  // namespace tilefuzz
