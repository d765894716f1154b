#include "harness/model/problem_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "reference/problem/activation.h"

namespace tilefuzz {
namespace {

constexpr int64_t kLargestExtent = int64_t{1} << 24;
constexpr int64_t kMostExperts = 512;
constexpr int64_t kLargestPad = int64_t{1} << 30;  // So that a leading dimension fits an int.

constexpr std::array<std::string_view, 2> kLayouts{"row", "col"};
constexpr std::array<std::string_view, 3> kCModes{"none", "separate", "in_place"};
constexpr std::array<std::string_view, 4> kBiases{"none", "row", "col", "expert"};
constexpr std::array<std::string_view, 2> kDScales{"none", "tensor"};
constexpr std::array<std::string_view, 4> kZeros{"none", "integer", "offset", "midpoint"};
constexpr std::array<std::string_view, 2> kScaleOrders{"in_order", "permuted"};
constexpr std::array<std::string_view, 3> kRoutings{"even", "skewed", "same"};
constexpr std::array<std::string_view, 3> kAbsences{"none", "zeros", "untouched"};
constexpr std::array<std::string_view, 2> kExpertInputs{"token", "slot"};
constexpr std::array<std::string_view, 2> kWeightings{"none", "f32"};
constexpr std::array<std::string_view, 2> kExpertOutputs{"apart", "summed"};
constexpr std::array<std::string_view, 3> kGroupings{"along_m", "along_k", "masked"};
constexpr std::array<std::string_view, 3> kGates{"none", "halves", "interleaved"};
constexpr std::array<std::string_view, 3> kScaleRules{"max", "power_up", "ocp"};
constexpr std::array<std::string_view, 4> kSpecialValues{"none", "nan", "infinity", "negative_zero"};
constexpr auto kActivations = [] {
  std::array<std::string_view, kFunctions.size()> names;
  std::ranges::transform(kFunctions, names.begin(), &FunctionInfo::name);
  return names;
}();

template <const auto& kNames, class Enum>
Value to_word(Enum value) {
  return std::string(kNames[static_cast<size_t>(value)]);
}

template <const auto& kNames, class Enum>
void from_word(Enum& field, const Value& value) {
  const std::string word = to_string(value);
  const auto* found = std::ranges::find(kNames, word);
  if (found == kNames.end())
    throw BadInput(fmt::format("'{}' is unknown. {}", word, suggest(word, {kNames.begin(), kNames.end()})));
  field = static_cast<Enum>(found - kNames.begin());
}

Value to_value(int64_t count) { return count; }
Value to_value(double factor) { return make_number(factor); }
Value to_value(Type type) { return std::string(format_of(type).name); }
Value to_value(std::optional<Type> type) { return type ? to_value(*type) : "none"; }
Value to_value(const Granularity& granularity) { return granularity.name(); }
Value to_value(Layout layout) { return to_word<kLayouts>(layout); }
Value to_value(CMode mode) { return to_word<kCModes>(mode); }
Value to_value(Bias bias) { return to_word<kBiases>(bias); }
Value to_value(bool d_scale) { return to_word<kDScales>(d_scale); }
Value to_value(const std::vector<int64_t>& groups) { return std::ssize(groups); }

void assign(int64_t& count, const Value& value, int64_t largest = kLargestExtent) {
  count = as_integer(value);
  if (count < 0 || count > largest) throw BadInput(fmt::format("{} is not between 0 and {}", count, largest));
}
void assign(double& factor, const Value& value) {
  factor = as_number(value);
  if (!is_exact_in(format_of(Type::f32), factor)) throw BadInput(fmt::format("{} is not exact in f32", factor));
}
void assign(Type& type, const Value& value) { type = to_type(value); }
void assign(std::optional<Type>& type, const Value& value) {
  type = to_string(value) == "none" ? std::nullopt : std::optional(to_type(value));
}
void assign(Granularity& granularity, const Value& value) { granularity = to_granularity(value); }
void assign(Layout& layout, const Value& value) { from_word<kLayouts>(layout, value); }
void assign(CMode& mode, const Value& value) { from_word<kCModes>(mode, value); }
void assign(Bias& bias, const Value& value) { from_word<kBiases>(bias, value); }
void assign(bool& d_scale, const Value& value) { from_word<kDScales>(d_scale, value); }
// The key is the number of groups. Their rows are refitted once m is known.
void assign(std::vector<int64_t>& groups, const Value& value) {
  int64_t count = 0;
  assign(count, value);
  groups.resize(count);
}

// The key for problem.*kPath..., such as problem.a.type.
template <auto... kPath>
constexpr ProblemKey key(std::string_view name, std::string_view values, std::string_view follows = {}) {
  return {name, values, follows, [](const Problem& p) { return to_value((p.*....*kPath)); },
          [](Problem& p, const Value& value) { assign((p.*....*kPath), value); }};
}

template <Storage Problem::* kOperand>
constexpr ProblemKey pad_key(std::string_view name, std::string_view values, std::string_view follows = {}) {
  ProblemKey pad = key<kOperand, &Storage::pad>(name, values, follows);
  pad.set = [](Problem& p, const Value& value) { assign((p.*kOperand).pad, value, kLargestPad); };
  return pad;
}

template <auto... kPath>
constexpr ProblemKey optional(std::string_view name, std::string_view usual, std::string_view needs = {}) {
  ProblemKey added = key<kPath...>(name, usual);
  added.is_optional = true;
  added.needs = needs;
  return added;
}

template <const auto& kNames, auto... kPath>
constexpr ProblemKey optional_word(std::string_view name, std::string_view needs = {}) {
  return {.name = name,
          .values = kNames[0],
          .get = [](const Problem& p) { return to_word<kNames>((p.*....*kPath)); },
          .set = [](Problem& p, const Value& value) { from_word<kNames>((p.*....*kPath), value); },
          .is_optional = true,
          .needs = needs};
}

template <int64_t kLeast, int64_t kMost, auto... kPath>
constexpr ProblemKey optional_count(std::string_view name, std::string_view needs) {
  ProblemKey count = optional<kPath...>(name, kLeast == 0 ? "0" : "1", needs);
  count.set = [](Problem& p, const Value& value) {
    if (as_integer(value) < kLeast || as_integer(value) > kMost)
      throw BadInput(fmt::format("{} is not between {} and {}", to_string(value), kLeast, kMost));
    (p.*....*kPath) = as_integer(value);
  };
  return count;
}

using P = Problem;
constexpr std::array kKeys{
    key<&P::a, &Storage::type>("a_type", "f16"),
    key<&P::b, &Storage::type>("b_type", "", "a_type"),
    key<&P::d, &Storage::type>("d_type", "", "a_type"),
    key<&P::c, &Storage::type>("c_type", "", "d_type"),
    key<&P::bias_type>("bias_type", "", "d_type"),
    key<&P::a_scale, &Scale::type>("a_scale_type", "f32"),
    key<&P::b_scale, &Scale::type>("b_scale_type", "", "a_scale_type"),
    key<&P::a_scale, &Scale::granularity>("a_scale", "none"),
    key<&P::b_scale, &Scale::granularity>("b_scale", "none"),
    optional_word<kZeros, &P::a_decoding, &Decoding::zero>("a_zero"),
    optional_word<kZeros, &P::b_decoding, &Decoding::zero>("b_zero"),
    optional<&P::a_decoding, &Decoding::super_scale, &Scale::granularity>("a_super_scale", "none"),
    optional<&P::b_decoding, &Decoding::super_scale, &Scale::granularity>("b_super_scale", "none"),
    optional<&P::a_decoding, &Decoding::super_scale, &Scale::type>("a_super_scale_type", "f32", "a_super_scale"),
    optional<&P::b_decoding, &Decoding::super_scale, &Scale::type>("b_super_scale_type", "f32", "b_super_scale"),
    optional_word<kScaleOrders, &P::b_decoding, &Decoding::is_permuted>("b_scale_order"),
    optional<&P::a_quantised, &Quantisation::type>("a_quantised", "none"),
    optional<&P::a_quantised, &Quantisation::block>("a_quantised_scale", "row", "a_quantised"),
    optional<&P::a_quantised, &Quantisation::max>("a_quantised_max", "0", "a_quantised"),
    optional_word<kActivations, &P::activation, &Activation::function>("activation"),
    optional_word<kGates, &P::activation, &Activation::gate>("gate"),
    optional<&P::activation, &Activation::clamp>("activation_clamp", "0"),
    optional<&P::activation, &Activation::up_shift>("up_shift", "0", "gate"),
    optional<&P::out_scale, &Scale::granularity>("out_scale", "none"),
    optional<&P::out_scale, &Scale::type>("out_scale_type", "f32", "out_scale"),
    optional_word<kScaleRules, &P::out_scale_rule>("out_scale_rule", "out_scale"),
    optional<&P::out_max>("out_max", "0", "out_scale"),
    optional_word<kSpecialValues, &P::special_values>("special_values"),
    optional_count<0, kMostExperts, &P::experts, &Experts::count>("experts", "top_k"),
    optional_count<1, kMostExperts, &P::experts, &Experts::top_k>("top_k", "experts"),
    optional_word<kRoutings, &P::experts, &Experts::routing>("routing", "experts"),
    optional_word<kAbsences, &P::experts, &Experts::absent>("absent_experts", "experts"),
    optional_word<kExpertInputs, &P::experts, &Experts::has_a_for_each_slot>("expert_inputs", "experts"),
    optional_word<kWeightings, &P::experts, &Experts::is_weighted>("expert_weights", "experts"),
    optional_word<kExpertOutputs, &P::experts, &Experts::is_summed>("expert_outputs", "experts"),
    key<&P::d_scale>("d_scale", "none"),
    key<&P::alpha>("alpha", "1"),
    key<&P::beta>("beta", "0"),
    key<&P::c_mode>("c", "none"),
    key<&P::bias>("bias", "none"),
    key<&P::a, &Storage::layout>("a_layout", "row"),
    key<&P::b, &Storage::layout>("b_layout", "row"),
    key<&P::d, &Storage::layout>("d_layout", "row"),
    key<&P::c, &Storage::layout>("c_layout", "", "d_layout"),
    key<&P::batch>("batch", "1"),
    key<&P::groups>("groups", "0"),
    optional_word<kGroupings, &P::grouping>("grouping"),
    optional_count<1, kLargestExtent, &P::group_unit>("group_unit", ""),
    key<&P::m>("m", "1..1048576"),
    key<&P::n>("n", "1..1048576"),
    key<&P::k>("k", "1..1048576"),
    pad_key<&P::a>("a_pad", "0"),
    pad_key<&P::b>("b_pad", "0"),
    pad_key<&P::d>("d_pad", "0"),
    pad_key<&P::c>("c_pad", "", "d_pad"),
    key<&P::a, &Storage::offset>("a_offset", "0"),
    key<&P::b, &Storage::offset>("b_offset", "0"),
    key<&P::d, &Storage::offset>("d_offset", "0"),
    key<&P::c, &Storage::offset>("c_offset", "0"),
};
static_assert(kKeys.size() <= kMostProblemKeys);

const Format* find_format(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &Format::name);
  return found == kFormats.end() ? nullptr : found;
}

}  // namespace

std::span<const ProblemKey> problem_keys() { return kKeys; }

const ProblemKey* find_problem_key(std::string_view name) {
  const auto* found = std::ranges::find(kKeys, name, &ProblemKey::name);
  return found == kKeys.end() ? nullptr : found;
}

Type to_type(const Value& value) {
  const auto* word = std::get_if<std::string>(&value);
  if (const Format* format = word != nullptr ? find_format(*word) : nullptr)
    return static_cast<Type>(format - kFormats.data());
  std::vector<std::string> names;
  names.reserve(kFormats.size());
  for (const Format& format : kFormats) names.emplace_back(format.name);
  throw BadInput(fmt::format("'{}' is not a type. {}", to_string(value), suggest(to_string(value), names)));
}

Granularity to_granularity(const Value& value) {
  const auto* word = std::get_if<std::string>(&value);
  if (const auto granularity = word != nullptr ? Granularity::parse(*word) : std::nullopt) return *granularity;
  throw BadInput(fmt::format(
      "'{}' is not a scale granularity. Use none, tensor, matrix, row, or a block such as 1x128.", to_string(value)));
}

bool is_problem_word(std::string_view word) {
  const auto among = [&](const auto& names) { return std::ranges::find(names, word) != names.end(); };
  return find_format(word) != nullptr || among(kLayouts) || among(kCModes) || among(kDScales) || among(kBiases) ||
         among(kZeros) || among(kScaleOrders) || among(kRoutings) || among(kAbsences) || among(kExpertInputs) ||
         among(kExpertOutputs) || among(kGroupings) || among(kGates) || among(kScaleRules) || among(kSpecialValues) ||
         among(kActivations) || word == "matrix";
}

}  // namespace tilefuzz
