#include "harness/space/slips.h"

#include <fmt/format.h>

#include "base/gpus.h"
#include "base/text.h"

namespace tilefuzz {
namespace {

// The rules, the definitions and the numerics.
std::vector<Expression> expressions_of(const Space& space) {
  std::vector<Expression> all;
  for (const Rule& rule : space.rules()) all.push_back(rule.expression);
  for (const auto* pairs : {&space.declaration().defines, &space.declaration().numerics}) {
    for (const auto& entry : *pairs) all.push_back(space.compile(entry.second));
  }
  return all;
}

void find_unread_keys(const Space& space, const std::set<std::string>& keys_read, std::vector<std::string>& slips) {
  KeySet in_expressions;
  for (const Expression& expression : expressions_of(space)) in_expressions |= expression.keys();
  std::vector<std::string> real;
  for (const ProblemKey& key : problem_keys()) real.emplace_back(key.name);
  for (size_t i = 0; i < space.keys().size(); ++i) {
    const Key& key = space.keys()[i];
    if (const ProblemKey* same = find_problem_key(key.name); same != nullptr && key.problem_key == nullptr) {
      const std::string need = same->needs.empty() ? "" : fmt::format(", and declared beside '{}'", same->needs);
      slips.push_back(
          fmt::format("'{}' is taken as a key of the config, which the reference ignores. As the problem's, it must be "
                      "given only values that docs/operations.md lists{}.",
                      key.name, need));
      continue;
    }
    if (key.problem_key != nullptr || in_expressions.test(i) || keys_read.contains(key.name)) continue;
    if (const std::optional<std::string> meant = nearest_word(key.name, real))
      slips.push_back(fmt::format("nothing read the key '{}', so its choices changed nothing. Did you mean '{}'?",
                                  key.name, *meant));
  }
}

void find_stray_words(const Space& space, std::vector<std::string>& slips) {
  std::vector<std::string> real{space.arch()};
  for (const Key& key : space.keys()) {
    for (const Value& value : key.domain.list()) real.push_back(to_string(value));
  }
  for (const auto& define : space.declaration().defines) {
    const Expression expression = space.compile(define.second);
    std::ranges::copy(expression.quoted_words(), std::back_inserter(real));
  }
  for (const Rule& rule : space.rules()) {
    for (const std::string& word : rule.expression.quoted_words()) {
      const bool is_elsewhere =
          is_problem_word(word) || Granularity::parse(word) || gpu_of(word).vendor != Vendor::none;
      const std::optional<std::string> meant = nearest_word(word, real);
      if (is_elsewhere || !meant || std::ranges::count(real, word) > 0) continue;
      slips.push_back(fmt::format("no key has the value '{}', which the rule '{}' names. Did you mean '{}'?", word,
                                  rule.text, *meant));
    }
  }
}

}  // namespace

std::vector<std::string> find_slips(const Space& space, const std::set<std::string>& keys_read) {
  std::vector<std::string> slips;
  find_unread_keys(space, keys_read, slips);
  find_stray_words(space, slips);
  return slips;
}

}  // namespace tilefuzz
