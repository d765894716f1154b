// tilefuzz fuzz library_gemm.cpp --device emu:cpu: a library target, which is called with pointers to device memory.
// This one computes on the host. For a GPU library, declare its architectures, pass it r.stream(), and link it with
// a line such as the next.
// tilefuzz-flags: -lm
#include <tilefuzz/target.hpp>

void declare(tilefuzz::Declare& t) {
  t.archs({"cpu"});
  t.choice("a_type", {"f32"});
  t.choice("a_layout", {"row", "col"});
  t.range("a_pad", 0, 64);
  t.checked_rule("k <= 4096", "K is at most 4096");
  t.numerics("window", 24);
}

void run(tilefuzz::Run& r) {
  const tilefuzz::Tensor a = r.tensor("a");
  const tilefuzz::Tensor b = r.tensor("b");
  if (a.cols > 4096) r.refuse("K is too long");
  for (int64_t row = 0; row < a.rows; ++row) {
    for (int64_t col = 0; col < b.cols; ++col) {
      float sum = 0;
      for (int64_t k = 0; k < a.cols; ++k) {
        sum += static_cast<float*>(a.data)[row * a.row_stride + k * a.col_stride] *
               static_cast<float*>(b.data)[k * b.cols + col];
      }
      static_cast<float*>(r.data("d"))[row * b.cols + col] = sum;
    }
  }
}

TILEFUZZ_TARGET(declare, run)
