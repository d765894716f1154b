// Stands in for ROCm's header, where a kernel's include paths have none.
#pragma once

#include <hip/hip_runtime.h>

using __half = _Float16;
using half = _Float16;
__device__ inline float __half2float(half value) { return value; }
__device__ inline half __float2half(float value) { return value; }
