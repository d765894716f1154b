// The vector ALU's integer and bitwise opcodes (CDNA3 ISA, 12.7, 12.8 and 12.11).
#include "emulator/amdgpu/bits.h"
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

u64 u24(u32 x) { return x & 0xffffff; }
i64 i24(u32 x) { return static_cast<i32>(x << 8) >> 8; }

template <class T>
T median(T a, T b, T c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// An addition or subtraction that wraps, or with `clamp` saturates.
template <class T, class Function>
void add_or_subtract(OpcodeTable& table, const std::string& name, Function /*function*/) {
  const Handler execute = [](Wave& wave, const Instruction& in) {
    constexpr auto kWrap = [](T a, T b) { return static_cast<T>(Function{}(a, b)); };
    constexpr auto kSaturate = [](T a, T b) { return saturate<T>(Function{}(i64{a}, i64{b})); };
    constexpr OtherHalf kOther = std::is_same_v<T, i16> ? OtherHalf::kept : OtherHalf::zeroed;
    if (in.has(kClamp)) {
      execute_valu<decltype(kSaturate), kOther>(wave, in);
    } else {
      execute_valu<decltype(kWrap), kOther>(wave, in);
    }
  };
  table.add(name, {execute, static_cast<u16>(kClamp | kSdwa | kDpp | (sizeof(T) == 2 ? kOpSel : 0))});
}

// Writes d = compute(lane), and a mask of carries(lane) to the second operand.
template <class Compute, class Carries>
[[gnu::always_inline]] inline void write_with_carry(Wave& wave, const Instruction& in, const Compute& compute,
                                                    const Carries& carries) {
  const Operand& carry_out = in.operands[1];
  const u64 mask = carry_out.kind == Operand::Kind::off ? 0 : mask_where(wave, carries);
  write_each_lane(wave, in, compute);
  wave.set_mask(carry_out.index, mask & wave.exec());
}

// Whether x + y, with or without a carry in, passed the top bit on its way to `sum`.
template <class T>
bool has_carried(T x, T y, T sum) {
  return static_cast<std::make_signed_t<T>>((x & y) | ((x | y) & ~sum)) < 0;
}

// d, carry out = s0 + s1 + carry in. Or the same with borrows, where source kSubtracted is taken from the other.
// The carry in is the fifth operand, where there is one.
template <int kSubtracted = -1>
void add_with_carry(Wave& wave, const Instruction& in) {
  constexpr bool kSubtracts = kSubtracted >= 0;
  const Source<u32> a(wave, in, kSubtracted == 0 ? 1 : 0, 2);
  const Source<u32> b(wave, in, kSubtracted == 0 ? 0 : 1, 2);
  const Lanes<u32> minus_carry = spread_mask(wave, in.operand_count == 5 ? wave.mask(in.operands[4]) : 0);
  const auto result = [&](int i) { return kSubtracts ? a[i] - b[i] + minus_carry[i] : a[i] + b[i] - minus_carry[i]; };
  write_with_carry(wave, in, result, [&](int i) {
    return kSubtracts ? has_carried(result(i), b[i], a[i]) : has_carried(a[i], b[i], result(i));
  });
}

// d, bit 64 of the sum = s0 * s1 + s2
template <class Narrow, class Wide>
void multiply_add_wide(Wave& wave, const Instruction& in) {
  const Source<Narrow> a(wave, in, 0, 2);
  const Source<Narrow> b(wave, in, 1, 2);
  const Source<Wide> c(wave, in, 2, 2);
  const auto product = [&](int i) { return static_cast<u64>(Wide{a[i]} * b[i]); };
  const auto result = [&](int i) { return product(i) + c[i]; };
  write_with_carry(wave, in, result, [&](int i) {
    const bool signs_differ = std::is_signed_v<Wide> && static_cast<i64>(product(i) ^ c[i]) < 0;
    return has_carried<u64>(product(i), c[i], result(i)) != signs_differ;
  });
}

template <class T>
void truth_table(Wave& wave, const Instruction& in) {
  const Lanes<T> a = read_source<T>(wave, in, 0);
  const Lanes<T> b = read_source<T>(wave, in, 1);
  const Lanes<T> c = read_source<T>(wave, in, 2);
  Lanes<T> result{};
  for_each_lane(in.truth_table, [&](int row) {
    const auto flip = [row](int bit) { return static_cast<T>((row >> bit & 1) - 1); };
    for (int i = 0; i < kLanes; ++i) result[i] |= (a[i] ^ flip(2)) & (b[i] ^ flip(1)) & (c[i] ^ flip(0));
  });
  write_destination(wave, in, result, OtherHalf::kept, 3);
}

void select(Wave& wave, const Instruction& in) {
  const Source<u32> a(wave, in, 0);
  const Source<u32> b(wave, in, 1);
  const Lanes<u32> chosen = spread_mask(wave, wave.mask(in.operands[3]));
  write_each_lane(wave, in, [&](int i) { return (b[i] & chosen[i]) | (a[i] & ~chosen[i]); });
}

void select_halves(Wave& wave, const Instruction& in) {
  Lanes<f16> result = read_source<f16>(wave, in, 0);
  const Lanes<f16> chosen = read_source<f16>(wave, in, 1);
  for_each_lane(wave.mask(in.operands[3]), [&](int i) { result[i] = chosen[i]; });
  write_destination(wave, in, result, OtherHalf::kept, 3);
}

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 32; i += 8) {
    const u32 selector = selectors >> i & 0xff;
    u32 byte = selector == 12 ? 0 : 0xff;
    if (selector < 8) byte = bytes >> 8 * selector & 0xff;
    if (selector >= 8 && selector < 12) byte = (bytes >> (16 * (selector - 8) + 15) & 1) * 0xff;
    result |= byte << i;
  }
  return result;
}

template <class Part>
u32 dot(u32 a, u32 b, u32 sum) {
  for (size_t i = 0; i < 32; i += 8 * sizeof(Part)) {
    sum += static_cast<u32>(i64{static_cast<Part>(a >> i)} * static_cast<Part>(b >> i));
  }
  return sum;
}

// neg_lo says which of the two is signed.
void mixed_sign_dot(Wave& wave, const Instruction& in) {
  const Lanes<u32> a = read_source<u32>(wave, in, 0);
  const Lanes<u32> b = read_source<u32>(wave, in, 1);
  Lanes<u32> result = read_source<u32>(wave, in, 2);
  const auto byte = [&](u32 x, int side) {
    return static_cast<i32>(x & 0xff) - static_cast<i32>((in.neg_lo >> side & x >> 7 & 1) << 8);
  };
  for (int shift = 0; shift < 32; shift += 8) {
    for (int i = 0; i < kLanes; ++i) result[i] += byte(a[i] >> shift, 0) * byte(b[i] >> shift, 1);
  }
  write_destination(wave, in, result);
}

void add_sums(OpcodeTable& t) {
  constexpr auto kPlus = [](i64 a, i64 b) { return a + b; };
  constexpr auto kMinus = [](i64 a, i64 b) { return a - b; };
  constexpr auto kMinusReversed = [](i64 a, i64 b) { return b - a; };
  add_or_subtract<u32>(t, "v_add_u32", kPlus);
  add_or_subtract<u32>(t, "v_sub_u32", kMinus);
  add_or_subtract<u32>(t, "v_subrev_u32", kMinusReversed);
  add_or_subtract<i32>(t, "v_add_i32", kPlus);
  add_or_subtract<i32>(t, "v_sub_i32", kMinus);
  add_or_subtract<u16>(t, "v_add_u16", kPlus);
  add_or_subtract<u16>(t, "v_sub_u16", kMinus);
  add_or_subtract<u16>(t, "v_subrev_u16", kMinusReversed);
  add_or_subtract<i16>(t, "v_add_i16", kPlus);
  add_or_subtract<i16>(t, "v_sub_i16", kMinus);
  for (const std::string name : {"v_add_co_u32", "v_addc_co_u32"}) t.add(name, {add_with_carry<>, kSdwa});
  for (const std::string name : {"v_sub_co_u32", "v_subb_co_u32"}) t.add(name, {add_with_carry<1>, kSdwa});
  for (const std::string name : {"v_subrev_co_u32", "v_subbrev_co_u32"}) t.add(name, {add_with_carry<0>, kSdwa});
  valu(t, "v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  valu(t, "v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  valu(t, "v_sad_u32", [](u32 a, u32 b, u32 c) { return (a > b ? a - b : b - a) + c; });
  valu(t, "v_add_lshl_u32", [](u32 a, u32 b, u32 c) { return (a + b) << (c & 31); });
  valu(t, "v_lshl_add_u32", [](u32 a, u32 b, u32 c) { return (a << (b & 31)) + c; });
  valu(t, "v_lshl_add_u64", [](u64 a, u32 b, u64 c) { return (a << ((b & 7) > 4 ? 0 : b & 7)) + c; });
}

void add_products(OpcodeTable& t) {
  valu(t, "v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
  valu(t, "v_mul_hi_u32", [](u32 a, u32 b) { return static_cast<u32>(u64{a} * b >> 32); });
  valu(t, "v_mul_hi_i32", [](i32 a, i32 b) { return static_cast<i32>(i64{a} * b >> 32); });
  valu(t, "v_mul_u32_u24", [](u32 a, u32 b) { return static_cast<u32>(u24(a) * u24(b)); });
  valu(t, "v_mul_i32_i24", [](u32 a, u32 b) { return static_cast<u32>(i24(a) * i24(b)); });
  valu(t, "v_mul_hi_u32_u24", [](u32 a, u32 b) { return static_cast<u32>(u24(a) * u24(b) >> 32); });
  valu(t, "v_mul_hi_i32_i24", [](u32 a, u32 b) { return static_cast<u32>(i24(a) * i24(b) >> 32); });
  valu(t, "v_mad_u32_u24", [](u32 a, u32 b, u32 c) { return static_cast<u32>(u24(a) * u24(b) + c); });
  valu(t, "v_mad_i32_i24", [](u32 a, u32 b, u32 c) { return static_cast<u32>(i24(a) * i24(b) + c); });
  valu(t, "v_mul_lo_u16", [](u16 a, u16 b) { return static_cast<u16>(u32{a} * b); });
  constexpr auto kMultiplyAdd16 = [](u16 a, u16 b, u16 c) { return static_cast<u16>(u32{a} * b + c); };
  valu(t, "v_mad_legacy_u16", kMultiplyAdd16);
  valu_op_sel(t, "v_mad_u16", kMultiplyAdd16);
  valu_op_sel(t, "v_mad_i16", kMultiplyAdd16);
  valu_op_sel(t, "v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32{a} * b + c; });
  valu_op_sel(t, "v_mad_i32_i16", [](i16 a, i16 b, u32 c) { return static_cast<u32>(a * b) + c; });
  t.add("v_mad_u64_u32", {multiply_add_wide<u32, u64>});
  t.add("v_mad_i64_i32", {multiply_add_wide<i32, i64>});
  constexpr auto kSignedDot = [](u32 a, u32 b, u32 c) { return dot<i8>(a, b, c); };
  valu(t, "v_dot4_i32_i8", kSignedDot);
  valu_accumulate(t, "v_dot4c_i32_i8", kSignedDot);
  t.add("v_dot4_i32_iu8", {mixed_sign_dot, kPacked});
  valu(t, "v_dot4_u32_u8", [](u32 a, u32 b, u32 c) { return dot<u8>(a, b, c); });
}

void add_bit_ops(OpcodeTable& t) {
  valu(t, "v_not_b32", [](u32 a) { return ~a; });
  valu(t, "v_and_b32", [](u32 a, u32 b) { return a & b; });
  valu(t, "v_or_b32", [](u32 a, u32 b) { return a | b; });
  valu(t, "v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
  valu(t, "v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  valu(t, "v_not_b16", [](u16 a) { return static_cast<u16>(~a); });
  valu(t, "v_and_b16", [](u16 a, u16 b) { return static_cast<u16>(a & b); });
  valu(t, "v_or_b16", [](u16 a, u16 b) { return static_cast<u16>(a | b); });
  valu(t, "v_xor_b16", [](u16 a, u16 b) { return static_cast<u16>(a ^ b); });
  valu(t, "v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  valu(t, "v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  valu(t, "v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  valu(t, "v_lshl_or_b32", [](u32 a, u32 b, u32 c) { return a << (b & 31) | c; });
  valu(t, "v_bfi_b32", [](u32 a, u32 b, u32 c) { return (a & b) | (~a & c); });
  valu(t, "v_bfm_b32", [](u32 a, u32 b) { return ((1U << (a & 31)) - 1) << (b & 31); });
  valu(t, "v_bfe_u32", [](u32 a, u32 b, u32 c) { return extract_field(a, b & 31, c & 31); });
  valu(t, "v_bfe_i32", [](i32 a, u32 b, u32 c) { return extract_field(a, b & 31, c & 31); });
  valu(t, "v_bfrev_b32", [](u32 a) { return reverse_bits(a); });
  valu(t, "v_bcnt_u32_b32", [](u32 a, u32 b) { return static_cast<u32>(std::popcount(a)) + b; });
  valu(t, "v_ffbl_b32", [](u32 a) { return first_one_from_bottom(a); });
  valu(t, "v_ffbh_u32", [](u32 a) { return first_one_from_top(a); });
  valu(t, "v_ffbh_i32", [](i32 a) { return first_change_from_top(a); });
  valu(t, "v_alignbit_b32", [](u32 a, u32 b, u32 c) { return static_cast<u32>((u64{a} << 32 | b) >> (c & 31)); });
  valu(t, "v_alignbyte_b32", [](u32 a, u32 b, u32 c) { return static_cast<u32>((u64{a} << 32 | b) >> 8 * (c & 3)); });
  valu(t, "v_perm_b32", [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  t.add("v_bitop3_b32", {truth_table<u32>, kTruthTable});
  t.add("v_bitop3_b16", {truth_table<u16>, kTruthTable | kOpSel});
}

template <class U, class I>
void add_shifts(OpcodeTable& t, const std::string& bits) {
  constexpr u32 kMask = 8 * sizeof(U) - 1;
  using Count = std::conditional_t<sizeof(U) == 2, u16, u32>;
  valu(t, "v_lshlrev_b" + bits, [](Count a, U b) { return static_cast<U>(b << (a & kMask)); });
  valu(t, "v_lshrrev_b" + bits, [](Count a, U b) { return static_cast<U>(b >> (a & kMask)); });
  valu(t, "v_ashrrev_i" + bits, [](Count a, I b) { return static_cast<I>(b >> (a & kMask)); });
}

template <class T>
void add_extremes(OpcodeTable& t, const std::string& type) {
  valu(t, "v_min_" + type, [](T a, T b) { return std::min(a, b); });
  valu(t, "v_max_" + type, [](T a, T b) { return std::max(a, b); });
  valu_op_sel(t, "v_min3_" + type, [](T a, T b, T c) { return std::min(std::min(a, b), c); });
  valu_op_sel(t, "v_max3_" + type, [](T a, T b, T c) { return std::max(std::max(a, b), c); });
  valu(t, "v_minmax_" + type, [](T a, T b, T c) { return std::max(std::min(a, b), c); });
  valu(t, "v_maxmin_" + type, [](T a, T b, T c) { return std::min(std::max(a, b), c); });
  valu_op_sel(t, "v_med3_" + type, [](T a, T b, T c) { return median(a, b, c); });
}

}  // namespace

void add_integer_ops(OpcodeTable& table) {
  for (const std::string name : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    valu(table, name, [](u32 a) { return a; });
  }
  valu(table, "v_mov_b64", [](u64 a) { return a; });
  valu(table, "v_mov_b16", [](f16 a) { return a; });
  valu(table, "v_cvt_u32_u16", [](u16 a) { return u32{a}; });
  valu(table, "v_cvt_i32_i16", [](i16 a) { return i32{a}; });
  table.add("v_cndmask_b16", {select_halves, kSignModifiers | kOpSel});
  table.add("v_cndmask_b32", {select, kSignModifiers | kSdwa | kDpp});
  add_sums(table);
  add_products(table);
  add_bit_ops(table);
  add_shifts<u16, i16>(table, "16");
  add_shifts<u32, i32>(table, "32");
  add_shifts<u64, i64>(table, "64");
  add_extremes<u16>(table, "u16");
  add_extremes<i16>(table, "i16");
  add_extremes<u32>(table, "u32");
  add_extremes<i32>(table, "i32");
}

}  // namespace tilefuzz::emu
