// Which of the problem's optional keys a target has, and the rules that make them mean something together.
#pragma once

#include "harness/model/problem_keys.h"
#include "harness/space/declaration.h"

namespace tilefuzz {

class OptionalKeys {
 public:
  // Targets had these names to themselves before the problem did. So a choice is the problem's only if the key that it
  // needs is too, and if the problem knows all of its values.
  explicit OptionalKeys(const Declaration& declaration);

  // Whether a name is that of a problem key, for this target.
  [[nodiscard]] bool is_problem_key(std::string_view name) const;

  // Puts the key, or else its default, for each "{name}".
  [[nodiscard]] std::string expand(std::string_view text) const;
  // Those that hold for every target, and that can fail for this one.
  [[nodiscard]] std::vector<Declaration::Rule> rules() const;

 private:
  std::vector<std::string_view> names_;
  bool has_later_values_ = false;
};

}  // namespace tilefuzz
