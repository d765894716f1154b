// RDNA4's floating point in scalar registers (RDNA4 ISA, 6.8).
#include "emulator/amdgpu/floats.h"
#include "emulator/amdgpu/salu.h"

namespace tilefuzz::emu {
namespace {

template <class Function>
void add(OpcodeTable& table, const std::string& name, Function function) {
  salu<Scc::kept>(table, name, function);
}

// Each compare comes with its negation, which holds for NaN.
template <class T, class Compare>
void add_compare(OpcodeTable& table, const std::string& name, const std::string& negation, Compare /*compare*/) {
  static constexpr auto kHolds = [](const Wave& wave, const Instruction& in) {
    return Compare{}(wave.scalar<T>(in.operands[0]), wave.scalar<T>(in.operands[1]));
  };
  table.add("s_cmp_" + name, {[](Wave& wave, const Instruction& in) { wave.scc = kHolds(wave, in); }});
  table.add("s_cmp_" + negation, {[](Wave& wave, const Instruction& in) { wave.scc = !kHolds(wave, in); }});
}

template <class T>
void add_scalar_arithmetic(OpcodeTable& t, const std::string& type) {
  add(t, "s_add_" + type, [](T a, T b) -> T { return a + b; });
  add(t, "s_sub_" + type, [](T a, T b) -> T { return a - b; });
  add(t, "s_mul_" + type, [](T a, T b) -> T { return a * b; });
  add(t, "s_min_num_" + type, [](T a, T b) { return static_cast<T>(minimum(a, b)); });
  add(t, "s_max_num_" + type, [](T a, T b) { return static_cast<T>(maximum(a, b)); });
  add(t, "s_trunc_" + type, [](T a) { return static_cast<T>(std::trunc(float{a})); });
  add(t, "s_floor_" + type, [](T a) { return static_cast<T>(std::floor(float{a})); });
  add(t, "s_ceil_" + type, [](T a) { return static_cast<T>(std::ceil(float{a})); });
  add(t, "s_rndne_" + type, [](T a) { return static_cast<T>(std::rint(float{a})); });
  add(t, "v_s_rcp_" + type, [](T a) { return static_cast<T>(1 / float{a}); });
  add(t, "v_s_sqrt_" + type, [](T a) { return static_cast<T>(std::sqrt(float{a})); });
  add(t, "v_s_rsq_" + type, [](T a) { return static_cast<T>(1 / std::sqrt(double{a})); });
  add(t, "v_s_exp_" + type, [](T a) { return static_cast<T>(std::exp2(float{a})); });
  add(t, "v_s_log_" + type, [](T a) { return static_cast<T>(std::log2(float{a})); });
  t.add("s_fmac_" + type, {[](Wave& wave, const Instruction& in) {
          const auto source = [&](int i) { return wave.scalar<T>(in.operands[i]); };
          if constexpr (sizeof(T) == 2) {
            wave.set_scalar(in.operands[0], fused_half(source(1), source(2), source(0)));
          } else {
            wave.set_scalar(in.operands[0], std::fma(source(1), source(2), source(0)));
          }
        }});

  add_compare<T>(t, "lt_" + type, "nlt_" + type, [](T a, T b) { return a < b; });
  add_compare<T>(t, "le_" + type, "nle_" + type, [](T a, T b) { return a <= b; });
  add_compare<T>(t, "gt_" + type, "ngt_" + type, [](T a, T b) { return a > b; });
  add_compare<T>(t, "ge_" + type, "nge_" + type, [](T a, T b) { return a >= b; });
  add_compare<T>(t, "eq_" + type, "neq_" + type, [](T a, T b) { return a == b; });
  add_compare<T>(t, "lg_" + type, "nlg_" + type, [](T a, T b) { return a < b || a > b; });
  add_compare<T>(t, "o_" + type, "u_" + type, [](T a, T b) { return a < b || a >= b; });
}

}  // namespace

void add_scalar_float_ops(OpcodeTable& t) {
  add_scalar_arithmetic<float>(t, "f32");
  add_scalar_arithmetic<f16>(t, "f16");
  for (const char* name : {"s_fmaak_f32", "s_fmamk_f32"}) {
    add(t, name, [](float a, float b, float c) { return std::fma(a, b, c); });
  }
  add(t, "s_cvt_f32_i32", [](i32 a) { return static_cast<float>(a); });
  add(t, "s_cvt_f32_u32", [](u32 a) { return static_cast<float>(a); });
  add(t, "s_cvt_i32_f32", [](float a) { return to_integer<i32>(a); });
  add(t, "s_cvt_u32_f32", [](float a) { return to_integer<u32>(a); });
  add(t, "s_cvt_f16_f32", [](float a) { return static_cast<f16>(a); });
  add(t, "s_cvt_f32_f16", [](f16 a) { return float{a}; });
  add(t, "s_cvt_hi_f32_f16", [](u32 a) { return float{from_bits<f16>(a >> 16)}; });
  add(t, "s_cvt_pk_rtz_f16_f32", [](float a, float b) { return pack(half_toward_zero(a), half_toward_zero(b)); });
}

}  // namespace tilefuzz::emu
