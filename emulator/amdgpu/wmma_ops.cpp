// WMMA in waves of 32: D = C + A B, with A of 16 x K and B of K x 16 (RDNA3 ISA, 7.9; RDNA4 ISA, 7.12).
// Lane l holds row l % 16 of A, and column l % 16 of B and of D. Its half of the wave is l / 16.
// WMMA ignores EXEC. Sums are taken in f32, in the order of k.
#include "emulator/amdgpu/fragment.h"

namespace tilefuzz::emu {
namespace {

constexpr int kSide = 16;
constexpr int kItems = 8;
constexpr int kWave = 2 * kSide;

struct Layout {
  // With 1, each half of the wave holds all of K, and uses its own A and B. With 2, the halves take turns along K, in
  // runs of 8 bytes at most.
  int k_holders;
  // Item i of D is row half_stride * half + item_stride * i.
  int half_stride;
  int item_stride;
  // Of a 16-bit D, in a register. Where it is 1, op_sel says which half of the register.
  int narrow_items;
};
constexpr Layout k256Bit{.k_holders = 1, .half_stride = 1, .item_stride = 2, .narrow_items = 1};
constexpr Layout k128Bit{.k_holders = 2, .half_stride = 8, .item_stride = 1, .narrow_items = 2};

template <Type kD, Layout kLayout>
struct Accumulator {
  static constexpr bool kIsNarrow = format_of(kD).bits == 16;
  using Sum = SumOf<kD>;

  static int offset(int item) { return kIsNarrow ? item / kLayout.narrow_items : item; }
  static int shift(const Instruction& in, int item) {
    return kIsNarrow ? 16 * (kLayout.narrow_items == 1 ? in.op_sel >> 2 & 1 : item % 2) : 0;
  }

  // These move one item in every lane.
  static void read(const Wave& wave, const Instruction& in, int item, Sum* sums) {
    const Operand& c = in.operands[3];
    if (c.kind != Operand::Kind::vector) {
      std::fill_n(sums, kWave, wave.scalar<Sum>(c));
      return;
    }
    const Lanes<u32>& held = wave.v[c.index + offset(item)];
    std::transform(held.begin(), held.begin() + kWave, sums, [shift = shift(in, item)](u32 bits) -> Sum {
      if constexpr (kD == Type::f16) return from_bits<f16>(bits >> shift);
      if constexpr (kD == Type::bf16) return from_bf16(bits >> shift);
      return from_bits<Sum>(bits);
    });
  }

  static void write(Wave& wave, const Instruction& in, int item, const Sum* sums) {
    Lanes<u32>& held = wave.v[in.operands[0].index + offset(item)];
    const int up = shift(in, item);
    for (int lane = 0; lane < kWave; ++lane) {
      u32 bits = to_bits(sums[lane]);
      if constexpr (kD == Type::f16) bits = to_bits(static_cast<f16>(sums[lane]));
      if constexpr (kD == Type::bf16) bits = to_bf16(sums[lane]);
      held[lane] = kIsNarrow ? (held[lane] & 0xffff0000 >> up) | bits << up : bits;
    }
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

template <Type kD, int kK, Type kA, Type kB, Layout kLayout>
void wmma(Wave& wave, const Instruction& in) {
  using D = Accumulator<kD, kLayout>;
  using Sum = SumOf<kA>;
  constexpr int kHolders = kLayout.k_holders;
  constexpr int kRun = std::min(64 / format_of(kA).bits, kK / 2);
  std::array<Lanes<Sum>, kK / kHolders> a;
  std::array<Lanes<Sum>, kK / kHolders> b;
  read_operand<kA>(wave, in, 0, a);
  read_operand<kB>(wave, in, 1, b);

  // Two items at a time, which are four rows of D.
  std::array<Lanes<Sum>, kItems / 2> sums;
  const auto sums_of = [&](int item) { return &sums[item / 2][item % 2 * kWave]; };
  for (int item = 0; item < kItems; ++item) D::read(wave, in, item, sums_of(item));
  const auto slot = [](unsigned k) { return k / (kHolders * kRun) * kRun + k % kRun; };
  const auto holder = [](int half, unsigned k) { return kSide * (kHolders == 1 ? half : k / kRun % 2); };
  for (int pair = 0; pair < kItems / 2; ++pair) {
    const Lanes<Sum> c = sums[pair];
    add_products<kSide, kK>(
        sums[pair],
        [&](int row, unsigned k) {
          const int item = 2 * pair + row / 2;
          const int half = row % 2;
          return a[slot(k)][holder(half, k) + kLayout.half_stride * half + kLayout.item_stride * item];
        },
        [&](int row, unsigned k) { return &b[slot(k)][holder(row % 2, k)]; });
    if constexpr (!kIsFloat<Sum>) {
      for (int i = 0; in.has(kClamp) && i < kLanes; ++i) {
        sums[pair][i] = saturate<i32>(i64{static_cast<i32>(c[i])} + static_cast<i32>(sums[pair][i] - c[i]));
      }
    }
  }
  for (int item = 0; item < kItems; ++item) D::write(wave, in, item, sums_of(item));
}

constexpr u16 kIntegerModifiers = kPacked | kClamp;

template <Layout kLayout>
void add_shared_shapes(OpcodeTable& t) {
  t.add("v_wmma_f32_16x16x16_f16", {wmma<Type::f32, 16, Type::f16, Type::f16, kLayout>});
  t.add("v_wmma_f32_16x16x16_bf16", {wmma<Type::f32, 16, Type::bf16, Type::bf16, kLayout>});
  t.add("v_wmma_f16_16x16x16_f16", {wmma<Type::f16, 16, Type::f16, Type::f16, kLayout>, kOpSel});
  t.add("v_wmma_bf16_16x16x16_bf16", {wmma<Type::bf16, 16, Type::bf16, Type::bf16, kLayout>, kOpSel});
  t.add("v_wmma_i32_16x16x16_iu8", {wmma<Type::i32, 16, Type::i8, Type::i8, kLayout>, kIntegerModifiers});
  t.add("v_wmma_i32_16x16x16_iu4", {wmma<Type::i32, 16, Type::i4, Type::i4, kLayout>, kIntegerModifiers});
}

}  // namespace

void add_wmma_ops(OpcodeTable& t) {
  if (t.has(Feature::wmma_256b)) add_shared_shapes<k256Bit>(t);
  if (!t.has(Feature::wmma_128b)) return;
  add_shared_shapes<k128Bit>(t);
  t.add("v_wmma_i32_16x16x32_iu4", {wmma<Type::i32, 32, Type::i4, Type::i4, k128Bit>, kIntegerModifiers});
  if (t.gpu().fp8 != Fp8::ocp) return;
  t.add("v_wmma_f32_16x16x16_fp8_fp8", {wmma<Type::f32, 16, Type::e4m3, Type::e4m3, k128Bit>});
  t.add("v_wmma_f32_16x16x16_fp8_bf8", {wmma<Type::f32, 16, Type::e4m3, Type::e5m2, k128Bit>});
  t.add("v_wmma_f32_16x16x16_bf8_fp8", {wmma<Type::f32, 16, Type::e5m2, Type::e4m3, k128Bit>});
  t.add("v_wmma_f32_16x16x16_bf8_bf8", {wmma<Type::f32, 16, Type::e5m2, Type::e5m2, k128Bit>});
}

}  // namespace tilefuzz::emu
