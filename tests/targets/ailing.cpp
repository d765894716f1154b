// A GEMM on the host, with the bugs that the variable BUGS names. It is quick enough for tests of whole campaigns.
#include <tilefuzz/target.hpp>

#include <cstdlib>

namespace {

void declare(tilefuzz::Declare& t) {
  t.archs({"cpu"});
  t.choice("a_type", {"f32"});
  t.choice("a_layout", {"row", "col"});
  t.choice("fast", {0, 1});
  t.choice("FUSED", {0, 1});
  for (const char* axis : {"m", "n", "k"}) t.range(axis, 1, 40);
}

void run(tilefuzz::Run& r) {
  const char* variable = std::getenv("BUGS");
  const std::string bugs = variable != nullptr ? variable : "";
  const auto has = [&](const char* bug, const char* where) {
    return bugs.find(bug) != std::string::npos && r.holds(where);
  };
  if (has("abort", "FUSED")) std::abort();
  const tilefuzz::Tensor a = r.tensor("a");
  const tilefuzz::Tensor b = r.tensor("b");
  const int64_t terms = has("short", "fast") ? a.cols - 1 : a.cols;
  const float sign = has("sign", "a_layout == col") ? -1 : 1;
  auto* d = static_cast<float*>(r.data("d"));
  for (int64_t i = 0; i < a.rows * b.cols; ++i) {
    float sum = 0;
    for (int64_t k = 0; k < terms; ++k) {
      sum += static_cast<float*>(a.data)[i / b.cols * a.row_stride + k * a.col_stride] *
             static_cast<float*>(b.data)[k * b.cols + i % b.cols];
    }
    d[i] = sign * sum;
  }
}

}  // namespace

TILEFUZZ_TARGET(declare, run)
