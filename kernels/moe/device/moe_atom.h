// One 16-bit matrix instruction, 16 deep, for each maker. Both operands lie in shared memory as lines along K.
#pragma once

using i8 = signed char;

#if IS_AMD
#include "amd.h"

// CDNA3 ISA, 7.1.4.
struct Atom {
  static constexpr int kLanes = 64;
  static constexpr int kN = 16;
  using Sums = Vector<float, 4>;

  static DEVICE Sums multiply(const A_TYPE* a, const A_TYPE* b, int pitch, int lane, Sums c) {
    using Fragment = Vector<WORD_TYPE, 4>;
    const int offset = lane % 16 * pitch + lane / 16 * 4;
    return BUILTIN(load_fragment<Fragment>(a + offset), load_fragment<Fragment>(b + offset), c, 0, 0, 0);
  }
  static DEVICE int row(int lane, int sum) { return lane / 16 * 4 + sum; }
  static DEVICE int col(int lane, int /*sum*/) { return lane % 16; }
};

DEVICE float exp_2(float x) { return __builtin_amdgcn_exp2f(x); }
DEVICE float nearest(float x) { return __builtin_rintf(x); }
DEVICE unsigned bits_of(float x) { return __builtin_bit_cast(unsigned, x); }
#else
#include "nvidia.h"

// PTX ISA, "Matrix Fragments for mma.m16n8k16".
struct Atom {
  static constexpr int kLanes = 32;
  static constexpr int kN = 8;
  using Sums = Registers<float, 4>;

  static DEVICE Sums multiply(const A_TYPE* a, const A_TYPE* b, int pitch, int lane, Sums c) {
    const auto pair = [&](const A_TYPE* first, int line, int k) {
      return *reinterpret_cast<const unsigned*>(first + (line + lane / 4) * pitch + k + lane % 4 * 2);
    };
    asm volatile(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c.at[0]), "+f"(c.at[1]), "+f"(c.at[2]), "+f"(c.at[3])
                 : "r"(pair(a, 0, 0)), "r"(pair(a, 8, 0)), "r"(pair(a, 0, 8)), "r"(pair(a, 8, 8)), "r"(pair(b, 0, 0)),
                   "r"(pair(b, 0, 8)));
    return c;
  }
  static DEVICE int row(int lane, int sum) { return lane / 4 + sum / 2 * 8; }
  static DEVICE int col(int lane, int sum) { return lane % 4 * 2 + sum % 2; }
};

DEVICE float exp_2(float x) { return exp2f(x); }
DEVICE float nearest(float x) { return rintf(x); }
DEVICE unsigned bits_of(float x) { return __float_as_uint(x); }
#endif

namespace moe {

template <class T>
DEVICE T at(const void* array, long long index) {
  return static_cast<const T*>(array)[index];
}

template <class T>
DEVICE T smaller(T x, T y) {
  return x < y ? x : y;
}
DEVICE float larger(float x, float y) { return x < y ? y : x; }
DEVICE float size_of(float x) { return x < 0 ? -x : x; }

}  // namespace moe
