// Stands in for ROCm's header, where a kernel's include paths have none.
#pragma once

#include <hip/hip_runtime.h>

using __hip_bfloat16 = __bf16;
struct alignas(4) __hip_bfloat162 {
  __hip_bfloat16 x, y;
};
__device__ inline float __bfloat162float(__hip_bfloat16 value) { return value; }
__device__ inline __hip_bfloat16 __float2bfloat16(float value) { return static_cast<__hip_bfloat16>(value); }
__device__ inline float2 __bfloat1622float2(__hip_bfloat162 pair) { return {pair.x, pair.y}; }
__device__ inline __hip_bfloat162 __float22bfloat162_rn(float2 pair) {
  return {__float2bfloat16(pair.x), __float2bfloat16(pair.y)};
}
