#include "reference/verdict/product.h"

#include <Eigen/Core>

#include "base/vectorised.h"
#include "reference/verdict/eigen_product.h"

namespace tilefuzz {
namespace {

template <class Real>
using Column = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

template <class Real>
void multiply_into(Real* result, const Problem& problem, const Real* a, const Real* b) {
  const int64_t n = problem.n;
  const int64_t k = problem.k;
  if (problem.outputs() == 0 || k == 0) return;
  auto* add = add_product<Real>;
#ifdef TILEFUZZ_AVX512_PRODUCT
  if constexpr (std::is_same_v<Real, float>) add = has_avx512() ? add_product_with_avx512 : add;
#endif
  for (const Segment& s : segments_of(problem))
    add(result + s.first_row * n, a + s.first_row * k, b + s.b_matrix * n * k, s.rows, n, k);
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

std::vector<double> multiply(const Problem& problem, std::span<const double> a, std::span<const double> b) {
  std::vector<double> result(problem.outputs());
  multiply_into(result.data(), problem, a.data(), b.data());
  return result;
}

template <class Real>
std::vector<double> product_in(const Problem& problem, const Operands& x) {
  std::vector<Real> result(problem.outputs());
  Column<Real> a;
  Column<Real> b;
  multiply_into(result.data(), problem, scaled_values(x.a, a), scaled_values(x.b, b));
  if constexpr (std::is_same_v<Real, double>) {
    return result;
  } else {
    return {result.begin(), result.end()};
  }
}
template std::vector<double> product_in<float>(const Problem&, const Operands&);
template std::vector<double> product_in<double>(const Problem&, const Operands&);

}  // namespace tilefuzz
