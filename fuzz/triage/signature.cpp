#include "fuzz/triage/signature.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace tilefuzz {

std::string Signature::id() const {
  Conditions sorted = site.empty() ? conditions : Conditions{"site " + site.id};
  std::ranges::sort(sorted);
  return hash_of(fmt::format("{}|{}|{}|{}", kSignatureVersion, target, name_of(kind), fmt::join(sorted, "|")))
      .substr(0, kIdDigits);
}

std::string Signature::title(bool is_sharp) const {
  // A site names its bug. Which lines the compiler gives an access may turn on many keys, and those are left to
  // `tested`.
  constexpr size_t kMostBesideSite = 3;
  const bool has_conditions = !conditions.empty() && (site.empty() || conditions.size() <= kMostBesideSite);
  std::string where = !has_conditions ? "" : (is_sharp ? " where " : ", in some cases where ") + join_words(conditions);
  std::erase(where, '\'');
  return fmt::format("{} in {}{}{}", name_of(kind), target, site.empty() ? "" : " " + site.text, where);
}

std::string Signature::title(std::span<const Trigger> triggers) const {
  std::vector<std::string> forms;
  for (const Trigger& trigger : triggers) forms.push_back(join_words(telling_conditions(trigger.conditions)));
  std::string where = fmt::format("{}", fmt::join(forms, "; or where "));
  std::erase(where, '\'');
  return fmt::format("{} in {} where {}", name_of(kind), target, where);
}

Conditions telling_conditions(Conditions conditions) {
  const auto erase = [&](std::initializer_list<std::string_view> texts) {
    Conditions rest = conditions;
    std::erase_if(rest, [&](const std::string& each) { return std::ranges::count(texts, each) > 0; });
    return rest;
  };
  conditions = erase({"k > 0", "alpha != 0"});
  // A wrong index shows only where there is a second row or column to be mistaken for.
  Conditions rest = erase({"m > 1", "n > 1"});
  return rest.empty() ? conditions : rest;
}

}  // namespace tilefuzz
