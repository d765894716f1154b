// WMMA in waves of 32: D = C + A B, with A of 16 x K and B of K x 16 (RDNA3 ISA, 7.9; RDNA4 ISA, 7.12).
// Lane l holds row l % 16 of A, and column l % 16 of B and of D. With h = l / 16 its half of the wave:
//   RDNA3: item k of A and B is at k, in both halves; item i of D is row 2 i + h. Each half uses its own A and B.
//   RDNA4: the halves take turns along K, in runs of 8 bytes at most; item i of D is row 8 h + i.
// WMMA ignores EXEC. Sums are taken in f32, in the order of k.
#include "emulator/amdgpu/fragment.h"

namespace tilefuzz::emu {
namespace {

constexpr int kSide = 16;
constexpr int kItems = 8;
constexpr int kWave = 2 * kSide;

// A 16-bit D takes half of each register on RDNA3, as op_sel says, and is packed on RDNA4.
template <Type kD, bool kRdna3>
struct Accumulator {
  static constexpr bool kIsNarrow = format_of(kD).bits == 16;
  using Sum = SumOf<kD>;

  static int offset(int item) { return kIsNarrow && !kRdna3 ? item / 2 : item; }
  static int shift(const Instruction& in, int item) {
    return kIsNarrow ? 16 * (kRdna3 ? in.op_sel >> 2 & 1 : item % 2) : 0;
  }

  static Sum read(const Wave& wave, const Instruction& in, int item, int lane) {
    const Operand& c = in.operands[3];
    if (c.kind != Operand::Kind::vector) return wave.scalar<Sum>(c);
    const u32 bits = wave.v[c.index + offset(item)][lane] >> shift(in, item);
    if constexpr (kD == Type::f16) return from_bits<f16>(bits);
    if constexpr (kD == Type::bf16) return from_bf16(bits);
    return from_bits<Sum>(bits);
  }

  static void write(Wave& wave, const Instruction& in, int item, int lane, Sum sum) {
    u32& place = wave.v[in.operands[0].index + offset(item)][lane];
    u32 bits = to_bits(sum);
    if constexpr (kD == Type::f16) bits = to_bits(static_cast<f16>(sum));
    if constexpr (kD == Type::bf16) bits = to_bf16(sum);
    place = kIsNarrow ? (place & 0xffff0000 >> shift(in, item)) | bits << shift(in, item) : bits;
  }
};

// neg_lo says which integer operands are signed.
template <Type kType, size_t kCount>
void read_operand(const Wave& wave, const Instruction& in, int side, std::array<Lanes<SumOf<kType>>, kCount>& items) {
  for (size_t item = 0; item < kCount; ++item) {
    read_item<kType, kWave>(wave, in.operands[1 + side], static_cast<int>(item), items[item]);
    if constexpr (format_of(kType).is_integer()) {
      if ((in.neg_lo >> side & 1) != 0) continue;
      for (int i = 0; i < kWave; ++i) items[item][i] &= (1U << format_of(kType).bits) - 1;
    }
  }
}

template <Type kD, int kK, Type kA, Type kB, bool kRdna3>
void wmma(Wave& wave, const Instruction& in) {
  using D = Accumulator<kD, kRdna3>;
  using Sum = SumOf<kA>;
  constexpr int kRun = std::min(64 / format_of(kA).bits, kK / 2);
  std::array<Lanes<Sum>, kRdna3 ? kK : kK / 2> a;
  std::array<Lanes<Sum>, kRdna3 ? kK : kK / 2> b;
  read_operand<kA>(wave, in, 0, a);
  read_operand<kB>(wave, in, 1, b);

  std::array<std::array<Sum, kWave>, kItems> sums;
  for (int item = 0; item < kItems; ++item) {
    std::array<Sum, kWave> c;
    for (int lane = 0; lane < kWave; ++lane) c[lane] = D::read(wave, in, item, lane);
    std::array<Sum, kWave> sum = c;
    for (int k = 0; k < kK; ++k) {
      const int slot = kRdna3 ? k : k / (2 * kRun) * kRun + k % kRun;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int holder = kSide * (kRdna3 ? half : k / kRun % 2);
        const Sum a_value = a[slot][holder + (kRdna3 ? 2 * item + half : kItems * half + item)];
#pragma unroll
        for (int j = 0; j < kSide; ++j) add_product(sum[kSide * half + j], a_value, b[slot][holder + j]);
      }
    }
    if constexpr (!kIsFloat<Sum>) {
      for (int lane = 0; in.has(kClamp) && lane < kWave; ++lane) {
        sum[lane] = saturate<i32>(i64{static_cast<i32>(c[lane])} + static_cast<i32>(sum[lane] - c[lane]));
      }
    }
    sums[item] = sum;
  }
  for (int item = 0; item < kItems; ++item) {
    for (int lane = 0; lane < kWave; ++lane) D::write(wave, in, item, lane, sums[item][lane]);
  }
}

constexpr u16 kIntegerModifiers = kPacked | kClamp;

template <bool kRdna3>
void add_shared_shapes(OpcodeTable& t) {
  t.add("v_wmma_f32_16x16x16_f16", {wmma<Type::f32, 16, Type::f16, Type::f16, kRdna3>});
  t.add("v_wmma_f32_16x16x16_bf16", {wmma<Type::f32, 16, Type::bf16, Type::bf16, kRdna3>});
  t.add("v_wmma_f16_16x16x16_f16", {wmma<Type::f16, 16, Type::f16, Type::f16, kRdna3>, kOpSel});
  t.add("v_wmma_bf16_16x16x16_bf16", {wmma<Type::bf16, 16, Type::bf16, Type::bf16, kRdna3>, kOpSel});
  t.add("v_wmma_i32_16x16x16_iu8", {wmma<Type::i32, 16, Type::i8, Type::i8, kRdna3>, kIntegerModifiers});
  t.add("v_wmma_i32_16x16x16_iu4", {wmma<Type::i32, 16, Type::i4, Type::i4, kRdna3>, kIntegerModifiers});
}

}  // namespace

void add_wmma_ops(OpcodeTable& t) {
  if (t.arch() == Arch::gfx1100) {
    add_shared_shapes<true>(t);
    return;
  }
  add_shared_shapes<false>(t);
  t.add("v_wmma_i32_16x16x32_iu4", {wmma<Type::i32, 32, Type::i4, Type::i4, false>, kIntegerModifiers});
  t.add("v_wmma_f32_16x16x16_fp8_fp8", {wmma<Type::f32, 16, Type::e4m3, Type::e4m3, false>});
  t.add("v_wmma_f32_16x16x16_fp8_bf8", {wmma<Type::f32, 16, Type::e4m3, Type::e5m2, false>});
  t.add("v_wmma_f32_16x16x16_bf8_fp8", {wmma<Type::f32, 16, Type::e5m2, Type::e4m3, false>});
  t.add("v_wmma_f32_16x16x16_bf8_bf8", {wmma<Type::f32, 16, Type::e5m2, Type::e5m2, false>});
}

}  // namespace tilefuzz::emu
