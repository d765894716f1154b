#include "harness/space/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/errors.h"
#include "harness/model/problem_keys.h"

namespace tilefuzz {
namespace {

using Binary = Value (*)(const Value&, const Value&);

Value truth(bool holds) { return int64_t{holds}; }

// As in C, the quotient of two integers is an integer.
template <bool kRemainder>
Value divide(const Value& a, const Value& b) {
  if (as_number(b) == 0) throw BadInput("it divides by zero");
  if (kRemainder) return make_number(std::fmod(as_number(a), as_number(b)));
  const bool whole = std::holds_alternative<int64_t>(a) && std::holds_alternative<int64_t>(b);
  return whole ? Value(as_integer(a) / as_integer(b)) : make_number(as_number(a) / as_number(b));
}

// By precedence, loosest first.
const std::array<std::map<std::string_view, Binary>, 3>& operators() {
  using V = const Value&;
  static const std::array<std::map<std::string_view, Binary>, 3> kOperators{{
      {{"==", [](V a, V b) { return truth(a == b); }},
       {"!=", [](V a, V b) { return truth(a != b); }},
       {"<", [](V a, V b) { return truth(as_number(a) < as_number(b)); }},
       {"<=", [](V a, V b) { return truth(as_number(a) <= as_number(b)); }},
       {">", [](V a, V b) { return truth(as_number(a) > as_number(b)); }},
       {">=", [](V a, V b) { return truth(as_number(a) >= as_number(b)); }}},
      {{"+", [](V a, V b) { return make_number(as_number(a) + as_number(b)); }},
       {"-", [](V a, V b) { return make_number(as_number(a) - as_number(b)); }}},
      {{"*", [](V a, V b) { return make_number(as_number(a) * as_number(b)); }},
       {"/", divide<false>},
       {"%", divide<true>}},
  }};
  return kOperators;
}

struct Builtin {
  size_t arity;
  Binary apply;  // A function of one argument ignores the second.
};

const std::map<std::string, Builtin>& functions() {
  using V = const Value&;
  static const std::map<std::string, Builtin> kFunctions{
      {"min", {2, [](V a, V b) { return as_number(a) < as_number(b) ? a : b; }}},
      {"max", {2, [](V a, V b) { return as_number(a) < as_number(b) ? b : a; }}},
      {"ceil_div", {2, [](V a, V b) { return divide<false>(as_integer(a) + as_integer(b) - 1, b); }}},
      {"bits", {1, [](V a, V) -> Value { return int64_t{format_of(to_type(a)).bits}; }}},
      {"is_integer", {1, [](V a, V) { return truth(format_of(to_type(a)).is_integer()); }}},
      {"is_unsigned", {1, [](V a, V) { return truth(format_of(to_type(a)).is_unsigned()); }}},
      {"is_code", {1, [](V a, V) { return truth(is_code_type(to_type(a))); }}},
      {"block_rows", {1, [](V a, V) -> Value { return to_granularity(a).lines; }}},
      {"block_k", {1, [](V a, V) -> Value { return to_granularity(a).k; }}},
  };
  return kFunctions;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether the first `size` letters are a number such as "1e", whose exponent follows with a sign.
bool has_signed_exponent(std::string_view text, size_t size) {
  if (size < 2 || size + 1 >= text.size() || !is_digit(text[0]) || !is_digit(text[size + 1])) return false;
  return (text[size - 1] == 'e' || text[size - 1] == 'E') && (text[size] == '-' || text[size] == '+');
}

BadInput too_deep() { return BadInput{fmt::format("it nests deeper than the limit of {}", Expression::kDeepest)}; }

bool is_word_letter(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

}  // namespace

struct Expression::Parts {
  std::vector<Expression> landmarks;
  std::vector<std::string> quoted_words;
};

// Recursive descent. NOLINTBEGIN(misc-no-recursion)
class Expression::Parser {
 public:
  Parser(std::string_view text, const Resolver& resolve) : rest_(text), resolve_(resolve) { advance(); }

  Expression parse() {
    Expression whole = conditional();
    if (!token_.empty()) fail("its end");
    whole.parts_ = std::make_shared<const Parts>(std::move(parts_));
    return whole;
  }

 private:
  void advance() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    size_t size = std::ranges::find_if_not(rest_, is_word_letter) - rest_.begin();
    if (has_signed_exponent(rest_, size))
      size = std::min(rest_.find_first_not_of("0123456789", size + 1), rest_.size());
    if (size == 0 && !rest_.empty()) {
      const std::string_view two = rest_.substr(0, 2);
      size = two == "==" || two == "!=" || two == "<=" || two == ">=" || two == "&&" || two == "||" ? 2 : 1;
      if (rest_[0] == '\'' || rest_[0] == '"') size = rest_.find(rest_[0], 1) + 1;
      if (size == 0) throw BadInput("a quote is not closed");
    }
    token_ = rest_.substr(0, size);
    rest_.remove_prefix(size);
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void require(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail(const std::string& expected) const {
    throw BadInput(
        fmt::format("expected {}, but found {}", expected, token_.empty() ? "the end" : fmt::format("'{}'", token_)));
  }

  static Expression apply(Binary function, const Expression& a, const Expression& b) {
    return {[=](const Point& p) { return function(a.evaluate(p), b.evaluate(p)); }, {a, b}};
  }
  static Expression choose(const Expression& test, const Expression& a, const Expression& b) {
    return {[=](const Point& p) { return (test.holds(p) ? a : b).evaluate(p); }, {test, a, b}};
  }
  static Expression negate(const Expression& a) {
    return {[=](const Point& p) { return truth(!a.holds(p)); }, {a}};
  }

  Expression nested(Expression (Parser::*read)()) {
    if (++nesting_ > kDeepest) throw too_deep();
    Expression inner = (this->*read)();
    --nesting_;
    return inner;
  }

  void add_landmark(const Expression& landmark) {
    constexpr size_t kMostLandmarks = 32;
    if (parts_.landmarks.size() < kMostLandmarks) parts_.landmarks.push_back(landmark);
  }

  Expression conditional() {
    Expression test = disjunction();
    if (!accept("?")) return test;
    const Expression if_true = nested(&Parser::conditional);
    require(":");
    return choose(test, if_true, nested(&Parser::conditional));
  }

  // The first term that is `decisive` gives that. Where none is, the last term gives its own value.
  Expression chain(Expression (Parser::*read)(), std::string_view word, std::string_view sign, bool decisive) {
    std::vector<Expression> terms{(this->*read)()};
    while (accept(word) || accept(sign)) terms.push_back((this->*read)());
    if (terms.size() == 1) return terms.front();
    return {[terms, decisive](const Point& p) {
              for (const Expression& term : std::span(terms).first(terms.size() - 1)) {
                if (term.holds(p) == decisive) return truth(decisive);
              }
              return terms.back().evaluate(p);
            },
            terms};
  }

  Expression disjunction() { return chain(&Parser::conjunction, "or", "||", true); }
  Expression conjunction() { return chain(&Parser::negation, "and", "&&", false); }
  Expression negation() { return accept("not") || accept("!") ? negate(nested(&Parser::negation)) : comparison(); }

  Expression comparison() {
    Expression left = binary(1);
    if (const auto found = operators()[0].find(token_); found != operators()[0].end()) {
      advance();
      return apply(found->second, left, binary(1));
    }
    const bool inverted = accept("not");
    if (!inverted && token_ != "in") return left;
    require("in");
    const std::vector<Expression> members = list();
    std::vector<Expression> operands = members;
    operands.push_back(left);
    return {[=](const Point& p) {
              const Value value = left.evaluate(p);
              return truth(std::ranges::any_of(members, [&](const Expression& e) { return e.evaluate(p) == value; }) !=
                           inverted);
            },
            operands};
  }

  Expression binary(size_t level) {
    if (level == operators().size()) return primary();
    Expression left = binary(level + 1);
    for (auto found = operators()[level].find(token_); found != operators()[level].end();
         found = operators()[level].find(token_)) {
      advance();
      const Expression right = binary(level + 1);
      if (found->first == "%" && right.keys().any()) add_landmark(right);
      left = apply(found->second, left, right);
      if (left.keys().none()) add_landmark(left);
    }
    return left;
  }

  std::vector<Expression> list() {
    require("(");
    std::vector<Expression> members{nested(&Parser::conditional)};
    while (accept(",")) members.push_back(nested(&Parser::conditional));
    require(")");
    return members;
  }

  Expression is_defined() {
    require("(");
    const std::string name(token_);
    advance();
    require(")");
    try {
      resolve_(name);
      return constant(truth(true));
    } catch (const BadInput&) {
      return constant(truth(false));
    }
  }

  // A name, a number, or a block such as 1x128.
  Expression atom(const std::string& word) {
    Expression value = is_digit(word[0]) ? constant(parse_value(word)) : resolve_(word);
    if (value.keys().none()) add_landmark(value);
    for (const Expression& landmark : value.landmarks()) add_landmark(landmark);
    return value;
  }

  Expression primary() {
    if (accept("-")) return apply(operators()[1].at("-"), constant(int64_t{0}), nested(&Parser::primary));
    if (accept("(")) {
      Expression inner = nested(&Parser::conditional);
      require(")");
      return inner;
    }
    const std::string word(token_);
    if (word.empty() || (word[0] != '\'' && word[0] != '"' && !is_word_letter(word[0]))) fail("a value");
    advance();
    if (!is_word_letter(word[0])) return constant(parts_.quoted_words.emplace_back(word.substr(1, word.size() - 2)));
    if (is_digit(word[0]) || token_ != "(") return atom(word);
    if (word == "defined") return is_defined();
    const auto function = functions().find(word);
    if (function == functions().end()) throw BadInput(fmt::format("there is no function '{}'", word));
    std::vector<Expression> arguments = list();
    if (arguments.size() != function->second.arity)
      throw BadInput(fmt::format("{} takes {} argument(s)", word, function->second.arity));
    arguments.push_back(constant(int64_t{0}));
    return apply(function->second.apply, arguments[0], arguments[1]);
  }

  std::string_view rest_;
  std::string_view token_;
  const Resolver& resolve_;
  int64_t nesting_ = 0;
  Parts parts_;
};
// NOLINTEND(misc-no-recursion)

Expression::Expression(Function function, const std::vector<Expression>& operands)
    : function_(std::make_shared<const Function>(std::move(function))) {
  for (const Expression& operand : operands) {
    keys_ |= operand.keys_;
    depth_ = std::max(depth_, operand.depth_ + 1);
    operations_ += operand.operations_;
  }
  if (depth_ > kDeepest) throw too_deep();
  if (operations_ > kMostOperations) {
    throw BadInput(
        fmt::format("with the definitions that it uses, it has more than the limit of {} operations", kMostOperations));
  }
}

std::span<const Expression> Expression::landmarks() const {
  return parts_ ? std::span(parts_->landmarks) : std::span<const Expression>();
}

std::span<const std::string> Expression::quoted_words() const {
  return parts_ ? std::span(parts_->quoted_words) : std::span<const std::string>();
}

Expression Expression::parse(std::string_view text, const Resolver& resolve) { return Parser(text, resolve).parse(); }

Expression Expression::constant(Value value) {
  return {[value = std::move(value)](const Point&) { return value; }, {}};
}

Expression Expression::key(size_t index) {
  Expression key([index](const Point& point) { return point[index]; }, {});
  key.keys_.set(index);
  return key;
}

std::string quote(const Value& value) {
  return std::holds_alternative<std::string>(value) ? "'" + as_word(value) + "'" : to_string(value);
}

}  // namespace tilefuzz
