// Internal to reference/.
#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace tilefuzz {

// Adds a (m x k) times the transpose of b (n x k) to d. All are row-major, and the rows of a and b are `ld` apart. It
// is static, since files that are compiled for different processors include it.
template <class Real>
static void add_product(Real* d, const Real* a, const Real* b, int64_t m, int64_t n, int64_t k, int64_t ld) {
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Operand = Eigen::Map<const Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;
  const Eigen::OuterStride<> stride(ld);
  Eigen::Map<Matrix>(d, m, n).noalias() += Operand(a, m, k, stride) * Operand(b, n, k, stride).transpose();
}

void add_product_with_avx512(float* d, const float* a, const float* b, int64_t m, int64_t n, int64_t k, int64_t ld);

}  // namespace tilefuzz
