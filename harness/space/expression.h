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

  // With the definitions that it uses.
  static constexpr int64_t kDeepest = 500;
  static constexpr int64_t kMostOperations = 20'000;

  // Throws BadInput.
  static Expression parse(std::string_view text, const Resolver& resolve);
  static Expression constant(Value value);
  static Expression key(size_t index);

  // Throws BadInput, as for a division by zero.
  [[nodiscard]] Value evaluate(const Point& point) const { return (*function_)(point); }
  [[nodiscard]] bool holds(const Point& point) const { return as_number(evaluate(point)) != 0; }

  // Those that it reads.
  [[nodiscard]] const KeySet& keys() const { return keys_; }

  // Its divisors and its whole numbers. A solver looks near these for values that are far from those that it prefers.
  [[nodiscard]] std::span<const Expression> landmarks() const;
  // The words that its own text has in quotes.
  [[nodiscard]] std::span<const std::string> quoted_words() const;

 private:
  class Parser;
  struct Parts;
  using Function = std::function<Value(const Point&)>;

  // `function` evaluates each of `operands` at most once. Throws BadInput past the limits.
  Expression(Function function, const std::vector<Expression>& operands);

  std::shared_ptr<const Function> function_;
  KeySet keys_;
  int64_t depth_ = 1;
  int64_t operations_ = 1;
  std::shared_ptr<const Parts> parts_;  // Only of a whole text.
};

// A value as an expression would write it.
std::string quote(const Value& value);

}  // namespace tilefuzz
