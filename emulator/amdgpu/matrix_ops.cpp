// Dense single-block MFMA: D = C + A B, with A of M x K and B of K x M (CDNA3 ISA, 7.1.4).
// With G = 64 / M lanes to a row, and runs of R = K / G:
//   A[i][k] is item k % R of lane i + M * (k / R), and B[k][j] likewise with j;
//   D[i][j] is item i % 4 + 4 * (i / (4 * G)) of lane j + M * (i / 4 % G).
// MFMA ignores EXEC. Sums are taken in f32, in the order of k: hardware may differ in the last bits of an inexact one.
#include <fmt/format.h>

#include "emulator/amdgpu/fp8.h"
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

template <Type kType>
using SumOf = std::conditional_t<format_of(kType).is_integer(), u32, float>;

// Item `item` of an operand, in every lane.
template <Type kType>
void read_item(const Wave& wave, const Operand& operand, int item, Lanes<SumOf<kType>>& out) {
  constexpr int kBits = format_of(kType).bits;
  const Lanes<u32>& bits = wave.v[operand.index + item * kBits / 32];
  const int shift = item * kBits % 32;
  if constexpr (kBits == 8 && kType != Type::i8) {
    const std::array<float, 256>& values = values_of_codes<kType>();
    for (int i = 0; i < kLanes; ++i) out[i] = values[bits[i] >> shift & 0xff];
  } else {
    for (int i = 0; i < kLanes; ++i) {
      const u32 code = bits[i] >> shift;
      if constexpr (kType == Type::i8) out[i] = static_cast<i32>(code << 24) >> 24;
      if constexpr (kType == Type::f16) out[i] = from_bits<f16>(code);
      if constexpr (kType == Type::bf16) out[i] = from_bf16(code);
      if constexpr (kType == Type::tf32) out[i] = from_bits<float>(code & ~0x1fffU);
      if constexpr (kType == Type::f32) out[i] = from_bits<float>(code);
    }
  }
}

template <int kM, int kK, Type kA, Type kB>
void mfma(Wave& wave, const Instruction& in) {
  using Sum = SumOf<kA>;
  constexpr int kGroups = kLanes / kM;
  constexpr int kRun = kK / kGroups;
  std::array<Lanes<Sum>, kRun> a;
  std::array<Lanes<Sum>, kRun> b;
  for (int item = 0; item < kRun; ++item) {
    read_item<kA>(wave, in.operands[1], item, a[item]);
    read_item<kB>(wave, in.operands[2], item, b[item]);
  }

  const Operand& c = in.operands[3];
  std::array<Lanes<Sum>, kM / kGroups> d;
  for (int item = 0; item < kM / kGroups; ++item) {
    Lanes<Sum> sums;
    if (c.kind == Operand::Kind::vector) {
      sums = std::bit_cast<Lanes<Sum>>(wave.v[c.index + item]);
    } else {
      sums.fill(wave.scalar<Sum>(c));
    }
    for (int k = 0; k < kK; ++k) {
      const Sum* b_row = &b[k % kRun][k / kRun * kM];
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const int row = item / 4 * 4 * kGroups + 4 * group + item % 4;
        const Sum a_value = a[k % kRun][k / kRun * kM + row];
#pragma unroll
        for (int j = 0; j < kM; ++j) {
          Sum& sum = sums[group * kM + j];
          if constexpr (kIsFloat<Sum>) {
            sum = std::fma(a_value, b_row[j], sum);
          } else {
            sum += a_value * b_row[j];
          }
        }
      }
    }
    d[item] = sums;
  }
  std::memcpy(&wave.v[in.operands[0].index], d.data(), sizeof(d));
}

// kK is that of the 16 x 16 shape; the 32 x 32 one has half of it.
template <int kK, Type kA, Type kB = kA>
void add_shapes(OpcodeTable& table, const std::string& types) {
  const char* sum = format_of(kA).is_integer() ? "i32" : "f32";
  table.add(fmt::format("v_mfma_{}_16x16x{}_{}", sum, kK, types), {mfma<16, kK, kA, kB>});
  table.add(fmt::format("v_mfma_{}_32x32x{}_{}", sum, kK / 2, types), {mfma<32, kK / 2, kA, kB>});
}

template <Arch kArch>
void add_8_bit_shapes(OpcodeTable& table) {
  add_shapes<32, fp8_of(kArch), fp8_of(kArch)>(table, "fp8_fp8");
  add_shapes<32, fp8_of(kArch), bf8_of(kArch)>(table, "fp8_bf8");
  add_shapes<32, bf8_of(kArch), fp8_of(kArch)>(table, "bf8_fp8");
  add_shapes<32, bf8_of(kArch), bf8_of(kArch)>(table, "bf8_bf8");
}

}  // namespace

void add_matrix_ops(OpcodeTable& table) {
  add_shapes<4, Type::f32>(table, "f32");
  add_shapes<16, Type::f16>(table, "f16");
  add_shapes<16, Type::bf16>(table, "bf16");
  add_shapes<32, Type::i8>(table, "i8");
  if (table.arch() == Arch::gfx942) {
    add_shapes<8, Type::tf32>(table, "xf32");
    add_8_bit_shapes<Arch::gfx942>(table);
  } else {
    add_shapes<32, Type::f16>(table, "f16");
    add_shapes<32, Type::bf16>(table, "bf16");
    add_shapes<64, Type::i8>(table, "i8");
    add_8_bit_shapes<Arch::gfx950>(table);
  }
}

}  // namespace tilefuzz::emu
