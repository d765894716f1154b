// Where compiles are slow, a bug's conditions take minutes, and until then any failure that looks like it might be the
// same bug. This guesses sooner, from the build keys that each failure cannot do without.
#pragma once

#include "fuzz/triage/probe.h"
#include "harness/space/space.h"

namespace tilefuzz {

class Sorter {
 public:
  explicit Sorter(const Space& space) : space_(space) {}

  [[nodiscard]] bool empty() const { return sorts_.empty() && unsorted_.empty(); }
  // Whether it has the values that an earlier failure needed. This runs nothing.
  [[nodiscard]] bool resembles_earlier(const Case& failing) const;
  // Returns whether it needs other keys than each earlier one. If the probe throws, nothing is added.
  bool add(const Case& failing, const Probe& probe);
  // One that is being shrunk anyway. It is looked at once there is another to compare it with.
  void add_later(const Case& failing) { unsorted_.push_back(failing); }

 private:
  struct Sort {
    KeySet needed;
    Point point;
  };

  [[nodiscard]] Sort sort_of(Case failing, const Probe& probe) const;

  const Space& space_;
  std::vector<Case> unsorted_;
  std::vector<Sort> sorts_;
};

}  // namespace tilefuzz
