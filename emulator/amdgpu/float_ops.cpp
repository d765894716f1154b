// The vector ALU's floating-point opcodes and conversions (CDNA3 ISA, 12.7, 12.8 and 12.11).
// They round to nearest and keep subnormals, as compilers set the mode. Approximate opcodes are computed closely.
#include "emulator/amdgpu/floats.h"
#include "emulator/floats.h"

namespace tilefuzz::emu {
namespace {

float median(float a, float b, float c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c)) return minimum(minimum(a, b), c);
  return maximum(minimum(a, b), minimum(maximum(a, b), c));
}

template <class T>
void add_arithmetic(OpcodeTable& t, const std::string& type) {
  valu(t, "v_add_" + type, [](T a, T b) -> T { return a + b; });
  valu(t, "v_sub_" + type, [](T a, T b) -> T { return a - b; });
  valu(t, "v_subrev_" + type, [](T a, T b) -> T { return b - a; });
  valu(t, "v_mul_" + type, [](T a, T b) -> T { return a * b; });
  valu(t, "v_min_" + type, [](T a, T b) { return static_cast<T>(minimum(a, b)); });
  valu(t, "v_max_" + type, [](T a, T b) { return static_cast<T>(maximum(a, b)); });
  valu_op_sel(t, "v_min3_" + type, [](T a, T b, T c) { return static_cast<T>(minimum(minimum(a, b), c)); });
  valu_op_sel(t, "v_max3_" + type, [](T a, T b, T c) { return static_cast<T>(maximum(maximum(a, b), c)); });
  valu_op_sel(t, "v_med3_" + type, [](T a, T b, T c) { return static_cast<T>(median(a, b, c)); });
  valu(t, "v_minmax_" + type, [](T a, T b, T c) { return static_cast<T>(maximum(minimum(a, b), c)); });
  valu(t, "v_maxmin_" + type, [](T a, T b, T c) { return static_cast<T>(minimum(maximum(a, b), c)); });
  valu(t, "v_trunc_" + type, [](T a) { return static_cast<T>(std::trunc(float{a})); });
  valu(t, "v_floor_" + type, [](T a) { return static_cast<T>(std::floor(float{a})); });
  valu(t, "v_ceil_" + type, [](T a) { return static_cast<T>(std::ceil(float{a})); });
  valu(t, "v_rndne_" + type, [](T a) { return static_cast<T>(std::rint(float{a})); });
  valu(t, "v_rcp_" + type, [](T a) { return static_cast<T>(1 / float{a}); });
  valu(t, "v_sqrt_" + type, [](T a) { return static_cast<T>(std::sqrt(float{a})); });
  valu(t, "v_rsq_" + type, [](T a) { return static_cast<T>(1 / std::sqrt(double{a})); });
  valu(t, "v_exp_" + type, [](T a) { return static_cast<T>(std::exp2(float{a})); });
  valu(t, "v_log_" + type, [](T a) { return static_cast<T>(std::log2(float{a})); });
}

void add_float_conversions(OpcodeTable& t) {
  valu(t, "v_cvt_f32_i32", [](i32 a) { return static_cast<float>(a); });
  valu(t, "v_cvt_f32_u32", [](u32 a) { return static_cast<float>(a); });
  valu(t, "v_cvt_i32_f32", [](float a) { return to_integer<i32>(a); });
  valu(t, "v_cvt_u32_f32", [](float a) { return to_integer<u32>(a); });
  valu(t, "v_cvt_f32_ubyte0", [](u32 a) { return static_cast<float>(a & 0xff); });
  valu(t, "v_cvt_f32_ubyte1", [](u32 a) { return static_cast<float>(a >> 8 & 0xff); });
  valu(t, "v_cvt_f32_ubyte2", [](u32 a) { return static_cast<float>(a >> 16 & 0xff); });
  valu(t, "v_cvt_f32_ubyte3", [](u32 a) { return static_cast<float>(a >> 24); });
  valu(t, "v_cvt_f32_f16", [](f16 a) { return float{a}; });
  valu(t, "v_cvt_f16_f32", [](float a) { return static_cast<f16>(a); });
  valu(t, "v_cvt_f16_i16", [](i16 a) { return static_cast<f16>(a); });
  valu(t, "v_cvt_f16_u16", [](u16 a) { return static_cast<f16>(a); });
  valu(t, "v_cvt_i16_f16", [](f16 a) { return to_integer<i16>(a); });
  valu(t, "v_cvt_u16_f16", [](f16 a) { return to_integer<u16>(a); });
  valu(t, "v_cvt_f32_bf16", [](u16 a) { return from_bf16(a); }, kSignModifiers);
  valu(t, "v_cvt_pk_u16_u32", [](u32 a, u32 b) { return saturate<u16>(a) | u32{saturate<u16>(b)} << 16; });
  valu(t, "v_cvt_pk_i16_i32",
       [](i32 a, i32 b) { return to_bits(saturate<i16>(a)) | u32{to_bits(saturate<i16>(b))} << 16; });
  valu(t, "v_cvt_pk_f16_f32", [](float a, float b) { return pack(static_cast<f16>(a), static_cast<f16>(b)); });
  valu(t, "v_cvt_pkrtz_f16_f32", [](float a, float b) { return pack(half_toward_zero(a), half_toward_zero(b)); });
  valu(t, "v_cvt_pk_bf16_f32", [](float a, float b) { return to_bf16(a) | to_bf16(b) << 16; });
  valu(t, "v_pack_b32_f16", [](f16 a, f16 b) { return pack(a, b); }, kOpSel);
}

// Division is a fixed sequence that scales its operands, refines a reciprocal, and ends in v_div_fixup, which is given
// both operands again. The scaling is left out, and the last step divides: the result is the same, correctly rounded.
void add_float_division(OpcodeTable& t) {
  t.add("v_div_scale_f32", {[](Wave& wave, const Instruction& in) {
                              write_destination(wave, in, read_source<float>(wave, in, 0, 2));
                              wave.set_mask(in.operands[1].index, 0);
                            },
                            kSignModifiers});
  valu(t, "v_div_fmas_f32", [](float a, float b, float c) { return std::fma(a, b, c); });
  valu(t, "v_div_fixup_f32", [](float /*quotient*/, float divisor, float dividend) { return dividend / divisor; });
}

// 2 to the power of a float's exponent field, as the scaled conversions read their scale.
double scale_of(float x) { return decode(format_of(Type::e8m0), to_bits(x) >> 23 & 0xff); }

// op_sel's two low bits choose the byte that holds the pair.
void scaled_bf16_from_fp4(Wave& wave, const Instruction& in) {
  Lanes<u32> result = read_source<u32>(wave, in, 0);
  const Lanes<float> scales = read_source<float>(wave, in, 1);
  for (int i = 0; i < kLanes; ++i) {
    const u32 pair = result[i] >> 8 * (in.op_sel & 3);
    const auto convert = [&](u32 code) {
      return to_bf16(static_cast<float>(values_of_codes<Type::e2m1>()[code & 15] * scale_of(scales[i])));
    };
    result[i] = convert(pair) | convert(pair >> 4) << 16;
  }
  write_destination(wave, in, result);
}

template <Type kType>
void add_8_bit_conversions(OpcodeTable& t, const std::string& name) {
  static constexpr auto kValue = [](u32 code) { return values_of_codes<kType>()[code & 0xff]; };
  static constexpr auto kScaled = [](u32 code, float scale) {
    return static_cast<float>(kValue(code) * scale_of(scale));
  };
  valu(t, "v_cvt_f32_" + name, [](u32 a) { return kValue(a); });
  valu(t, "v_cvt_pk_f32_" + name, [](u16 a) { return to_bits(kValue(a)) | u64{to_bits(kValue(a >> 8))} << 32; }, kSdwa);
  valu_op_sel(t, "v_cvt_pk_" + name + "_f32", [](float a, float b) {
    return static_cast<u16>(encode(format_of(kType), a) | encode(format_of(kType), b) << 8);
  });
  valu(
      t, "v_cvt_scalef32_pk_f32_" + name,
      [](u16 a, float scale) { return to_bits(kScaled(a, scale)) | u64{to_bits(kScaled(a >> 8, scale))} << 32; },
      kOpSel);
  valu(
      t, "v_cvt_scalef32_pk_bf16_" + name,
      [](u16 a, float scale) { return to_bf16(kScaled(a, scale)) | to_bf16(kScaled(a >> 8, scale)) << 16; }, kOpSel);
  valu(
      t, "v_cvt_scalef32_pk_f16_" + name,
      [](u16 a, float scale) {
        return pack(static_cast<f16>(kScaled(a, scale)), static_cast<f16>(kScaled(a >> 8, scale)));
      },
      kOpSel);
}

}  // namespace

void add_float_ops(OpcodeTable& table) {
  add_arithmetic<float>(table, "f32");
  add_arithmetic<f16>(table, "f16");
  add_float_conversions(table);
  add_float_division(table);

  constexpr auto kFused = [](float a, float b, float c) { return std::fma(a, b, c); };
  for (const std::string name : {"v_fma_f32", "v_fmaak_f32", "v_fmamk_f32"}) valu(table, name, kFused);
  valu_accumulate(table, "v_fmac_f32", kFused);
  constexpr auto kFusedHalf = [](f16 a, f16 b, f16 c) { return fused_half(a, b, c); };
  for (const std::string name : {"v_fma_f16", "v_fmaak_f16", "v_fmamk_f16"}) valu_op_sel(table, name, kFusedHalf);
  valu_accumulate(table, "v_fmac_f16", kFusedHalf);
  valu_accumulate(table, "v_dot2c_f32_f16", [](u32 a, u32 b, float c) {
    return static_cast<float>(double{from_bits<f16>(a)} * from_bits<f16>(b) +
                              double{from_bits<f16>(a >> 16)} * from_bits<f16>(b >> 16) + c);
  });
  // CDNA2 has these. They round the product, and flush subnormals, so compilers use them only where that is allowed.
  constexpr auto kUnfused = [](float a, float b, float c) { return a * b + c; };
  for (const std::string name : {"v_mad_f32", "v_madak_f32", "v_madmk_f32"}) valu(table, name, kUnfused);
  valu_accumulate(table, "v_mac_f32", kUnfused);
  valu(table, "v_rcp_iflag_f32", [](float a) { return 1 / a; });
  valu(table, "v_ldexp_f32", [](float a, i32 b) { return std::ldexp(a, b); });

  if (table.gpu().fp8 == Fp8::fnuz) {
    add_8_bit_conversions<Type::e4m3fnuz>(table, "fp8");
    add_8_bit_conversions<Type::e5m2fnuz>(table, "bf8");
  } else if (table.gpu().fp8 == Fp8::ocp) {
    add_8_bit_conversions<Type::e4m3>(table, "fp8");
    add_8_bit_conversions<Type::e5m2>(table, "bf8");
  }
  if (table.has(Feature::block_scales)) table.add("v_cvt_scalef32_pk_bf16_fp4", {scaled_bf16_from_fp4, kOpSel});
}

}  // namespace tilefuzz::emu
