// Vector compares, which give one bit for each lane (CDNA3 ISA, 12.9).
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

// How two values stand. An opcode is the set of outcomes for which it holds.
enum Outcome : u8 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// RDNA's v_cmpx writes EXEC alone, and names no result.
int first_source(const Instruction& in) { return in.operand_count - 2; }

void write_mask(Wave& wave, const Instruction& in, u64 mask, bool to_exec) {
  mask &= wave.exec();
  if (first_source(in) > 0) wave.set_mask(in.operands[0].index, mask);
  if (to_exec) wave.set_mask(kExec, mask);
}

template <class T, u32 kOutcomes>
u64 compare_lanes(const Wave& wave, const Instruction& in) {
  const Source<T> a(wave, in, 0, first_source(in));
  const Source<T> b(wave, in, 1, first_source(in));
  return mask_where(wave, [&](int i) {
    const auto holds = [](Outcome outcome, bool is_so) { return (kOutcomes & outcome) != 0 && is_so; };
    const T x = a[i];
    const T y = b[i];
    return holds(kLess, x < y) || holds(kEqual, x == y) || holds(kGreater, x > y) ||
           holds(kUnordered, !(x < y || x >= y));
  });
}

template <class T, u32 kOutcomes>
void add_compare(OpcodeTable& table, const std::string& name) {
  constexpr u16 kModifiers =
      (kIsFloat<T> ? kSignModifiers : 0) | (sizeof(T) < 8 ? kSdwa : 0) | (sizeof(T) == 2 ? kOpSel : 0);
  table.add("v_cmp_" + name, {[](Wave& wave, const Instruction& in) {
                                write_mask(wave, in, compare_lanes<T, kOutcomes>(wave, in), false);
                              },
                              kModifiers});
  table.add("v_cmpx_" + name, {[](Wave& wave, const Instruction& in) {
                                 write_mask(wave, in, compare_lanes<T, kOutcomes>(wave, in), true);
                               },
                               kModifiers});
}

// Bit i of the second source asks for class i: signalling and quiet NaN, then from -infinity up to +infinity.
template <class T, int kMantissaBits, bool kToExec>
void classify(Wave& wave, const Instruction& in) {
  constexpr int kSignBit = 8 * sizeof(T) - 1;
  constexpr u32 kTopExponent = (1U << (kSignBit - kMantissaBits)) - 1;
  const Lanes<T> values = read_source<T>(wave, in, 0, first_source(in));
  const Lanes<u32> wanted = read_source<u32>(wave, in, 1, first_source(in));
  const u64 mask = mask_where(wave, [&](int i) {
    const u64 bits = to_bits(values[i]);
    const u32 exponent = bits >> kMantissaBits & kTopExponent;
    const u64 mantissa = bits & ((u64{1} << kMantissaBits) - 1);
    u32 rank = exponent == kTopExponent ? 3 : 2;  // Zero, subnormal, normal, infinite.
    if (exponent == 0) rank = mantissa == 0 ? 0 : 1;
    u32 kind = bits >> kSignBit != 0 ? 5 - rank : 6 + rank;
    if (exponent == kTopExponent && mantissa != 0) kind = mantissa >> (kMantissaBits - 1);
    return (wanted[i] >> kind & 1) != 0;
  });
  write_mask(wave, in, mask, kToExec);
}

template <class T>
void add_compares(OpcodeTable& t, const std::string& type) {
  add_compare<T, kLess>(t, "lt_" + type);
  add_compare<T, kEqual>(t, "eq_" + type);
  add_compare<T, kGreater>(t, "gt_" + type);
  add_compare<T, kLess | kEqual>(t, "le_" + type);
  add_compare<T, kGreater | kEqual>(t, "ge_" + type);
  add_compare<T, kLess | kGreater>(t, (kIsFloat<T> ? "lg_" : "ne_") + type);
  if constexpr (kIsFloat<T>) {
    add_compare<T, kLess | kEqual | kGreater>(t, "o_" + type);
    add_compare<T, kUnordered>(t, "u_" + type);
    add_compare<T, kUnordered | kLess>(t, "nge_" + type);
    add_compare<T, kUnordered | kEqual>(t, "nlg_" + type);
    add_compare<T, kUnordered | kGreater>(t, "nle_" + type);
    add_compare<T, kUnordered | kLess | kEqual>(t, "ngt_" + type);
    add_compare<T, kUnordered | kGreater | kEqual>(t, "nlt_" + type);
    add_compare<T, kUnordered | kLess | kGreater>(t, "neq_" + type);
  }
}

}  // namespace

void add_compare_ops(OpcodeTable& table) {
  add_compares<i16>(table, "i16");
  add_compares<u16>(table, "u16");
  add_compares<i32>(table, "i32");
  add_compares<u32>(table, "u32");
  add_compares<i64>(table, "i64");
  add_compares<u64>(table, "u64");
  add_compares<f16>(table, "f16");
  add_compares<float>(table, "f32");
  add_compares<double>(table, "f64");
  table.add("v_cmp_class_f64", {classify<double, 52, false>, kSignModifiers});
  table.add("v_cmp_class_f32", {classify<float, 23, false>, kSignModifiers});
  table.add("v_cmpx_class_f32", {classify<float, 23, true>, kSignModifiers});
  table.add("v_cmp_class_f16", {classify<f16, 10, false>, kSignModifiers | kSdwa | kOpSel});
  table.add("v_cmpx_class_f16", {classify<f16, 10, true>, kSignModifiers | kSdwa | kOpSel});
}

}  // namespace tilefuzz::emu
