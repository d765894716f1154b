#include "reference/verdict/expectation.h"

#include "base/vectorised.h"
#include "reference/verdict/fused_expectation.h"
#include "reference/verdict/product.h"
#include "reference/verdict/prover.h"

namespace tilefuzz {
namespace {

// For each output, the size of its terms, and of those that vanish if an operand is flushed, where any can be.
std::pair<std::vector<double>, std::vector<double>> sum_sizes(const Problem& problem, const Operands& x,
                                                              const Survey& a, const Survey& b) {
  const std::vector<double> a_sizes = scaled_sizes(x.a);
  const std::vector<double> b_sizes = scaled_sizes(x.b);
  return {multiply(problem, x.segments, a_sizes, b_sizes),
          multiply_errors(problem, x.segments, {a_sizes, a.flushable}, {b_sizes, b.flushable})};
}

// Whether f32 holds every scaled value, every product and every partial sum, so that it gives just what f64 would.
bool is_exact_in_f32(const Line& a, const Line& b, double size) {
  const double a_step = a.step * a.scale_step;
  const double b_step = b.step * b.scale_step;
  return std::min(a_step, b_step) >= 0x1p-40 && std::max(a_step, b_step) <= 0x1p40 && size < 0x1p24 * a_step * b_step;
}

std::vector<Expected> expect_each(const Problem& problem, const AffineForm& form, const Operands& x,
                                  const Numerics& numerics, std::span<const double> values) {
  const Survey a = survey(x.a, numerics, std::abs(form.inner), Detail::each_line);
  const Survey b = survey(x.b, numerics, std::abs(form.inner), Detail::each_line);
  Prover prover(problem, form, problem.d.type, x, numerics, a, b);
  const auto [sizes, flushable] = sum_sizes(problem, x, a, b);
  std::vector<Expected> expected;
  expected.reserve(values.size());
  for (const Segment& segment : x.segments) {
    for (int64_t row = segment.first_row; row < segment.first_row + segment.rows; ++row) {
      for (int64_t n = 0; n < problem.n; ++n) {
        const size_t i = expected.size();
        const Sums sums{.value = values[i], .size = sizes[i], .flushable = flushable.empty() ? 0 : flushable[i]};
        expected.push_back(prover.expect(a.lines[row], b.lines[segment.b_matrix * problem.n + n], sums, row, n));
      }
    }
  }
  return expected;
}

}  // namespace

std::vector<Expected> expect(const Problem& problem, const Operands& x, const Numerics& numerics) {
  if (!problem.is_plain()) return expect_fused(problem, x, numerics);
  return expect_each(problem, AffineForm(epilogue_of(problem), problem, x), x, numerics,
                     product_in<double>(problem, x));
}

Expectation expect_briefly(const Problem& problem, const Operands& x, const Numerics& numerics) {
  if (!problem.is_plain()) return expect_fused(problem, x, numerics);
  const Epilogue epilogue = epilogue_of(problem);
  const AffineForm form(epilogue, problem, x);
  const Survey a = survey(x.a, numerics, std::abs(form.inner), Detail::worst_line);
  const Survey b = survey(x.b, numerics, std::abs(form.inner), Detail::worst_line);
  const Line row = worst_of(a.lines);
  const Line column = worst_of(b.lines);
  const double size = std::min(row.total_size * column.largest_size, row.largest_size * column.total_size);
  const auto product = is_exact_in_f32(row, column, size) ? product_in<float> : product_in<double>;
  const Prover prover(problem, form, problem.d.type, x, numerics, a, b);
  if (prover.proves_all(row, column, size)) {
    std::vector<double> outputs = apply_epilogue(epilogue, problem, x, product(problem, x));
    if (vectorised([&] { return prover.keeps(outputs); })) return outputs;
  }
  return expect_each(problem, form, x, numerics, product(problem, x));
}

}  // namespace tilefuzz
