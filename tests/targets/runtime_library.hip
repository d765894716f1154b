// A library target whose host code uses CUDA's or HIP's runtime as any program would, and misuses it as `trouble` says.
#include <tilefuzz/target.hpp>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

__global__ void gemm(char unused, const float* a, const float* b, int n, int k, float* d) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[blockIdx.x * k + i] * b[i * n + threadIdx.x];
  d[blockIdx.x * n + threadIdx.x] = sum;
}

void declare(tilefuzz::Declare& t) {
  t.archs({"gfx942", "sm_80+"});
  t.choice("a_type", {"f32"});
  t.choice("trouble", {"none", "short_buffer", "use_after_free", "long_copy"});
  for (const char* axis : {"m", "n", "k"}) t.range(axis, 1, 40);
}

void run(tilefuzz::Run& r) {
  const int m = r.integer("m"), n = r.integer("n"), k = r.integer("k");
  float* sums = nullptr;
  GPU(Malloc)(&sums, 4 * m * n - 4 * r.holds("trouble == short_buffer"));
  if (r.holds("trouble == use_after_free")) GPU(Free)(sums);
  gemm<<<m, n>>>(0, static_cast<float*>(r.data("a")), static_cast<float*>(r.data("b")), n, k, sums);
  GPU(Memcpy)(r.data("d"), sums, 4 * m * n + r.holds("trouble == long_copy"), GPU(MemcpyDeviceToDevice));
  GPU(Free)(sums);
#ifndef __HIP__
  if (m == 40 && n == 40 && k == 40) cudaGraphDestroy(nullptr);
  if (m == 40 && n == 40 && k == 39 && cudaGraphDestroy(nullptr) != cudaSuccess) abort();
#endif
}

TILEFUZZ_TARGET(declare, run)
