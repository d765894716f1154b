#include "fuzz/triage/evidence.h"

#include <algorithm>

namespace tilefuzz {

bool Evidence::Tried::meets(std::span<const Condition> conditions) const {
  return std::ranges::all_of(conditions, [this](const Condition& each) { return meets(each); });
}

Evidence::Evidence(const Space& space, const Case& failing)
    : space_(&space),
      quantities_(std::make_shared<std::vector<Quantity>>(quantities_of(space, space.point_of(failing)))) {
  add(failing, Answer::same);
}

size_t Evidence::add(Case c, Answer answer) {
  Point point = space_->point_of(c);
  const auto [place, is_new] = indices_.emplace(point, tried_.size());
  if (!is_new) return place->second;
  builds_.insert(space_->build_key_at(point));
  std::vector<int64_t> values;
  values.reserve(quantities_->size());
  for (const Quantity& quantity : *quantities_) values.push_back(quantity.at(point));
  tried_.push_back({.c = std::move(c), .point = std::move(point), .values = std::move(values), .answer = answer});
  return place->second;
}

size_t Evidence::ask(const Probe& probe, Case c) {
  constexpr int64_t kFewOutputs = 16;
  if (const auto known = indices_.find(space_->point_of(c)); known != indices_.end()) return known->second;
  const Answer answer = probe.ask_with_seeds(c, c.problem.outputs() <= kFewOutputs ? 3 : 1);
  return add(std::move(c), answer);
}

bool Evidence::overturns(const Probe& probe, size_t index) {
  constexpr int kSeeds = 12;
  Tried& tried = tried_[index];
  if (!tried.passes() || tried.is_confirmed || !probe.depends_on_values) return false;
  tried.answer = probe.ask_with_seeds(tried.c, kSeeds);
  tried.is_confirmed = true;
  return !tried.passes();
}

std::vector<size_t> Evidence::add_all(const Evidence& other) {
  std::vector<size_t> indices;
  for (const Tried& theirs : other.tried_) {
    const size_t index = indices.emplace_back(add(theirs.c, theirs.answer));
    Tried& ours = tried_[index];
    if (ours.fails() || (!theirs.fails() && !theirs.is_confirmed)) continue;
    // Their values are of their own quantities.
    ours.c = theirs.c;
    ours.answer = theirs.answer;
    ours.is_confirmed = theirs.is_confirmed;
  }
  return indices;
}

}  // namespace tilefuzz
