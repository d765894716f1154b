// The cases of one target on one architecture: its keys, with their values and the rules between them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/model/case.h"
#include "harness/model/problem_keys.h"
#include "harness/space/declaration.h"
#include "harness/space/expression.h"
#include "harness/space/optional_keys.h"

namespace tilefuzz {

struct Key {
  std::string name;
  Domain domain;
  const ProblemKey* problem_key;  // Null for a key of the config.
  bool changes_code;
  bool follows;             // It always equals another key.
  bool is_derived = false;  // Rules make it follow from the others, and the user has not heard of it.

  // Whether a finding may depend on it.
  [[nodiscard]] bool is_free() const { return !follows && !is_derived; }
};

struct Rule {
  Expression expression;
  std::string text;
  std::string reason;
  bool checked;
};

// What shapes are drawn against. The target may define any of it.
struct Geometry {
  int64_t tile_m = 64;
  int64_t tile_n = 64;
  int64_t tile_k = 32;
  int64_t stages = 0;  // Zero where unknown.
  int64_t split_k = 0;
};

class Space {
 public:
  // Throws BadInput, naming the target's mistake.
  Space(Declaration declaration, std::string arch);

  [[nodiscard]] const Declaration& declaration() const { return declaration_; }
  [[nodiscard]] const std::string& arch() const { return arch_; }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<Rule>& rules() const { return rules_; }
  [[nodiscard]] std::optional<size_t> find_key(std::string_view name) const;
  // Throws BadInput, with a suggestion.
  [[nodiscard]] size_t index_of(std::string_view name) const;
  [[nodiscard]] std::set<std::string> names_of(const KeySet& keys) const;
  // Leaves a key only these of its values.
  void narrow(size_t key, Domain domain) { keys_[key].domain = std::move(domain); }
  // Whether it is a key, or a name that the target or tilefuzz defines.
  [[nodiscard]] bool has_name(const std::string& name) const { return names_.contains(name); }
  [[nodiscard]] bool is_problem_key(std::string_view name) const { return optional_keys_.is_problem_key(name); }
  // Those that a build may read.
  [[nodiscard]] const KeySet& build_keys() const { return build_keys_; }
  [[nodiscard]] const KeySet& family_keys() const { return family_keys_; }

  [[nodiscard]] Expression compile(std::string_view text) const;
  // The same, where `sm_count` may be read too. `read_sm_count` is then called.
  [[nodiscard]] Expression compile(std::string_view text, const std::function<int()>& read_sm_count) const;
  // The value of a key or a defined name, where there is one.
  [[nodiscard]] std::optional<Value> lookup(const std::string& name, const Point& point) const;

  [[nodiscard]] Point point_of(const Case& c) const;
  // `c` with its config and problem moved to `point`, and its inputs sized for the numerics there.
  [[nodiscard]] Case moved_to(Case c, const Point& point) const;

  // Empty for a point that may be run; else why not. Rules that the target checks itself may be broken.
  [[nodiscard]] std::string why_illegal(const Point& point) const;
  [[nodiscard]] bool holds(const Rule& rule, const Point& point) const;

  [[nodiscard]] Numerics numerics_at(const Point& point, const Problem& problem) const;
  [[nodiscard]] Geometry geometry_at(const Point& point) const;
  // "waves_m=2 stages=3 ...": equal for the points that share their code.
  [[nodiscard]] std::string build_key_at(const Point& point) const;

 private:
  void add_keys();
  void add_problem_key(const ProblemKey& key);
  void add_rule(const std::string& text, const std::string& reason, bool checked = false);
  [[nodiscard]] std::optional<Domain> declared_domain(std::string_view key) const;
  [[nodiscard]] Expression resolve(const std::string& name) const;

  Declaration declaration_;
  OptionalKeys optional_keys_;
  std::string arch_;
  std::vector<Key> keys_;
  KeySet build_keys_;
  KeySet family_keys_;
  std::map<std::string, Expression> names_;
  std::vector<Rule> rules_;
  std::vector<std::pair<void (*)(Numerics&, const Value&), Expression>> numerics_;
};

}  // namespace tilefuzz
