#include "harness/run/trial.h"

#include <cstring>
#include <limits>

namespace tilefuzz {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The first that the output's expectation rules out is taken.
std::array<double, 3> prefill_choices(const Format& format, Trial::Prefill which) {
  if (which == Trial::Prefill::second) return {-2, 3, -3};
  if (which == Trial::Prefill::third) return {4, -4, 6};
  const double large = round_to(format, format.max * 0.75);
  return {format.has_nan() ? kNan : -large, -large, large};
}

}  // namespace

const Operands& Trial::operands() {
  if (!operands_) operands_ = make_operands(problem(), case_.inputs);
  return *operands_;
}

void Trial::derive_expectation() {
  if (expected_ || right_bytes_) return;
  Expectation expectation = expect_briefly(problem(), operands(), numerics_);
  if (const auto* values = std::get_if<std::vector<double>>(&expectation)) {
    right_bytes_ = pack_output(layout_of(kD, problem()), *values);
  } else {
    expected_ = std::get<std::vector<Expected>>(std::move(expectation));
  }
}

const std::vector<Expected>& Trial::expected() {
  derive_expectation();
  if (expected_) return *expected_;
  // The right bytes pass a kernel that divides, and others may too.
  if (!right_bytes_ || numerics_.divisions(problem()) > 0)
    return expected_.emplace(expect(problem(), operands(), numerics_));
  const std::vector<double> values = unpack_output(layout_of(kD, problem()), *right_bytes_);
  std::vector<Expected>& each = expected_.emplace(values.size());
  std::ranges::transform(values, each.begin(), Expected::exactly);
  return each;
}

std::optional<int64_t> Trial::count_if_exactly_right(const Outputs& outputs) const {
  if (!right_bytes_ || std::memcmp(outputs[kD].data(), right_bytes_->data(), right_bytes_->size()) != 0)
    return std::nullopt;
  return problem().outputs();
}

std::vector<double> Trial::prefill(Prefill which) {
  const std::vector<Expected>& all = expected();
  std::vector<double> values;
  values.reserve(all.size());
  for (const Role output : outputs_of(problem())) {
    const std::array choices = prefill_choices(format_of(layout_of(output, problem()).type), which);
    for (const Expected& e : std::span(all).subspan(values.size(), layout_of(output, problem()).shape.size())) {
      if (e.is_untouched) {
        values.push_back(e.value);
        continue;
      }
      const auto* choice = std::ranges::find_if_not(choices, [&](double value) { return e.admits(value); });
      values.push_back(choice == choices.end() ? choices.front() : *choice);
    }
  }
  return values;
}

// `first` is the output's place in a flat list.
std::vector<std::byte> Trial::initial_bytes(Role output, int64_t first) {
  const Problem& p = problem();
  const TensorLayout& layout = job_.tensors[output].layout;
  const bool holds_c = job_.tensors[kC].layout.stored_in == output;
  if (holds_c && p.beta != 0) return pack_output(layout, operands()[kC]);
  if (numerics_.needs_zeroed_output) return pack_uniform_output(layout, 0);
  // Where it is also a C that may be multiplied by zero, it must be finite, as the second prefill is.
  const Prefill which = holds_c && numerics_.reads_unused_c ? Prefill::second : Prefill::first;
  const bool is_nan_wrong_everywhere = right_bytes_ && format_of(layout.type).has_nan();
  if (which == Prefill::first && is_nan_wrong_everywhere) return pack_uniform_output(layout, kNan);
  const std::vector<double> values = prefill(which);
  return pack_output(layout, std::span(values).subspan(first, layout.shape.size()));
}

Job& Trial::job() {
  if (is_packed_) return job_;
  const Problem& p = problem();
  derive_expectation();
  if (!operands_) operands_ = make_operands(p, case_.inputs);
  // A C that must not be read is NaN.
  if (p.beta == 0 && !numerics_.reads_unused_c && format_of(p.c.type).has_nan())
    std::ranges::fill((*operands_)[kC], kNan);
  job_.tensors = pack_inputs(p, *operands_);
  int64_t first = 0;
  for (const Role output : outputs_of(p)) {
    job_.tensors[output].bytes = initial_bytes(output, first);
    first += job_.tensors[output].layout.shape.size();
  }
  is_packed_ = true;
  return job_;
}

void Trial::release_inputs() {
  if (!right_bytes_) return;
  operands_.reset();
  job_.tensors = {};
  is_packed_ = false;
}

void set_initial_outputs(Job& job, std::span<const double> values) {
  for (const Role role : kAllRoles) {
    PackedTensor& tensor = job.tensors[role];
    if (!info_of(role).is_written() || !tensor.layout.present) continue;
    tensor.bytes = pack_output(tensor.layout, values.first(tensor.layout.shape.size()));
    values = values.subspan(tensor.layout.shape.size());
  }
}

std::vector<double> unpack_outputs(const Problem& problem, const Outputs& outputs) {
  std::vector<double> all;
  for (const Role output : outputs_of(problem)) {
    const std::vector<double> values = unpack_output(layout_of(output, problem), outputs[output]);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

}  // namespace tilefuzz
