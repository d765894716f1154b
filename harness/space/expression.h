// The expressions that rules, definitions and signatures are written in. They are data, so a target states them once,
// in any language, and tilefuzz knows which keys each one depends on. docs/targets.md gives the grammar.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/value.h"
#include "harness/space/key_set.h"

namespace tilefuzz {

// A value for each key of a Space, in its order.
using Point = std::vector<Value>;

class Expression {
 public:
  // Gives the meaning of a name, or throws BadInput.
  using Resolver = std::function<Expression(const std::string&)>;

  // Throws BadInput.
  static Expression parse(std::string_view text, const Resolver& resolve);
  static Expression constant(Value value);
  static Expression key(size_t index);

  // Throws BadInput, as for a division by zero.
  [[nodiscard]] Value evaluate(const Point& point) const { return function_(point); }
  [[nodiscard]] bool holds(const Point& point) const { return as_number(evaluate(point)) != 0; }

  // Those that it reads.
  [[nodiscard]] const KeySet& keys() const { return keys_; }

 private:
  class Parser;
  using Function = std::function<Value(const Point&)>;
  Expression(Function function, KeySet keys) : function_(std::move(function)), keys_(keys) {}

  Function function_;
  KeySet keys_;
};

// A value as an expression would write it.
std::string quote(const Value& value);

}  // namespace tilefuzz
