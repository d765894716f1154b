#include "fuzz/search/config_search.h"

#include <cmath>

#include "fuzz/search/pairwise.h"

namespace tilefuzz {

// A broken rule counts as a pair does, so one that the target does enforce is soon left alone.
std::vector<uint64_t> ConfigSearch::pairs_of(const Case& config) const {
  std::vector<uint64_t> pairs = pairs_in(space_, config);
  for (const size_t rule : generator_.config_rules_broken_by(config)) pairs.push_back(Random::mix(rule));
  return pairs;
}

// Nothing is ever ruled out: where every candidate is poor, one of them is taken.
double ConfigSearch::promise_of(const std::vector<uint64_t>& pairs) const {
  double novelty = 0;
  double risk = 0;
  for (const uint64_t hash : pairs) {
    const auto found = pairs_.find(hash);
    const Pair pair = found != pairs_.end() ? found->second : Pair{};
    novelty += (1 + pair.yield) / (1 + pair.drawn);
    risk = std::max(risk, pair.barren / (pair.visited + 2.0));
  }
  return novelty * (1 - risk) * (1 - risk);
}

// It falls as other configs come to run the same code, and as its own children fail to find more.
double ConfigSearch::rarity_of(const Parent& parent) const {
  double sum = 0;
  for (const uint32_t feature : parent.rare_features) sum += 1.0 / configs_with_.at(feature);
  return std::log1p(sum) / (1 + parent.children);
}

std::optional<Case> ConfigSearch::draw_neighbour(const Case& parent, KeySet kept) {
  for (size_t index = 0; index < space_.keys().size(); ++index) {
    const Key& key = space_.keys()[index];
    if (key.changes_code && key.is_free() && random_.below(5) >= 2) kept.set(index);
  }
  return generator_.draw_relative(parent, kept, random_);
}

std::optional<Case> ConfigSearch::draw_afresh(bool breaks_a_rule) {
  std::optional<Case> c = breaks_a_rule ? generator_.draw_breaking_a_config_rule(random_) : std::nullopt;
  return c ? c : generator_.decode(generator_.random_choices(random_));
}

std::optional<Case> ConfigSearch::draw_best(const Case* parent, const KeySet& kept) {
  constexpr int kCandidates = 6;
  std::optional<Case> best;
  std::vector<uint64_t> best_pairs;
  double best_promise = -1;
  for (int candidate = 0; candidate < kCandidates; ++candidate) {
    std::optional<Case> c =
        parent != nullptr ? draw_neighbour(*parent, kept) : draw_afresh(breaks_rules_ && candidate == kCandidates - 1);
    if (!c) continue;
    std::vector<uint64_t> pairs = pairs_of(*c);
    const double promise = promise_of(pairs);
    if (promise <= best_promise) continue;
    best = std::move(c);
    best_pairs = std::move(pairs);
    best_promise = promise;
  }
  for (const uint64_t pair : best_pairs) ++pairs_[pair].drawn;
  return best;
}

Choices ConfigSearch::next() {
  constexpr int kRivals = 8;
  Parent* parent = nullptr;
  for (int rivals = !parents_.empty() && random_.one_in(3) ? kRivals : 0; rivals > 0; --rivals) {
    Parent& rival = parents_[random_.below(std::ssize(parents_))];
    if (parent == nullptr || rarity_of(rival) > rarity_of(*parent)) parent = &rival;
  }
  if (parent != nullptr) ++parent->children;
  const std::optional<Case> c = draw_best(parent != nullptr ? &parent->config : nullptr, {});
  return c ? generator_.encode(*c) : generator_.random_choices(random_);
}

std::vector<Choices> ConfigSearch::neighbours_of(const Case& config, size_t count, const KeySet& kept) {
  std::vector<Choices> neighbours;
  for (size_t i = 0; i < count; ++i) {
    if (const std::optional<Case> c = draw_best(&config, kept)) neighbours.push_back(generator_.encode(*c));
  }
  return neighbours;
}

void ConfigSearch::learn(const Case& config, const Visit& visit) {
  Parent parent{.config = config};
  for (const uint32_t feature : visit.features()) {
    if (++configs_with_[feature] == 1) parent.rare_features.push_back(feature);
  }
  for (const uint64_t hash : pairs_of(config)) {
    Pair& pair = pairs_[hash];
    ++pair.visited;
    pair.yield += std::min(std::log2(1.0 + static_cast<double>(parent.rare_features.size())) / 4, 1.0);
    pair.barren += visit.is_barren() ? 1 : 0;
  }
  if (!parent.rare_features.empty() && visit.has_passed()) parents_.push_back(std::move(parent));
}

}  // namespace tilefuzz
