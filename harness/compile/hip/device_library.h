// For host code that has HIP's headers and no ROCm: what those headers expect of its compiler and device libraries.
#pragma once

#include <__clang_hip_runtime_wrapper.h>

// HIP's headers before 6.4 read this, and clang 22 dropped it.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#ifdef __GFX9__
#define __AMDGCN_WAVEFRONT_SIZE 64
#else
#define __AMDGCN_WAVEFRONT_SIZE 32
#endif
#endif

#define TILEFUZZ_BY_AXIS(function, expression)                                              \
  extern "C" __attribute__((device, always_inline)) inline size_t function(unsigned axis) { \
    return axis == 0 ? expression(x) : axis == 1 ? expression(y) : expression(z);           \
  }
#define TILEFUZZ_LOCAL_ID(axis) __builtin_amdgcn_workitem_id_##axis()
#define TILEFUZZ_GROUP_ID(axis) __builtin_amdgcn_workgroup_id_##axis()
#define TILEFUZZ_LOCAL_SIZE(axis) __builtin_amdgcn_workgroup_size_##axis()
#define TILEFUZZ_GROUPS(axis) (__builtin_amdgcn_grid_size_##axis() / TILEFUZZ_LOCAL_SIZE(axis))
TILEFUZZ_BY_AXIS(__ockl_get_local_id, TILEFUZZ_LOCAL_ID)
TILEFUZZ_BY_AXIS(__ockl_get_group_id, TILEFUZZ_GROUP_ID)
TILEFUZZ_BY_AXIS(__ockl_get_local_size, TILEFUZZ_LOCAL_SIZE)
TILEFUZZ_BY_AXIS(__ockl_get_num_groups, TILEFUZZ_GROUPS)

extern "C" __attribute__((device, always_inline)) inline unsigned __ockl_mul_hi_u32(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}
// printf prints nothing, and the message of a failed assert neither.
#define TILEFUZZ_PRINTS_NOTHING(name, ...) \
  extern "C" __attribute__((device, always_inline, used)) inline __UINT64_TYPE__ name(__VA_ARGS__) { return 0; }
using __tilefuzz_u64 = __UINT64_TYPE__;
TILEFUZZ_PRINTS_NOTHING(__ockl_printf_begin, __tilefuzz_u64)
TILEFUZZ_PRINTS_NOTHING(__ockl_printf_append_string_n, __tilefuzz_u64, const char*, __tilefuzz_u64, unsigned)
TILEFUZZ_PRINTS_NOTHING(__ockl_printf_append_args, __tilefuzz_u64, unsigned, __tilefuzz_u64, __tilefuzz_u64,
                        __tilefuzz_u64, __tilefuzz_u64, __tilefuzz_u64, __tilefuzz_u64, __tilefuzz_u64, unsigned)

// What quantisers and activations call. Each is good to a few units in the last place of f32, or for tanh, of 1.
#define TILEFUZZ_MATH(name, expression) \
  extern "C" __attribute__((device, always_inline)) inline float __ocml_##name##_f32(float x) { return expression; }
TILEFUZZ_MATH(rint, __builtin_rintf(x))
TILEFUZZ_MATH(round, __builtin_roundf(x))
TILEFUZZ_MATH(floor, __builtin_floorf(x))
TILEFUZZ_MATH(ceil, __builtin_ceilf(x))
TILEFUZZ_MATH(sqrt, __builtin_sqrtf(x))
TILEFUZZ_MATH(exp, __builtin_expf(x))
TILEFUZZ_MATH(exp2, __builtin_exp2f(x))
TILEFUZZ_MATH(log, __builtin_logf(x))
TILEFUZZ_MATH(log2, __builtin_log2f(x))
TILEFUZZ_MATH(tanh, 1 - 2 / (1 + __builtin_expf(2 * x)))

extern "C" __attribute__((device, always_inline)) inline bool __ockl_wfany_i32(int holds) {
  return __builtin_amdgcn_ballot_w64(holds != 0) != 0;
}
extern "C" __attribute__((device, always_inline)) inline unsigned __ockl_lane_u32() {
  return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}
