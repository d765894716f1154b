// Reading the operands of a matrix instruction.
#pragma once

#include "emulator/amdgpu/fp8.h"
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {

template <Type kType>
using SumOf = std::conditional_t<format_of(kType).is_integer(), u32, float>;

template <class Sum>
void add_product(Sum& sum, Sum a, Sum b) {
  if constexpr (kIsFloat<Sum>) {
    sum = std::fma(a, b, sum);
  } else {
    sum += a * b;
  }
}

// Item `item` of an operand, in the first kCount lanes. Integers are taken as signed.
template <Type kType, int kCount = kLanes>
void read_item(const Wave& wave, const Operand& operand, int item, Lanes<SumOf<kType>>& out) {
  constexpr int kBits = format_of(kType).bits;
  const Lanes<u32>& bits = wave.v[operand.index + item * kBits / 32];
  const int shift = item * kBits % 32;
  if constexpr (kBits == 8 && kType != Type::i8) {
    const std::array<float, 256>& values = values_of_codes<kType>();
    for (int i = 0; i < kCount; ++i) out[i] = values[bits[i] >> shift & 0xff];
  } else {
    for (int i = 0; i < kCount; ++i) {
      const u32 code = bits[i] >> shift;
      if constexpr (format_of(kType).is_integer()) out[i] = static_cast<i32>(code << (32 - kBits)) >> (32 - kBits);
      if constexpr (kType == Type::f16) out[i] = from_bits<f16>(code);
      if constexpr (kType == Type::bf16) out[i] = from_bf16(code);
      if constexpr (kType == Type::tf32) out[i] = from_bits<float>(code & ~0x1fffU);
      if constexpr (kType == Type::f32) out[i] = from_bits<float>(code);
    }
  }
}

}  // namespace tilefuzz::emu
