#include "harness/run/seeded_trial.h"

#include <cstring>

#include "base/random.h"
#include "reference/inputs/v2/operands.h"

namespace tilefuzz {
namespace {

using v2::u32;

// No right output has it. Where it is also a C that may be multiplied by zero, it must be finite.
std::optional<double> first_prefill(const Problem& p, const Numerics& numerics) {
  const Format& format = format_of(p.d.type);
  const bool holds_c = p.c_mode == CMode::in_place;
  if (holds_c && p.beta != 0) return std::nullopt;
  if (numerics.needs_zeroed_output) return 0;
  if (holds_c && numerics.reads_unused_c) return -2;
  return format.has_nan() ? NAN : -round_to(format, format.max * 0.75);
}

}  // namespace

SeededTrial::SeededTrial(const Case& c, const Numerics& numerics, std::shared_ptr<const Built> kernels)
    : problem_(&c.problem),
      numerics_(numerics),
      kernels_(std::move(kernels)),
      plan_(v2::make_plan(c.problem, c.inputs).value()),  // NOLINT(bugprone-unchecked-optional-access)
      table_(v2::table_of(c.problem)),
      prefill_(first_prefill(c.problem, numerics)) {
  // The last output has the largest offsets.
  Random random(c.inputs.seed, 21);
  for (u32& row : spots_.rows) row = static_cast<u32>(random.below(plan_.product.rows));
  for (u32& col : spots_.cols) col = static_cast<u32>(random.below(plan_.product.n));
  spots_.rows[0] = plan_.product.rows - 1;
  spots_.cols[0] = plan_.product.n - 1;
}

v2::Tensor SeededTrial::describe_tensor(Role role) const {
  const Problem& p = *problem_;
  if (role == kD && prefill_) return v2::describe_constant(p, role, *prefill_);
  // A C that must not be read is NaN.
  if (role == kC && p.beta == 0 && !numerics_.reads_unused_c && format_of(p.c.type).has_nan())
    return v2::describe_constant(p, role, NAN);
  return v2::describe_input(plan_, p, role);
}

seeded::Filter SeededTrial::filter() const {
  const Shape shape = layout_of(kD, *problem_).shape;
  const Format& format = format_of(problem_->d.type);
  const v2::Tensor d = describe_tensor(kD);
  return {.recipe = plan_.recipe,
          .product = plan_.product,
          .spots = spots_,
          .matrix_stride = shape.matrix_stride,
          .row_stride = shape.row_stride,
          .col_stride = shape.col_stride,
          .rows_in_matrix = static_cast<u32>(shape.rows),
          .bits = d.bits,
          .mantissa_bits = d.mantissa_bits,
          .lowest_exponent = format.min_exponent - d.mantissa_bits - plan_.unit_exponent,
          .nan_code = format.specials == Specials::fnuz ? 1U << (d.bits - 1) : ~0U,
          .first_code = static_cast<u32>(d.constant) & ~0U >> (32 - d.bits),
          .rounds = !numerics_.exact_sums || numerics_.divisions(*problem_) > 0 ? 1U : 0U};
}

void SeededTrial::describe(Job& job) const {
  job.check_kernels = kernels_;
  SeededJob& seeded = job.seeded.emplace(SeededJob{.filter = filter()});
  for (const Role role : kAllRoles) {
    PackedTensor& tensor = job.tensors[role];
    tensor.layout = layout_of(role, *problem_);
    if (!tensor.layout.present) continue;
    if (info_of(role).use == Use::index) {
      const std::span<const std::byte> bytes = std::as_bytes(std::span(table_));
      tensor.bytes.assign(bytes.begin(), bytes.end());
    } else {
      seeded.tensors[role] = describe_tensor(role);
    }
  }
}

int64_t SeededTrial::terms() const {
  const v2::Recipe& r = plan_.recipe;
  return std::min<int64_t>(2 * int64_t{r.slice_end}, r.k) - 2 * int64_t{r.slice_begin};
}

int64_t SeededTrial::first_k() const {
  const v2::Recipe& r = plan_.recipe;
  return r.slice_begin < r.k / 2 ? r.slice_begin : int64_t{r.k} - 1;
}

std::array<SeededTrial, 2> SeededTrial::halves() const {
  std::array both{*this, *this};
  both[0].plan_.recipe.slice_end = both[1].plan_.recipe.slice_begin =
      plan_.recipe.slice_begin + static_cast<u32>(pairs() / 2);
  return both;
}

SeededTrial SeededTrial::without_addends() const {
  SeededTrial other = *this;
  other.plan_.recipe.largest_c = other.plan_.recipe.largest_bias = 0;
  return other;
}

SeededTrial SeededTrial::without_terms() const {
  SeededTrial other = *this;
  other.plan_.recipe.slice_begin = other.plan_.recipe.slice_end = 0;
  return other;
}

SeededTrial SeededTrial::prefilled_with(double value) const {
  SeededTrial other = *this;
  other.prefill_ = value;
  return other;
}

void SeededTrial::watch(std::span<const WrongOutput> outputs) {
  const auto place = [&](size_t i) { return std::div(outputs[std::min(i, outputs.size() - 1)].index, problem_->n); };
  spots_.rows[0] = static_cast<u32>(place(0).quot);
  spots_.rows[1] = static_cast<u32>(place(outputs.size()).quot);
  for (size_t i = 0; i < seeded::kSpotCols; ++i) spots_.cols[i] = static_cast<u32>(place(i).rem);
}

void SeededTrial::add_samples(std::vector<Sample>& samples, u32 row, std::span<const u32> cols,
                              std::span<const u32> codes) const {
  const v2::Product& product = plan_.product;
  std::vector<Expected> expected;
  if (product.leaves_unused_rows != 0 && v2::source_of(plan_.recipe, product, table_.data(), row, 0).b_matrix < 0) {
    Expected untouched = Expected::exactly(prefill_.value_or(0));
    untouched.is_untouched = true;
    untouched.may_be_nan = std::isnan(untouched.value);
    expected.assign(cols.size(), untouched);
  } else {
    const v2::Excerpt excerpt = v2::make_excerpt(plan_, *problem_, table_, row, cols);
    expected = expect(excerpt.problem, excerpt.operands, numerics_);
  }
  for (size_t i = 0; i < cols.size(); ++i) {
    const int64_t index = row * problem_->n + cols[i];
    if (std::ranges::count(samples, index, &Sample::index) == 0)
      samples.push_back(
          {.index = index, .seen = decode(format_of(problem_->d.type), codes[i]), .expected = expected[i]});
  }
}

std::vector<SeededTrial::Sample> SeededTrial::watched_samples(const seeded::Report& report) const {
  // Each costs the host the whole of K.
  constexpr int64_t kLongK = 1 << 15;
  const size_t count = problem_->k * plan_.product.slots > kLongK ? 1 : seeded::kSpotCols;
  std::vector<Sample> samples;
  for (size_t i = 0; i < std::min<size_t>(count, seeded::kSpotRows); ++i)
    add_samples(samples, spots_.rows[i], std::span(spots_.cols).first(count), report.spots[i]);
  return samples;
}

std::vector<SeededTrial::Sample> SeededTrial::suspect_samples(const seeded::Report& report) const {
  std::vector<Sample> samples;
  const std::array rows{~report.first_row, report.last_row};
  for (size_t end = 0; end < rows.size(); ++end) {
    const seeded::Report::Row& found = report.ends[end];
    const std::array cols{~static_cast<u32>(found.first >> 32), static_cast<u32>(found.last >> 32)};
    // A stray write may have spoilt the report.
    if (found.wrong == 0 || rows[end] >= plan_.product.rows || std::ranges::max(cols) >= plan_.product.n) continue;
    add_samples(samples, static_cast<u32>(rows[end]), cols,
                std::array{static_cast<u32>(found.first), static_cast<u32>(found.last)});
  }
  return samples;
}

}  // namespace tilefuzz
