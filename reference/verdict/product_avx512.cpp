// Eigen picks its vectors as it is compiled. This file is compiled for AVX-512, and with Eigen's namespace renamed, so
// that the linker mixes none of it with the other copy.
#ifdef TILEFUZZ_AVX512_PRODUCT
#include "reference/verdict/eigen_product.h"

namespace tilefuzz {

void add_product_with_avx512(float* d, const float* a, const float* b, int64_t m, int64_t n, int64_t k, int64_t ld) {
  add_product(d, a, b, m, n, k, ld);
}

}  // namespace tilefuzz
#endif
