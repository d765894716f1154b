#include "reference/product.h"

#include <Eigen/Core>

namespace tilefuzz {

std::vector<double> multiply(const Problem& problem, std::span<const double> a, std::span<const double> b) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const int64_t n = problem.n;
  const int64_t k = problem.k;
  std::vector<double> result(problem.outputs());
  if (result.empty() || k == 0) return result;
  for (const Segment& segment : segments_of(problem)) {
    const Eigen::Map<const Matrix> rows(a.data() + segment.first_row * k, segment.rows, k);
    const Eigen::Map<const Matrix> columns(b.data() + segment.b_matrix * n * k, n, k);
    Eigen::Map<Matrix>(result.data() + segment.first_row * n, segment.rows, n).noalias() += rows * columns.transpose();
  }
  return result;
}

}  // namespace tilefuzz
