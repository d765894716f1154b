// The cases that a measured finding covers.
#pragma once

#include "harness/model/measured.h"
#include "harness/space/space.h"

namespace tilefuzz {

class Extent {
 public:
  // Throws BadInput where a condition names what the target no longer has.
  Extent(const Space& space, const Measured& measured);

  [[nodiscard]] bool covers(const Case& c) const;

 private:
  struct Part {
    std::vector<Expression> conditions;
    bool spares_exact_inputs;
  };

  const Space* space_;
  std::vector<Part> parts_;
  std::vector<std::pair<size_t, Domain>> within_;
};

// For Measured::within.
Named<std::string> values_of_keys(const Space& space);

// The free keys in which `c` differs from `from`, and the case that those lead to, where it is legal.
Named<std::string> changes_between(const Space& space, const Case& from, const Case& c);
std::optional<Case> with_changes(const Space& space, const Case& c, const Named<std::string>& changes);

}  // namespace tilefuzz
