// A plain GEMM that misbehaves in one way for each value of `trouble`, when m is 3. It runs on AMD and on NVIDIA.
#include <tilefuzz/target.hpp>

#include <cstdlib>

namespace {

constexpr const char* kSource = R"(
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define TRAP __builtin_trap()
#define SPIN for (volatile long long i = 0; i < nanoseconds; i = i + 1) {}
#else
#define TRAP __trap()
#define NOW(t) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t))
#define SPIN long long start, now; NOW(start); do { NOW(now); } while (now - start < nanoseconds);
#endif
enum { none, wild_write, over_read, spin, trap, skip_output, write_input, write_padding, accumulate, race, bad_code,
       host_abort, first_come, unwritten_shared, unwritten_register, like_prefills };

extern "C" __global__ void gemm(float* a, const float* b, float* d, int m, int n, int k, int ldd, long long nanoseconds) {
  const int trouble = m == 3 ? TROUBLE : none;
  static_assert(TROUBLE != bad_code, "this config does not compile");
  __shared__ volatile float one;
  if (threadIdx.x == 64) one = 1;
  __shared__ volatile float zeros[128];
  if (threadIdx.x != 5) zeros[threadIdx.x] = 0;
  __shared__ int tickets;
  int ticket = 0;
  if (trouble == first_come) {
    tickets = 0;
    __syncthreads();
    if (threadIdx.x % 64 == 0) ticket = atomicAdd(&tickets, 1);
  }
  const int i = blockIdx.x * 128 + threadIdx.x;
  if (i >= m * n) return;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[j * n + i % n];
  float* out = &d[i / n * ldd + i % n];
  if (trouble == wild_write) d[1LL << 36] = 0;
  if (trouble == over_read) sum += 0 * static_cast<volatile float*>(a)[m * k + 3];
  if (trouble == spin && i == 0) { SPIN }
  if (trouble == trap) TRAP;
  if (trouble == skip_output && i == m * n - 1) return;
  if (trouble == write_input && i == 0) a[0] = 1234;
  if (trouble == write_padding && ldd > n) d[n] = 0;
  if (trouble == like_prefills) sum = *out != *out ? *out : -2;
  if (trouble == accumulate) sum += *out;
  if (trouble == race) sum *= one;
  if (trouble == unwritten_shared) sum += 0 * zeros[threadIdx.x];
#ifdef __HIP__
  if (trouble == unwritten_register && i == 7) asm volatile("v_add_f32 %0, %0, v99" : "+v"(sum) :: "v99");
#endif
  *out = sum + ticket;
}
)";

void declare(tilefuzz::Declare& t) {
  t.archs({"gfx942", "gfx950", "sm_80+"});
  t.choice("a_type", {"f32"});
  t.choice("trouble", {"none", "wild_write", "over_read", "spin", "trap", "skip_output", "write_input", "write_padding",
                       "accumulate", "race", "bad_code", "host_abort", "first_come", "unwritten_shared",
                       "unwritten_register", "like_prefills"});
  t.choice("unroll", {1, 2});
  t.choice("m", {1, 2, 3, 4, 5, 6, 7, 8});
  t.range("n", 1, 40);
  t.range("k", 1, 40);
  t.range("d_pad", 0, 4);
  t.alignment(4);
}

void build(tilefuzz::Build& b) {
  b.source("unruly.cu", kSource);
  b.define("TROUBLE", b.text("trouble"));
}

void run(tilefuzz::Run& r) {
  if (r.holds("trouble == host_abort and m == 3")) std::abort();
  const auto count = [&](const char* key) { return static_cast<int>(r.integer(key)); };
  // The spin ends by itself, after ten times a watchdog of one second: a GPU may be shared.
  const long long spin_nanoseconds = 10'000'000'000;
  r.launch("gemm", r.integer("ceil_div(m * n, 128)"), 128, 0, r.data("a"), r.data("b"), r.data("d"), count("m"),
           count("n"), count("k"), count("ldd"), spin_nanoseconds);
}

}  // namespace

TILEFUZZ_TARGET(declare, build, run)
