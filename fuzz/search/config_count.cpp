#include "fuzz/search/config_count.h"

#include "base/random.h"
#include "harness/space/solver.h"

namespace tilefuzz {
namespace {

// A tree with a level for each key that changes the code.
class ConfigTree {
 public:
  explicit ConfigTree(const Space& space) : space_(space), point_(space.keys().size()) {
    KeySet assigned;
    for (size_t key = 0; key < point_.size(); ++key) {
      point_[key] = space.keys()[key].domain.simplest();
      if (space.keys()[key].domain.size() == 1) assigned.set(key);
    }
    for (size_t key = 0; key < point_.size(); ++key) {
      if (!space.keys()[key].changes_code) continue;
      assigned.set(key);
      Level& level = levels_.emplace_back(Level{.key = key});
      for (const Rule& rule : space.rules()) {
        const KeySet keys = rule.expression.keys();
        if (keys[key] && (keys & ~assigned).none()) level.rules.push_back(&rule);
      }
    }
  }

  // Nothing where the tree is too large to walk.
  std::optional<int64_t> count(size_t depth) {
    if (--steps_left_ < 0) return std::nullopt;
    if (depth == levels_.size()) return --leaves_left_ < 0 ? std::nullopt : std::optional<int64_t>(has_legal_case());
    if (domain_at(depth).size() > kMostValues) return std::nullopt;
    int64_t total = 0;
    for (const Value& value : allowed(depth, all_values(depth))) {
      point_[levels_[depth].key] = value;
      const std::optional<int64_t> below = count(depth + 1);
      if (!below) return std::nullopt;
      total += *below;
    }
    return total;
  }

  // The product of the branches along one random path.
  double estimate(Random& random) {
    double weight = 1;
    for (size_t depth = 0; depth < levels_.size(); ++depth) {
      const Domain& domain = domain_at(depth);
      std::vector<Value> values;
      if (domain.size() <= kMostValues) {
        values = all_values(depth);
      } else {
        while (std::ssize(values) < kMostValues) values.push_back(domain.at(random.between(0, domain.size() - 1)));
        weight *= static_cast<double>(domain.size()) / kMostValues;
      }
      values = allowed(depth, std::move(values));
      if (values.empty()) return 0;
      weight *= static_cast<double>(values.size());
      point_[levels_[depth].key] = values[random.below(values.size())];
    }
    return has_legal_case() ? weight : 0;
  }

 private:
  static constexpr int64_t kMostValues = 128;

  struct Level {
    size_t key;
    std::vector<const Rule*> rules;  // Those that this key is the last to decide.
  };

  [[nodiscard]] const Domain& domain_at(size_t depth) const { return space_.keys()[levels_[depth].key].domain; }

  [[nodiscard]] std::vector<Value> all_values(size_t depth) const {
    const Domain& domain = domain_at(depth);
    std::vector<Value> values = domain.distinct();
    for (int64_t i = 0; !domain.is_list() && i < domain.size(); ++i) values.push_back(domain.at(i));
    return values;
  }

  std::vector<Value> allowed(size_t depth, std::vector<Value> values) {
    std::erase_if(values, [&](const Value& value) {
      point_[levels_[depth].key] = value;
      return !std::ranges::all_of(levels_[depth].rules, [&](const Rule* rule) { return space_.holds(*rule, point_); });
    });
    return values;
  }

  [[nodiscard]] bool has_legal_case() const {
    Solver solver(space_);
    for (const Level& level : levels_) solver.fix(level.key, point_[level.key]);
    return solver.solve([&](size_t key, const Point&) { return Preference{.value = point_[key]}; }).has_value();
  }

  const Space& space_;
  Point point_;
  std::vector<Level> levels_;
  int64_t steps_left_ = 20'000;
  int64_t leaves_left_ = 500;
};

}  // namespace

ConfigCount count_configs(const Space& space) {
  constexpr int kPaths = 400;
  ConfigTree tree(space);
  if (const std::optional<int64_t> count = tree.count(0)) return {.count = *count};
  Random random(1);
  double sum = 0;
  for (int path = 0; path < kPaths; ++path) sum += tree.estimate(random);
  return {.count = static_cast<int64_t>(std::min(sum / kPaths, 0x1p53)), .is_exact = false};
}

}  // namespace tilefuzz
