// Reading the operands of a matrix instruction.
#pragma once

#include "emulator/amdgpu/valu.h"
#include "emulator/floats.h"

namespace tilefuzz::emu {

template <Type kType>
using SumOf = std::conditional_t<format_of(kType).is_integer(), u32, float>;

// For each row of `sums`, and for each k in order: sums[row * kWidth + j] += a(row, k) * b(row, k)[j].
template <int kWidth, int kK, class Sum, class A, class B>
[[gnu::always_inline]] inline void add_products(Lanes<Sum>& sums, const A& a, const B& b) {
  using Row [[clang::ext_vector_type(kWidth)]] = Sum;
  constexpr int kHeld = 256 / sizeof(Row);  // Rows, in half of AVX2's registers.
  for (int first = 0; first < kLanes / kWidth; first += kHeld) {
    std::array<Row, kHeld> rows;
    std::memcpy(rows.data(), &sums[first * kWidth], sizeof(rows));
#pragma unroll 4
    for (int k = 0; k < kK; ++k) {
#pragma unroll
      for (int i = 0; i < kHeld; ++i) {
        const Row left = a(first + i, k);
        Row right;
        std::memcpy(&right, b(first + i, k), sizeof(right));
        if constexpr (kIsFloat<Sum>) {
          rows[i] = __builtin_elementwise_fma(left, right, rows[i]);
        } else {
          rows[i] += left * right;
        }
      }
    }
    std::memcpy(&sums[first * kWidth], rows.data(), sizeof(rows));
  }
}

// OCP's 8-bit floats, by way of the f16 that has the same mantissa. Unlike a look-up, this is vectorised.
template <Type kType>
float from_ocp_8_bits(u32 code) {
  constexpr bool kIsE4m3 = kType == Type::e4m3;
  const u32 magnitude = code & 0x7f;
  const float half = from_bits<f16>((code & 0x80) << 8 | magnitude << (kIsE4m3 ? 7 : 8));
  const bool is_nan = magnitude > (kIsE4m3 ? 0x7e : 0x7c);
  return is_nan ? std::numeric_limits<float>::quiet_NaN() : half * (kIsE4m3 ? 256.0F : 1.0F);
}

// Item `item` of an operand, in the first kCount lanes. Integers are taken as signed.
template <Type kType, int kCount = kLanes>
void read_item(const Wave& wave, const Operand& operand, int item, Lanes<SumOf<kType>>& out) {
  constexpr int kBits = format_of(kType).bits;
  const int shift = item * kBits % 32;
  std::array<u32, kCount> codes;  // A copy, which `out` cannot be thought to overlap.
  for (int i = 0; i < kCount; ++i) codes[i] = wave.v[operand.index + item * kBits / 32][i] >> shift;
  if constexpr (kType == Type::e4m3fnuz || kType == Type::e5m2fnuz) {
    const std::array<float, 256>& values = values_of_codes<kType>();
    for (int i = 0; i < kCount; ++i) out[i] = values[codes[i] & 0xff];
  } else {
    for (int i = 0; i < kCount; ++i) {
      const u32 code = codes[i];
      if constexpr (format_of(kType).is_integer()) out[i] = static_cast<i32>(code << (32 - kBits)) >> (32 - kBits);
      if constexpr (kType == Type::e4m3 || kType == Type::e5m2) out[i] = from_ocp_8_bits<kType>(code);
      if constexpr (kType == Type::f16) out[i] = from_bits<f16>(code);
      if constexpr (kType == Type::bf16) out[i] = from_bf16(code);
      if constexpr (kType == Type::tf32) out[i] = from_bits<float>(code & ~0x1fffU);
      if constexpr (kType == Type::f32) out[i] = from_bits<float>(code);
    }
  }
}

}  // namespace tilefuzz::emu
