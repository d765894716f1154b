// Stands in for ROCm's header, where a kernel's include paths have none: what GEMM kernels commonly use of it.
#pragma once

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))

using size_t = __SIZE_TYPE__;
using int8_t = __INT8_TYPE__;
using int16_t = __INT16_TYPE__;
using int32_t = __INT32_TYPE__;
using int64_t = __INT64_TYPE__;
using uint8_t = __UINT8_TYPE__;
using uint16_t = __UINT16_TYPE__;
using uint32_t = __UINT32_TYPE__;
using uint64_t = __UINT64_TYPE__;

#define TILEFUZZ_VECTORS(name, type)                                          \
  struct alignas(2 * sizeof(type)) name##2 { type x, y; };                    \
  struct alignas(4 * sizeof(type)) name##4 { type x, y, z, w; };              \
  __device__ inline name##2 make_##name##2(type x, type y) { return {x, y}; } \
  __device__ inline name##4 make_##name##4(type x, type y, type z, type w) { return {x, y, z, w}; }
TILEFUZZ_VECTORS(float, float)
TILEFUZZ_VECTORS(int, int)
TILEFUZZ_VECTORS(uint, unsigned)

struct dim3 {
  unsigned x, y, z;
};
#define TILEFUZZ_AXES(name) \
  (dim3{__builtin_amdgcn_##name##_x(), __builtin_amdgcn_##name##_y(), __builtin_amdgcn_##name##_z()})
#define threadIdx TILEFUZZ_AXES(workitem_id)
#define blockIdx TILEFUZZ_AXES(workgroup_id)
#define blockDim TILEFUZZ_AXES(workgroup_size)
#define gridDim                                                                                   \
  (dim3{__builtin_amdgcn_grid_size_x() / blockDim.x, __builtin_amdgcn_grid_size_y() / blockDim.y, \
        __builtin_amdgcn_grid_size_z() / blockDim.z})
#ifdef __GFX9__
constexpr int warpSize = 64;
#else
constexpr int warpSize = 32;
#endif

__device__ inline void __threadfence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <class T>
__device__ T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
__device__ T max(T a, T b) {
  return a < b ? b : a;
}
__device__ inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

#define TILEFUZZ_ATOMIC(name, builtin)                                        \
  template <class T>                                                          \
  __device__ T name(T* place, decltype(T()) value) {                          \
    return builtin(place, value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT); \
  }
TILEFUZZ_ATOMIC(atomicAdd, __hip_atomic_fetch_add)
TILEFUZZ_ATOMIC(atomicSub, __hip_atomic_fetch_sub)
TILEFUZZ_ATOMIC(atomicAnd, __hip_atomic_fetch_and)
TILEFUZZ_ATOMIC(atomicOr, __hip_atomic_fetch_or)
TILEFUZZ_ATOMIC(atomicXor, __hip_atomic_fetch_xor)
TILEFUZZ_ATOMIC(atomicMin, __hip_atomic_fetch_min)
TILEFUZZ_ATOMIC(atomicMax, __hip_atomic_fetch_max)
TILEFUZZ_ATOMIC(atomicExch, __hip_atomic_exchange)
template <class T>
__device__ T atomicCAS(T* place, decltype(T()) expected, decltype(T()) value) {
  __hip_atomic_compare_exchange_strong(place, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __HIP_MEMORY_SCOPE_AGENT);
  return expected;
}

// A failed assert traps. printf prints nothing, since that takes ROCm's library.
[[noreturn]] __device__ inline void __assert_fail(const char*, const char*, unsigned, const char*) { __builtin_trap(); }
template <class... Arguments>
__device__ int printf(const char*, Arguments...) {
  return 0;
}

__device__ inline int __lane_id() { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
template <class T>
__device__ T __shfl(T value, int lane, int width = warpSize) {
  const int source = (__lane_id() & -width) + (lane & (width - 1));
  return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(4 * source, __builtin_bit_cast(int, value)));
}
template <class T>
__device__ T __shfl_xor(T value, int mask, int width = warpSize) {
  return __shfl(value, __lane_id() ^ mask, width);
}
template <class T>
__device__ T __shfl_down(T value, unsigned by, int width = warpSize) {
  return __shfl(value, (__lane_id() & (width - 1)) + by < width ? __lane_id() + by : __lane_id(), width);
}
