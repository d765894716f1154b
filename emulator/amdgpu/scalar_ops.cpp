// The scalar ALU (CDNA3 ISA, 12.1 to 12.4).
#include <algorithm>
#include <functional>

#include "emulator/amdgpu/bits.h"
#include "emulator/amdgpu/salu.h"

namespace tilefuzz::emu {
namespace {

// d = function(s0, s1, scc), which may read and write SCC.
template <class Function>
void salu_with_scc(OpcodeTable& table, const std::string& name, Function /*function*/) {
  table.add(name, {[](Wave& wave, const Instruction& in) {
              using T = Signature<Function>::Result;
              wave.set_scalar(in.operands[0],
                              Function{}(wave.scalar<T>(in.operands[1]), wave.scalar<T>(in.operands[2]), wave.scc));
            }});
}

// d = function(d, the 16-bit constant, scc)
template <class Function>
void salu_with_constant(OpcodeTable& table, const std::string& name, Function /*function*/) {
  table.add(name, {[](Wave& wave, const Instruction& in) {
              const Operand& d = in.operands[0];
              wave.set_scalar(d, Function{}(wave.scalar<i32>(d), static_cast<i16>(in.operands[1].bits), wave.scc));
            }});
}

template <class T, class Compare, class Second = T>
void compare(Wave& wave, const Instruction& in) {
  wave.scc = Compare{}(wave.scalar<T>(in.operands[0]), static_cast<T>(wave.scalar<Second>(in.operands[1])));
}

template <class Compare>
void add_scalar_compares(OpcodeTable& table, const std::string& name) {
  table.add("s_cmp_" + name + "_i32", {compare<i32, Compare>});
  table.add("s_cmp_" + name + "_u32", {compare<u32, Compare>});
  table.add("s_cmp_" + name + "_u64", {compare<u64, Compare>});
  table.add("s_cmpk_" + name + "_i32", {compare<i32, Compare, i16>});
  table.add("s_cmpk_" + name + "_u32", {compare<u32, Compare, u16>});
}

template <class Function, class Mask>
void save_exec(Wave& wave, const Instruction& in) {
  const auto exec = static_cast<Mask>(wave.exec());
  wave.set_mask(kExec, Function{}(wave.scalar<Mask>(in.operands[1]), exec));
  wave.set_scalar(in.operands[0], exec);
  wave.scc = wave.exec() != 0;
}

template <class Function>
void add_logic(OpcodeTable& table, const std::string& name, Function /*function*/) {
  salu<Scc::nonzero>(table, "s_" + name + "_b32", [](u32 a, u32 b) { return static_cast<u32>(Function{}(a, b)); });
  salu<Scc::nonzero>(table, "s_" + name + "_b64", Function{});
  table.add("s_" + name + "_saveexec_b32", {save_exec<Function, u32>});
  table.add("s_" + name + "_saveexec_b64", {save_exec<Function, u64>});
}

u32 with_carry(u64 wide, bool& scc) {
  scc = wide >> 32 != 0;
  return static_cast<u32>(wide);
}

i32 with_overflow(i64 wide, bool& scc) {
  scc = wide != static_cast<i32>(wide);
  return static_cast<i32>(wide);
}

template <class T>
T first_if(bool condition, T a, T b, bool& scc) {
  scc = condition;
  return condition ? a : b;
}

void add_arithmetic(OpcodeTable& t) {
  salu_with_scc(t, "s_add_u32", [](u32 a, u32 b, bool& scc) { return with_carry(u64{a} + b, scc); });
  salu_with_scc(t, "s_addc_u32", [](u32 a, u32 b, bool& scc) { return with_carry(u64{a} + b + u64{scc}, scc); });
  salu_with_scc(t, "s_sub_u32", [](u32 a, u32 b, bool& scc) { return with_carry(u64{a} - b, scc); });
  salu_with_scc(t, "s_subb_u32", [](u32 a, u32 b, bool& scc) { return with_carry(u64{a} - b - u64{scc}, scc); });
  salu_with_scc(t, "s_add_i32", [](i32 a, i32 b, bool& scc) { return with_overflow(i64{a} + b, scc); });
  salu_with_scc(t, "s_sub_i32", [](i32 a, i32 b, bool& scc) { return with_overflow(i64{a} - b, scc); });
  salu_with_scc(t, "s_lshl1_add_u32", [](u32 a, u32 b, bool& scc) { return with_carry((u64{a} << 1) + b, scc); });
  salu_with_scc(t, "s_lshl2_add_u32", [](u32 a, u32 b, bool& scc) { return with_carry((u64{a} << 2) + b, scc); });
  salu_with_scc(t, "s_lshl3_add_u32", [](u32 a, u32 b, bool& scc) { return with_carry((u64{a} << 3) + b, scc); });
  salu_with_scc(t, "s_lshl4_add_u32", [](u32 a, u32 b, bool& scc) { return with_carry((u64{a} << 4) + b, scc); });
  salu_with_scc(t, "s_min_i32", [](i32 a, i32 b, bool& scc) { return first_if(a < b, a, b, scc); });
  salu_with_scc(t, "s_min_u32", [](u32 a, u32 b, bool& scc) { return first_if(a < b, a, b, scc); });
  salu_with_scc(t, "s_max_i32", [](i32 a, i32 b, bool& scc) { return first_if(a >= b, a, b, scc); });
  salu_with_scc(t, "s_max_u32", [](u32 a, u32 b, bool& scc) { return first_if(a >= b, a, b, scc); });
  salu<Scc::kept>(t, "s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
  salu<Scc::kept>(t, "s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
  salu<Scc::kept>(t, "s_mul_u64", [](u64 a, u64 b) { return a * b; });
  salu<Scc::kept>(t, "s_mul_i32", [](u32 a, u32 b) { return a * b; });
  salu<Scc::kept>(t, "s_mul_hi_u32", [](u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); });
  salu<Scc::kept>(t, "s_mul_hi_i32", [](i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); });
  salu<Scc::nonzero>(t, "s_abs_i32", [](i32 a) { return static_cast<u32>(std::abs(i64{a})); });
  salu<Scc::nonzero>(t, "s_absdiff_i32",
                     [](u32 a, u32 b) { return static_cast<u32>(std::abs(i64{static_cast<i32>(a - b)})); });
  salu_with_constant(t, "s_addk_i32", [](i32 d, i32 k, bool& scc) { return with_overflow(i64{d} + k, scc); });
  salu_with_constant(t, "s_mulk_i32", [](i32 d, i32 k, bool) { return static_cast<i32>(i64{d} * k); });
}

void add_moves(OpcodeTable& t) {
  salu<Scc::kept>(t, "s_mov_b32", [](u32 a) { return a; });
  salu<Scc::kept>(t, "s_mov_b64", [](u64 a) { return a; });
  salu_with_constant(t, "s_movk_i32", [](i32, i32 k, bool) { return k; });
  salu_with_constant(t, "s_cmovk_i32", [](i32 d, i32 k, bool scc) { return scc ? k : d; });
  salu_with_scc(t, "s_cselect_b32", [](u32 a, u32 b, bool scc) { return scc ? a : b; });
  salu_with_scc(t, "s_cselect_b64", [](u64 a, u64 b, bool scc) { return scc ? a : b; });
  salu<Scc::kept>(t, "s_sext_i32_i8", [](u32 a) { return i32{static_cast<i8>(a)}; });
  salu<Scc::kept>(t, "s_sext_i32_i16", [](u32 a) { return i32{static_cast<i16>(a)}; });
  salu<Scc::kept>(t, "s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
  salu<Scc::kept>(t, "s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  salu<Scc::kept>(t, "s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
  salu<Scc::kept>(t, "s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
}

template <class U, class I>
void add_bit_ops(OpcodeTable& t, const std::string& bits) {
  constexpr u32 kMask = 8 * sizeof(U) - 1;
  salu<Scc::nonzero>(t, "s_not_b" + bits, [](U a) { return ~a; });
  salu<Scc::nonzero>(t, "s_lshl_b" + bits, [](U a, u32 b) { return a << (b & kMask); });
  salu<Scc::nonzero>(t, "s_lshr_b" + bits, [](U a, u32 b) { return a >> (b & kMask); });
  salu<Scc::nonzero>(t, "s_ashr_i" + bits, [](I a, u32 b) { return a >> (b & kMask); });
  salu<Scc::nonzero>(t, "s_bfe_u" + bits, [](U a, u32 b) { return extract_field(a, b & kMask, b >> 16 & 0x7f); });
  salu<Scc::nonzero>(t, "s_bfe_i" + bits, [](I a, u32 b) { return extract_field(a, b & kMask, b >> 16 & 0x7f); });
  salu<Scc::kept>(t, "s_bfm_b" + bits, [](u32 a, u32 b) { return ((U{1} << (a & kMask)) - 1) << (b & kMask); });
  salu<Scc::nonzero>(t, "s_bcnt1_i32_b" + bits, [](U a) { return std::popcount(a); });
  salu<Scc::kept>(t, "s_ff1_i32_b" + bits, [](U a) { return first_one_from_bottom(a); });
  salu<Scc::kept>(t, "s_flbit_i32_b" + bits, [](U a) { return first_one_from_top(a); });
  t.add("s_bitcmp0_b" + bits, {compare<U, decltype([](U a, U b) { return (a >> (b & kMask) & 1) == 0; }), u32>});
  t.add("s_bitcmp1_b" + bits, {compare<U, decltype([](U a, U b) { return (a >> (b & kMask) & 1) != 0; }), u32>});
  t.add("s_bitset0_b" + bits, {[](Wave& wave, const Instruction& in) {
          wave.set_scalar(in.operands[0],
                          wave.scalar<U>(in.operands[0]) & ~(U{1} << (wave.scalar<u32>(in.operands[1]) & kMask)));
        }});
  t.add("s_bitset1_b" + bits, {[](Wave& wave, const Instruction& in) {
          wave.set_scalar(in.operands[0],
                          wave.scalar<U>(in.operands[0]) | U{1} << (wave.scalar<u32>(in.operands[1]) & kMask));
        }});
}

}  // namespace

void add_scalar_ops(OpcodeTable& table) {
  add_arithmetic(table);
  add_moves(table);
  add_bit_ops<u32, i32>(table, "32");
  add_bit_ops<u64, i64>(table, "64");
  salu<Scc::kept>(table, "s_brev_b32", [](u32 a) { return reverse_bits(a); });
  salu<Scc::kept>(table, "s_brev_b64", [](u64 a) { return u64{__builtin_bitreverse64(a)}; });
  salu<Scc::kept>(table, "s_flbit_i32", [](i32 a) { return first_change_from_top(a); });

  add_logic(table, "and", [](u64 a, u64 b) { return a & b; });
  add_logic(table, "or", [](u64 a, u64 b) { return a | b; });
  add_logic(table, "xor", [](u64 a, u64 b) { return a ^ b; });
  add_logic(table, "andn2", [](u64 a, u64 b) { return a & ~b; });
  add_logic(table, "orn2", [](u64 a, u64 b) { return a | ~b; });
  add_logic(table, "nand", [](u64 a, u64 b) { return ~(a & b); });
  add_logic(table, "nor", [](u64 a, u64 b) { return ~(a | b); });
  add_logic(table, "xnor", [](u64 a, u64 b) { return ~(a ^ b); });

  add_scalar_compares<std::equal_to<>>(table, "eq");
  add_scalar_compares<std::not_equal_to<>>(table, "lg");
  add_scalar_compares<std::less<>>(table, "lt");
  add_scalar_compares<std::less_equal<>>(table, "le");
  add_scalar_compares<std::greater<>>(table, "gt");
  add_scalar_compares<std::greater_equal<>>(table, "ge");
}

}  // namespace tilefuzz::emu
