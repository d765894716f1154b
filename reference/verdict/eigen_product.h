// Internal to reference/.
#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace tilefuzz {

// Adds a (m x k) times the transpose of b (n x k) to d. All are row-major. It is static, since files that are compiled
// for different processors include it.
template <class Real>
static void add_product(Real* d, const Real* a, const Real* b, int64_t m, int64_t n, int64_t k) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(d, m, n).noalias() +=
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, n, k).transpose();
}

void add_product_with_avx512(float* d, const float* a, const float* b, int64_t m, int64_t n, int64_t k);

}  // namespace tilefuzz
