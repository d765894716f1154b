// The terms in which a bug's conditions can be stated: keys, and what kernels compute from them.
#pragma once

#include <string>
#include <vector>

#include "harness/space/space.h"

namespace tilefuzz {

struct Quantity {
  enum class Form : uint8_t {
    choice,    // A key that has a list of values.
    size,      // A key that has a range of them.
    count,     // Such as a count of tiles along one axis, or a leading dimension.
    product,   // Of several keys. It grows with each.
    relation,  // True or false, such as "k % tile_k != 0".
    either,    // A relation, such as "(batch > 1 or groups > 0)". Sharp conditions that need one are two bugs.
  };

  std::string text;
  Form form;
  Expression expression;
  double cost;                 // Of two conditions that say the same, the cheaper is the plainer.
  size_t key = 0;              // Of a choice or a size.
  std::vector<Value> choices;  // Simplest first.

  // A choice gives its place among `choices`.
  [[nodiscard]] int64_t at(const Point& point) const;
};

// They name only keys that the user knows of, and tiles that the target declares.
std::vector<Quantity> quantities_of(const Space& space, const Point& shrunk);

}  // namespace tilefuzz
