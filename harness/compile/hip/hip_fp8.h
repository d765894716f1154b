// Stands in for ROCm's header, where a kernel's include paths have none: the four types, to and from float.
#pragma once

#include <hip/hip_runtime.h>

using __hip_fp8_storage_t = unsigned char;

// kLargest is the code of the largest finite number. The `fnuz` formats have no -0, and their NaN takes its code.
template <int kMantissa, int kBias, int kLargest, bool kIsFnuz>
struct __tilefuzz_fp8 {
  __hip_fp8_storage_t __x;

  __tilefuzz_fp8() = default;
  // To the nearest, and the largest for all beyond it.
  __device__ __tilefuzz_fp8(float value) {
    constexpr int kLeastExponent = 1 - kBias;
    const float size = min(__builtin_fabsf(value), magnitude_of(kLargest));
    const int exponent = max(static_cast<int>(__builtin_bit_cast(unsigned, size) >> 23) - 127, kLeastExponent);
    const int steps = static_cast<int>(__builtin_rintf(__builtin_ldexpf(size, kMantissa - exponent)));
    const int code = ((exponent - kLeastExponent) << kMantissa) + steps;
    const bool is_negative = __builtin_signbit(value) && (code != 0 || !kIsFnuz);
    __x = value != value ? (kIsFnuz ? 0x80 : 0x7f) : code | is_negative << 7;
  }
  __device__ operator float() const {
    const int code = __x & 0x7f;
    const bool is_infinite = kLargest == 0x7b && code == 0x7c;
    if (kIsFnuz ? __x == 0x80 : code > kLargest && !is_infinite) return __builtin_nanf("");
    const float size = is_infinite ? __builtin_inff() : magnitude_of(code);
    return __x >> 7 ? -size : size;
  }

 private:
  __device__ static float magnitude_of(int code) {
    const int field = code >> kMantissa;
    const int steps = code - (max(field - 1, 0) << kMantissa);
    return __builtin_ldexpf(steps, max(field, 1) - kBias - kMantissa);
  }
};

using __hip_fp8_e4m3 = __tilefuzz_fp8<3, 7, 0x7e, false>;
using __hip_fp8_e5m2 = __tilefuzz_fp8<2, 15, 0x7b, false>;
using __hip_fp8_e4m3_fnuz = __tilefuzz_fp8<3, 8, 0x7f, true>;
using __hip_fp8_e5m2_fnuz = __tilefuzz_fp8<2, 16, 0x7f, true>;
