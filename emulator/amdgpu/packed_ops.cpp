// VOP3P: two results in one instruction, and mixed precision (CDNA3 ISA, 12.10).
#include "emulator/amdgpu/floats.h"

namespace tilefuzz::emu {
namespace {

bool bit(int bits, int index) { return (bits >> index & 1) != 0; }

// The low or the high half of a source: 16 bits of a register, or one register of a pair.
template <class T>
Lanes<T> read_half(const Wave& wave, const Operand& operand, bool high, bool negate) {
  Lanes<u32> bits;
  const int index = operand.index + static_cast<int>(sizeof(T) == 4 && high);
  if (operand.kind == Operand::Kind::vector) {
    bits = wave.v[index];
  } else if (operand.kind == Operand::Kind::scalar) {
    bits.fill(wave.s[index]);
  } else if constexpr (sizeof(T) == 4) {
    bits.fill(high ? static_cast<u32>(operand.kind == Operand::Kind::integer ? operand.bits >> 32 : 0)
                   : wave.scalar<u32>(operand));
  } else {
    bits.fill(operand.kind == Operand::Kind::real && kIsFloat<T> ? to_bits(wave.scalar<f16>(operand))
                                                                 : wave.scalar<u32>(operand));
  }
  const int shift = sizeof(T) == 2 && high ? 16 : 0;
  const u32 flip = u32{negate} << (8 * sizeof(T) - 1);
  Lanes<T> out;
  for (int i = 0; i < kLanes; ++i) out[i] = from_bits<T>(bits[i] >> shift ^ flip);
  return out;
}

template <class Function>
auto map_halves(const Wave& wave, const Instruction& in, int selects, int negates) {
  using S = Signature<Function>;
  using T = S::Result;
  Lanes<T> result;
  [&]<size_t... kSlot>(std::index_sequence<kSlot...>) {
    [&](const auto&... source) {
      for (int i = 0; i < kLanes; ++i) result[i] = Function{}(source[i]...);
    }(read_half<T>(wave, in.operands[1 + kSlot], bit(selects, kSlot), bit(negates, kSlot))...);
  }(std::make_index_sequence<S::kArity>{});
  return result;
}

template <class T>
void write_halves(Wave& wave, const Instruction& in, const Lanes<T>& low, const Lanes<T>& high) {
  using Pair = std::conditional_t<sizeof(T) == 2, u32, u64>;
  write_each_lane(wave, in, [&](int i) -> Pair { return to_bits(low[i]) | Pair{to_bits(high[i])} << 8 * sizeof(T); });
}

template <class Function>
void packed(OpcodeTable& table, const std::string& name, Function /*function*/) {
  const Handler execute = [](Wave& wave, const Instruction& in) {
    write_halves(wave, in, map_halves<Function>(wave, in, in.op_sel, in.neg_lo),
                 map_halves<Function>(wave, in, in.op_sel_hi, in.neg_hi));
  };
  table.add(name, {execute, kOpSel | kPacked});
}

// Unlike the others, each half has one source, and op_sel alone chooses.
void move_pair(Wave& wave, const Instruction& in) {
  write_halves(wave, in, read_half<u32>(wave, in.operands[1], bit(in.op_sel, 0), false),
               read_half<u32>(wave, in.operands[2], bit(in.op_sel, 1), false));
}

// op_sel_hi says that a source is an f16, and op_sel then says which half.
Lanes<float> read_mixed(const Wave& wave, const Instruction& in, int slot) {
  const Operand& operand = in.operands[1 + slot];
  if (in.op_sel_hi < 0 || !bit(in.op_sel_hi, slot)) return read_source<float>(wave, in, slot);
  const Lanes<f16> halves = read_half<f16>(wave, operand, bit(in.op_sel, slot), false);
  Lanes<float> out;
  for (int i = 0; i < kLanes; ++i) {
    out[i] = operand.absolute ? std::abs(float{halves[i]}) : float{halves[i]};
    if (operand.negate) out[i] = -out[i];
  }
  return out;
}

// kShift is where an f16 result goes, or -1 for an f32.
template <int kShift>
void fused_mixed(Wave& wave, const Instruction& in) {
  const Lanes<float> a = read_mixed(wave, in, 0);
  const Lanes<float> b = read_mixed(wave, in, 1);
  const Lanes<float> c = read_mixed(wave, in, 2);
  Lanes<u32> result = wave.v[in.operands[0].index];
  for (int i = 0; i < kLanes; ++i) {
    float sum = std::fma(a[i], b[i], c[i]);
    if (in.has(kClamp)) sum = clamp_to_unit(sum);
    if constexpr (kShift < 0) {
      result[i] = to_bits(sum);
    } else {
      result[i] = (result[i] & ~(0xffffU << kShift)) | u32{to_bits(static_cast<f16>(sum))} << kShift;
    }
  }
  write_destination(wave, in, result);
}

// d = a.low * b.low + a.high * b.high + c, rounded once.
template <bool kIsBf16>
void dot_of_pairs(Wave& wave, const Instruction& in) {
  using Code = std::conditional_t<kIsBf16, u16, f16>;
  const auto read = [&](int slot, int selects, int negates) {
    const Operand& operand = in.operands[1 + slot];
    if (operand.kind == Operand::Kind::real) unsupported("an inline constant in a dot product");
    const Lanes<Code> codes = read_half<Code>(wave, operand, bit(selects, slot), bit(negates, slot));
    Lanes<double> values;
    for (int i = 0; i < kLanes; ++i) values[i] = kIsBf16 ? from_bf16(to_bits(codes[i])) : static_cast<float>(codes[i]);
    return values;
  };
  const std::array low{read(0, in.op_sel, in.neg_lo), read(1, in.op_sel, in.neg_lo)};
  const std::array high{read(0, in.op_sel_hi, in.neg_hi), read(1, in.op_sel_hi, in.neg_hi)};
  Lanes<float> result = read_source<float>(wave, in, 2);
  for (int i = 0; i < kLanes; ++i) {
    result[i] = static_cast<float>(low[0][i] * low[1][i] + high[0][i] * high[1][i] +
                                   (bit(in.neg_lo, 2) ? -result[i] : result[i]));
  }
  write_destination(wave, in, result);
}

}  // namespace

void add_packed_ops(OpcodeTable& t) {
  packed(t, "v_pk_add_f32", [](float a, float b) { return a + b; });
  packed(t, "v_pk_mul_f32", [](float a, float b) { return a * b; });
  packed(t, "v_pk_fma_f32", [](float a, float b, float c) { return std::fma(a, b, c); });
  t.add("v_pk_mov_b32", {move_pair, kOpSel});

  packed(t, "v_pk_add_f16", [](f16 a, f16 b) -> f16 { return a + b; });
  packed(t, "v_pk_mul_f16", [](f16 a, f16 b) -> f16 { return a * b; });
  packed(t, "v_pk_fma_f16", [](f16 a, f16 b, f16 c) { return fused_half(a, b, c); });
  packed(t, "v_pk_min_f16", [](f16 a, f16 b) { return static_cast<f16>(std::fmin(float{a}, float{b})); });
  packed(t, "v_pk_max_f16", [](f16 a, f16 b) { return static_cast<f16>(std::fmax(float{a}, float{b})); });

  for (const std::string type : {"i16", "u16"}) {
    packed(t, "v_pk_add_" + type, [](u16 a, u16 b) { return static_cast<u16>(a + b); });
    packed(t, "v_pk_sub_" + type, [](u16 a, u16 b) { return static_cast<u16>(a - b); });
    packed(t, "v_pk_mad_" + type, [](u16 a, u16 b, u16 c) { return static_cast<u16>(u32{a} * b + c); });
  }
  packed(t, "v_pk_mul_lo_u16", [](u16 a, u16 b) { return static_cast<u16>(u32{a} * b); });
  packed(t, "v_pk_lshlrev_b16", [](u16 a, u16 b) { return static_cast<u16>(b << (a & 15)); });
  packed(t, "v_pk_lshrrev_b16", [](u16 a, u16 b) { return static_cast<u16>(b >> (a & 15)); });
  packed(t, "v_pk_ashrrev_i16", [](i16 a, i16 b) { return static_cast<i16>(b >> (a & 15)); });
  packed(t, "v_pk_min_u16", [](u16 a, u16 b) { return std::min(a, b); });
  packed(t, "v_pk_max_u16", [](u16 a, u16 b) { return std::max(a, b); });
  packed(t, "v_pk_min_i16", [](i16 a, i16 b) { return std::min(a, b); });
  packed(t, "v_pk_max_i16", [](i16 a, i16 b) { return std::max(a, b); });

  t.add("v_dot2_f32_f16", {dot_of_pairs<false>, kOpSel | kPacked});
  t.add("v_dot2_f32_bf16", {dot_of_pairs<true>, kOpSel | kPacked});
  valu_op_sel(t, "v_dot2_bf16_bf16", [](u32 a, u32 b, u16 c) {
    const double sum = double{from_bf16(a)} * from_bf16(b) + double{from_bf16(a >> 16)} * from_bf16(b >> 16);
    return static_cast<u16>(to_bf16(static_cast<float>(sum + from_bf16(c))));
  });
  valu_accumulate(t, "v_pk_fmac_f16", [](u32 a, u32 b, u32 c) {
    const auto fused = [&](int shift) {
      return fused_half(from_bits<f16>(a >> shift), from_bits<f16>(b >> shift), from_bits<f16>(c >> shift));
    };
    return pack(fused(0), fused(16));
  });

  constexpr u16 kMixedModifiers = kOpSel | kPacked | kSignModifiers | kClamp;
  t.add("v_fma_mix_f32", {fused_mixed<-1>, kMixedModifiers});
  t.add("v_fma_mixlo_f16", {fused_mixed<0>, kMixedModifiers});
  t.add("v_fma_mixhi_f16", {fused_mixed<16>, kMixedModifiers});
}

}  // namespace tilefuzz::emu
