// The vector ALU's opcodes on f64 (CDNA3 ISA, 12.8 and 12.11). Approximate ones are computed closely.
#include <cmath>

#include "emulator/amdgpu/floats.h"
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

void accumulate(Wave& wave, const Instruction& in) {
  const Lanes<double> a = read_source<double>(wave, in, 0);
  const Lanes<double> b = read_source<double>(wave, in, 1);
  const Lanes<double> sums = read_source<double>(wave, in, 0, 0);
  write_each_lane(wave, in, [&](int i) { return std::fma(a[i], b[i], sums[i]); });
}

// As for f32, the scaling is left out, and the last step divides.
void add_division(OpcodeTable& t) {
  t.add("v_div_scale_f64", {[](Wave& wave, const Instruction& in) {
                              write_destination(wave, in, read_source<double>(wave, in, 0, 2));
                              wave.set_mask(in.operands[1].index, 0);
                            },
                            kSignModifiers});
  valu(t, "v_div_fmas_f64", [](double a, double b, double c) { return std::fma(a, b, c); });
  valu(t, "v_div_fixup_f64", [](double /*quotient*/, double divisor, double dividend) { return dividend / divisor; });
}

void add_conversions(OpcodeTable& t) {
  valu(t, "v_cvt_f64_f32", [](float a) { return double{a}; });
  valu(t, "v_cvt_f32_f64", [](double a) { return static_cast<float>(a); });
  valu(t, "v_cvt_f64_i32", [](i32 a) { return static_cast<double>(a); });
  valu(t, "v_cvt_f64_u32", [](u32 a) { return static_cast<double>(a); });
  valu(t, "v_cvt_i32_f64", [](double a) { return to_integer<i32>(a); });
  valu(t, "v_cvt_u32_f64", [](double a) { return to_integer<u32>(a); });
}

}  // namespace

void add_double_ops(OpcodeTable& t) {
  valu(t, "v_add_f64", [](double a, double b) { return a + b; });
  valu(t, "v_mul_f64", [](double a, double b) { return a * b; });
  valu(t, "v_fma_f64", [](double a, double b, double c) { return std::fma(a, b, c); });
  t.add("v_fmac_f64", {accumulate, kSignModifiers});
  for (const std::string number : {"", "num_"}) {
    valu(t, "v_min_" + number + "f64", [](double a, double b) { return std::fmin(a, b); });
    valu(t, "v_max_" + number + "f64", [](double a, double b) { return std::fmax(a, b); });
  }
  valu(t, "v_trunc_f64", [](double a) { return std::trunc(a); });
  valu(t, "v_floor_f64", [](double a) { return std::floor(a); });
  valu(t, "v_ceil_f64", [](double a) { return std::ceil(a); });
  valu(t, "v_rndne_f64", [](double a) { return std::rint(a); });
  valu(t, "v_rcp_f64", [](double a) { return 1 / a; });
  valu(t, "v_sqrt_f64", [](double a) { return std::sqrt(a); });
  valu(t, "v_rsq_f64", [](double a) { return 1 / std::sqrt(a); });
  valu(t, "v_ldexp_f64", [](double a, i32 b) { return std::ldexp(a, b); });
  add_division(t);
  add_conversions(t);
}

}  // namespace tilefuzz::emu
