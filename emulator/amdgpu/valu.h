// Operands of the vector ALU, with their modifiers. An opcode is a lambda over one lane's values.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "emulator/amdgpu/opcodes.h"
#include "emulator/amdgpu/wave.h"
#include "emulator/floats.h"

namespace tilefuzz::emu {

// The bits of source `slot` in each lane, after DPP, SDWA and op_sel.
void select_source(const Wave& wave, const Instruction& in, const Operand& operand, int slot, bool is_16_bit,
                   Lanes<u32>& bits);

// The lanes that DPP leaves enabled.
u64 dpp_lanes(const Wave& wave, const Instruction& in);

// Writes `bits` to the active lanes of a register, through DPP's masks and SDWA's field.
void write_result(Wave& wave, const Instruction& in, int index, const Lanes<u32>& bits);

inline u64 active_lanes(const Wave& wave, const Instruction& in) {
  return in.has(kDpp) ? dpp_lanes(wave, in) : wave.exec();
}

inline void write_lanes(Lanes<u32>& to, const Lanes<u32>& from, u64 mask) {
  if (mask == kAllLanes) {
    to = from;
    return;
  }
  for (int half = 0; half < 2; ++half) {
    const auto bits = static_cast<u32>(mask >> 32 * half);
    for (int i = 0; i < 32; ++i) {
      const u32 keep = (bits >> i & 1) - 1;
      to[32 * half + i] = (to[32 * half + i] & keep) | (from[32 * half + i] & ~keep);
    }
  }
}

// One source in every lane. `slot` counts the sources; `first` is the index of source 0 among the operands.
template <class T>
Lanes<T> read_source(const Wave& wave, const Instruction& in, int slot, int first = 1) {
  const Operand& operand = in.operands[first + slot];
  Lanes<T> out;
  if (sizeof(T) < 8 && (in.has(kDpp | kSdwa | kOpSel) || operand.high_half)) {
    Lanes<u32> bits;
    if (operand.kind == Operand::Kind::real) {
      bits.fill(to_bits(wave.scalar<T>(operand)));
    } else {
      select_source(wave, in, operand, slot, sizeof(T) == 2, bits);
    }
    for (int i = 0; i < kLanes; ++i) out[i] = from_bits<T>(bits[i]);
  } else if (operand.kind != Operand::Kind::vector) {
    out.fill(wave.scalar<T>(operand));
  } else {
    const Lanes<u32>& low = wave.v[operand.index];
    const Lanes<u32>& high = wave.v[operand.index + 1];
    for (int i = 0; i < kLanes; ++i) out[i] = from_bits<T>(sizeof(T) == 8 ? low[i] | u64{high[i]} << 32 : low[i]);
  }
  if (operand.negate || operand.absolute) {
    constexpr u64 kSign = u64{1} << (8 * sizeof(T) - 1);
    const auto keep = static_cast<BitsOf<T>>(operand.absolute ? ~kSign : ~u64{0});
    const auto flip = static_cast<BitsOf<T>>(operand.negate ? kSign : 0);
    for (T& value : out) value = from_bits<T>((to_bits(value) & keep) ^ flip);
  }
  return out;
}

// What a 16-bit result does to the other half of its register. On CDNA, VOP1 and VOP2 zero it, and VOP3-only opcodes
// keep it. RDNA always keeps it.
enum class OtherHalf : u8 { zeroed, kept };

template <class T>
void write_destination(Wave& wave, const Instruction& in, const Lanes<T>& values, OtherHalf other = OtherHalf::zeroed,
                       int sources = 0) {
  const int index = in.operands[0].index;
  Lanes<u32> bits;
  for (int i = 0; i < kLanes; ++i) bits[i] = static_cast<u32>(to_bits(values[i]));
  if (sizeof(T) == 2 && (other == OtherHalf::kept || is_rdna(wave.arch))) {
    const int shift = in.operands[0].high_half ? 16 : 16 * (in.op_sel >> sources & 1);
    for (int i = 0; i < kLanes; ++i) bits[i] = (wave.v[index][i] & ~(0xffffU << shift)) | bits[i] << shift;
  }
  if (in.has(kDpp | kSdwa)) {
    write_result(wave, in, index, bits);
  } else {
    write_lanes(wave.v[index], bits, wave.exec());
  }
  if constexpr (sizeof(T) == 8) {
    for (int i = 0; i < kLanes; ++i) bits[i] = static_cast<u32>(to_bits(values[i]) >> 32);
    write_lanes(wave.v[index + 1], bits, wave.exec());
  }
}

// Applies Function to every lane's sources.
template <class Function>
auto map_lanes(const Wave& wave, const Instruction& in, int first = 1) {
  using S = Signature<Function>;
  Lanes<typename S::Result> result;
  [&]<size_t... kSlot>(std::index_sequence<kSlot...>) {
    [&](const auto&... source) {
      for (int i = 0; i < kLanes; ++i) result[i] = Function{}(source[i]...);
    }(read_source<std::tuple_element_t<kSlot, typename S::Tuple>>(wave, in, kSlot, first)...);
  }(std::make_index_sequence<S::kArity>{});
  return result;
}

template <class Function, OtherHalf kOther>
void execute_valu(Wave& wave, const Instruction& in) {
  using Result = Signature<Function>::Result;
  Lanes<Result> result = map_lanes<Function>(wave, in);
  if constexpr (kIsFloat<Result>) {
    if (in.has(kClamp)) std::ranges::transform(result, result.begin(), clamp_to_unit<Result>);
  }
  write_destination(wave, in, result, kOther, Signature<Function>::kArity);
}

template <class Function>
constexpr u16 modifiers_of(Arch arch) {
  using S = Signature<Function>;
  using First = std::tuple_element_t<0, typename S::Tuple>;
  using Last = std::tuple_element_t<S::kArity - 1, typename S::Tuple>;
  u16 modifiers = kNoModifiers;
  if (sizeof(typename S::Result) < 8 && sizeof(First) < 8 && sizeof(Last) < 8) modifiers |= kSdwa | kDpp;
  if (is_rdna(arch) && (sizeof(typename S::Result) == 2 || sizeof(First) == 2)) modifiers |= kOpSel;
  if (kIsFloat<First>) modifiers |= kSignModifiers;
  if (kIsFloat<typename S::Result>) modifiers |= kClamp;
  return modifiers;
}

// d = function(sources...)
template <class Function>
void valu(OpcodeTable& table, const std::string& name, Function /*function*/, u16 more_modifiers = kNoModifiers) {
  table.add(name, {execute_valu<Function, OtherHalf::zeroed>,
                   static_cast<u16>(modifiers_of<Function>(table.arch()) | more_modifiers)});
}

// The same for a 16-bit opcode that picks its halves with op_sel.
template <class Function>
void valu_op_sel(OpcodeTable& table, const std::string& name, Function /*function*/) {
  table.add(name,
            {execute_valu<Function, OtherHalf::kept>, static_cast<u16>(modifiers_of<Function>(table.arch()) | kOpSel)});
}

// d = function(sources..., d)
template <class Function>
void valu_accumulate(OpcodeTable& table, const std::string& name, Function /*function*/) {
  const Handler execute = [](Wave& wave, const Instruction& in) {
    using T = Signature<Function>::Result;
    using Source = std::tuple_element_t<0, typename Signature<Function>::Tuple>;
    const Lanes<Source> a = read_source<Source>(wave, in, 0);
    const Lanes<Source> b = read_source<Source>(wave, in, 1);
    const int shift = in.operands[0].high_half ? 16 : 0;
    Lanes<T> result;
    for (int i = 0; i < kLanes; ++i) {
      result[i] = Function{}(a[i], b[i], from_bits<T>(wave.v[in.operands[0].index][i] >> shift));
    }
    write_destination(wave, in, result, OtherHalf::zeroed, 3);
  };
  table.add(name, {execute, static_cast<u16>(kSignModifiers | kDpp | (is_rdna(table.arch()) ? kOpSel : 0))});
}

}  // namespace tilefuzz::emu
