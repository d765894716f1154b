// For host code that has HIP's headers and no ROCm: what those headers expect of its compiler and device libraries.
#pragma once

#include <__clang_hip_runtime_wrapper.h>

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
extern "C" __attribute__((device, always_inline)) inline unsigned __ockl_lane_u32() {
  return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
}
