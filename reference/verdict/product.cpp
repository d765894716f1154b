#include "reference/verdict/product.h"

#include <Eigen/Core>

#include "base/vectorised.h"
#include "reference/verdict/eigen_product.h"

namespace tilefuzz {
namespace {

template <class Real>
using Column = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

template <class Real>
void multiply_into(Real* result, const Problem& problem, std::span<const Segment> segments, const Real* a,
                   const Real* b) {
  const int64_t n = problem.n;
  const int64_t k = problem.k;
  if (n == 0) return;
  auto* add = add_product<Real>;
#ifdef TILEFUZZ_AVX512_PRODUCT
  if constexpr (std::is_same_v<Real, float>) add = has_avx512() ? add_product_with_avx512 : add;
#endif
  for (const Segment& s : segments) {
    if (s.rows == 0 || s.first_k == s.end_k) continue;
    add(result + s.first_row * n, a + s.first_a_line * k + s.first_k, b + s.b_matrix * n * k + s.first_k, s.rows, n,
        s.end_k - s.first_k, k);
  }
}

// They are put in `scaled`, unless the factor's own will do.
template <class Real>
const Real* scaled_values(const Factor& factor, Column<Real>& scaled) {
  if constexpr (std::is_same_v<Real, float>) {
    if (factor.scales.size() == 1 && factor.scales.front() == 1) return factor.values.data();
  }
  scaled.resize(std::ssize(factor.values));
  factor.for_each_block([to = scaled.data(), from = factor.values.data()](int64_t first, int64_t end, double scale) {
    vectorised([=] {
      for (int64_t i = first; i < end; ++i) to[i] = static_cast<Real>(from[i] * scale);
    });
  });
  return scaled.data();
}

}  // namespace

std::vector<double> multiply(const Problem& problem, std::span<const Segment> segments, std::span<const double> a,
                             std::span<const double> b) {
  std::vector<double> result(problem.sum_rows() * problem.n);
  multiply_into(result.data(), problem, segments, a.data(), b.data());
  return result;
}

std::vector<double> multiply_errors(const Problem& problem, std::span<const Segment> segments, const Sizes& a,
                                    const Sizes& b) {
  if (a.errors.empty() && b.errors.empty()) return {};
  std::vector<double> result(problem.sum_rows() * problem.n);
  if (!a.errors.empty()) multiply_into(result.data(), problem, segments, a.errors.data(), b.sizes.data());
  if (!b.errors.empty()) multiply_into(result.data(), problem, segments, a.sizes.data(), b.errors.data());
  return result;
}

template <class Real>
std::vector<double> product_in(const Problem& problem, const Operands& x) {
  std::vector<Real> result(problem.outputs());
  Column<Real> a;
  Column<Real> b;
  multiply_into(result.data(), problem, x.segments, scaled_values(x.a, a), scaled_values(x.b, b));
  if constexpr (std::is_same_v<Real, double>) {
    return result;
  } else {
    return {result.begin(), result.end()};
  }
}
template std::vector<double> product_in<float>(const Problem&, const Operands&);
template std::vector<double> product_in<double>(const Problem&, const Operands&);

}  // namespace tilefuzz
