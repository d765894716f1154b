"""Host code whose configs share compiles. One is refused, one is wrong, and one alone uses local memory."""

import struct

SOURCE = """
#include <cstdint>
namespace config {
static_assert(UNROLL != 3, "three is too odd");
struct Call {
  const float *a, *b;
  float* d;
  int64_t m, n, k;
};
__global__ void gemm(Call c) {
  for (int64_t at = threadIdx.x; at < c.m * c.n; at += blockDim.x) {
    float sums[UNROLL == 2 ? 256 : 1] = {};
    for (int64_t k = UNROLL == 5 ? 1 : 0; k < c.k; ++k)
      sums[UNROLL == 2 ? k : 0] += c.a[at / c.n * c.k + k] * c.b[k * c.n + at % c.n];
    for (int64_t k = 1; UNROLL == 2 && k < c.k; ++k) sums[0] += sums[k];
    c.d[at] = sums[0];
  }
}
}
extern "C" int run_gemm(const void* call, const char**) {
  config::gemm<<<1, 32>>>(*static_cast<const config::Call*>(call));
  return 0;
}
"""


def declare(t):
    t.archs("sm_80")
    t.host_code()
    t.choice("a_type", ["f32"])
    t.choice("unroll", [1, 2, 3, 4, 5])
    for axis in "mnk":
        t.range(axis, 1, 8)
    t.compile_together(same=["a_type"], rename=["config", "run_gemm"])


def build(b):
    b.source("gemm.cu", SOURCE)
    b.define("UNROLL", b["unroll"])
    b.instruction("st.local" if b["unroll"] in (2, 4) else "st.global")
    b.refuse_errors("static assertion failed")


def run(r):
    r.call("run_gemm", struct.pack("6q", *(r.tensor(name).address for name in "abd"), r["m"], r["n"], r["k"]))
