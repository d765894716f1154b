#include "harness/space/optional_keys.h"

#include <algorithm>

#include "base/errors.h"
#include "harness/space/expression.h"

namespace tilefuzz {
namespace {

using Choice = Declaration::Pairs::value_type;

bool takes_all(const ProblemKey& key, const std::string& values) {
  try {
    const Domain domain = Domain::parse(values);
    Problem problem;
    for (const Value& value : domain.list()) key.set(problem, value);
    key.set(problem, domain.simplest());
    key.set(problem, domain.at(domain.size() - 1));
    return true;
  } catch (const BadInput&) {
    return false;
  }
}

bool declares(const Declaration& declaration, std::string_view name) {
  const auto choice = std::ranges::find(declaration.choices, name, &Choice::first);
  return choice != declaration.choices.end() && takes_all(*find_problem_key(name), choice->second);
}

bool offers_later_value(const Choice& choice) {
  const ProblemKey* key = find_problem_key(choice.first);
  if (key == nullptr || key->is_optional || !takes_all(*key, choice.second)) return false;
  const Domain domain = Domain::parse(choice.second);
  return std::ranges::any_of(domain.list(), [&](const Value& value) {
    Problem problem;
    key->set(problem, value);
    return !problem.is_plain() || is_code_type(problem.d.type) || is_code_type(problem.c.type) ||
           is_code_type(problem.bias_type);
  });
}

constexpr std::array<std::pair<const char*, const char*>, 24> kRules{{
    {"not (is_code(d_type) or is_code(c_type) or is_code(bias_type))",
     "D, C and the bias hold sums, and no mere codes"},
    {"a_scale_type not in ('nf4', 'iq4_nl') and b_scale_type not in ('nf4', 'iq4_nl')",
     "a scale is a number, and no entry of a table"},
    {"{a_zero} == 'none' or is_integer(a_type)", "zero points are for integer codes"},
    {"{b_zero} == 'none' or is_integer(b_type)", "zero points are for integer codes"},
    {"({a_zero} != 'offset' or a_scale != 'none') and ({b_zero} != 'offset' or b_scale != 'none')",
     "there is an offset beside each scale"},
    {"({a_zero} != 'offset' or a_scale_type != 'e8m0') and ({b_zero} != 'offset' or b_scale_type != 'e8m0')",
     "an offset has its scale's type, and e8m0 has no sign"},
    {"({a_zero} != 'offset' or {a_super_scale_type} != 'e8m0') and ({b_zero} != 'offset' or {b_super_scale_type} != "
     "'e8m0')",
     "a super-zero has its super-scale's type, and e8m0 has no sign"},
    {"({a_zero} != 'midpoint' or is_unsigned(a_type)) and ({b_zero} != 'midpoint' or is_unsigned(b_type))",
     "only unsigned codes have a zero at their midpoint"},
    {"({a_super_scale} == 'none' or a_scale != 'none') and ({b_super_scale} == 'none' or b_scale != 'none')",
     "a super-scale scales scales"},
    {"not (is_code({a_super_scale_type}) or is_code({b_super_scale_type}) or is_code({out_scale_type}))",
     "super-scales and an output's scales are floats"},
    {"{b_scale_order} == 'in_order' or (block_k(b_scale) > 0 and block_k({b_super_scale}) == 0)",
     "g_idx names blocks of B's scales along K"},
    {"{a_quantised} == 'none' or (a_type in ('f32', 'f16', 'bf16') and a_scale == 'none')",
     "an A that the kernel quantises is floats, with no scale"},
    {"{a_quantised} in ('none', 'i8', 'e4m3', 'e4m3fnuz', 'e2m1') and {a_quantised_scale} != 'none' and "
     "{a_quantised_max} >= 0",
     "a kernel quantises A to i8, e4m3, e4m3fnuz or e2m1, under a scale"},
    {"{a_quantised} == 'none' or {special_values} in ('none', 'negative_zero')",
     "a block that holds NaN or infinity has no scale"},
    {"{activation_clamp} >= 0 and ({up_shift} == 0 or {gate} != 'none')",
     "a clamp is positive, and a shift is for a gate's other half"},
    {"{gate} == 'none' or (n % 2 == 0 and c != 'in_place')", "a gate pairs the n sums, and leaves D half as wide as C"},
    {"{out_scale} == 'none' or (bits(d_type) <= 8 and {out_max} >= 0 and c != 'in_place' and {grouping} != 'masked' "
     "and {absent_experts} != 'untouched')",
     "a quantised output is codes of up to 8 bits, and is written whole"},
    {"{out_scale_type} != 'e8m0' or {out_scale} == 'none' or {out_scale_rule} != 'max'",
     "an e8m0 scale is a power of two, so it needs the rule power_up or ocp"},
    {"{top_k} <= max({experts}, 1)", "a token's experts are all different"},
    {"{experts} > 0 or ({routing} == 'even' and {absent_experts} == 'none' and {expert_inputs} == 'token' and "
     "{expert_weights} == 'none' and {expert_outputs} == 'apart')",
     "routing needs experts"},
    {"{experts} == 0 or (batch == 1 and groups == 0 and c == 'none' and bias != 'row')",
     "experts exclude a batch, groups, C, and a bias for each row"},
    {"groups > 0 or ({grouping} == 'along_m' and {group_unit} == 1)", "a grouping needs groups"},
    {"{grouping} != 'masked' or c != 'in_place'", "masked rows stay untouched, so they hold no C"},
    {"({grouping} == 'along_k' ? k : m) % {group_unit} == 0", "groups are whole units"},
}};

}  // namespace

OptionalKeys::OptionalKeys(const Declaration& declaration)
    : has_later_values_(std::ranges::any_of(declaration.choices, offers_later_value)) {
  for (const ProblemKey& key : problem_keys()) {
    if (!key.is_optional || (!key.needs.empty() && !declares(declaration, key.needs))) continue;
    if (key.needs == "experts" && !declares(declaration, "top_k")) continue;
    // Any target with experts meets every routing, unless it has another use for the name.
    const bool is_named = std::ranges::count(declaration.choices, key.name, &Choice::first) +
                              std::ranges::count(declaration.defines, key.name, &Choice::first) >
                          0;
    if (declares(declaration, key.name) || (key.name == "routing" && !is_named)) names_.push_back(key.name);
  }
}

bool OptionalKeys::is_problem_key(std::string_view name) const {
  const ProblemKey* key = find_problem_key(name);
  return key != nullptr && (!key->is_optional || std::ranges::count(names_, name) > 0);
}

std::string OptionalKeys::expand(std::string_view text) const {
  std::string expanded;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    const std::string_view name = text.substr(open + 1, close - open - 1);
    expanded += text.substr(0, open);
    expanded += is_problem_key(name) ? std::string(name) : quote(parse_value(find_problem_key(name)->values));
    text.remove_prefix(close + 1);
  }
  return expanded + std::string(text);
}

std::vector<Declaration::Rule> OptionalKeys::rules() const {
  std::vector<Declaration::Rule> rules;
  for (const auto& [expression, reason] : kRules) {
    const std::string_view text = expression;
    const auto is_read = [&](std::string_view name) {
      return text.find("{" + std::string(name) + "}") != std::string_view::npos;
    };
    const bool reads_none = text.find('{') == std::string_view::npos;
    if (reads_none ? has_later_values_ : std::ranges::any_of(names_, is_read))
      rules.push_back({.expression = expand(text), .reason = reason});
  }
  return rules;
}

}  // namespace tilefuzz
