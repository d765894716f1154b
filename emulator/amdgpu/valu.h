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

// Lanes are computed 32 at a time, so that a wave of 32 does half the work.
constexpr int kHalfWave = kLanes / 2;

// Calls body(first lane) for each half that the wave has.
template <class Body>
[[gnu::always_inline]] inline void for_each_half(const Wave& wave, const Body& body) {
  const int end = wave.lanes();
  int first = 0;
  do {
    body(first);
    first += kHalfWave;
  } while (first < end);
}

// A bit for each lane for which test(lane) holds.
template <class Test>
[[gnu::always_inline]] inline u64 mask_where(const Wave& wave, const Test& test) {
  u64 mask = 0;
  for_each_half(wave, [&](int first) {
    std::array<u32, kHalfWave> holds;
    for (int i = 0; i < kHalfWave; ++i) holds[i] = test(first + i) ? ~0U : 0;
    // A vector of bools is a bit for each.
    using Signs [[clang::ext_vector_type(kHalfWave)]] = i32;
    using Bits [[clang::ext_vector_type(kHalfWave)]] = bool;
    const Bits bits = __builtin_convertvector(__builtin_bit_cast(Signs, holds) < 0, Bits);
    mask |= u64{__builtin_bit_cast(u32, bits)} << first;
  });
  return mask;
}

// All ones in the lanes of `mask`, and zero in the others.
[[gnu::always_inline]] inline Lanes<u32> spread_mask(const Wave& wave, u64 mask) {
  Lanes<u32> spread;
  for_each_half(wave, [&](int first) {
    const auto bits = static_cast<u32>(mask >> first);
    for (int i = 0; i < kHalfWave; ++i) spread[first + i] = (bits & 1U << i) != 0 ? ~0U : 0;
  });
  return spread;
}

void write_lanes(Lanes<u32>& to, const Lanes<u32>& from, u64 mask);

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

// Values of type T as registers hold them.
template <class T>
using Registers = std::array<Lanes<u32>, sizeof(T) == 8 ? 2 : 1>;

// What `read_source` gives, but a plain register is not copied: read a lane before writing that lane.
template <class T>
class Source {
 public:
  [[gnu::always_inline]] Source(const Wave& wave, const Instruction& in, int slot, int first = 1) {
    const Operand& operand = in.operands[first + slot];
    if (in.has(kDpp | kSdwa | kOpSel | kSignModifiers) || operand.high_half) [[unlikely]] {
      hold_modified(wave, in, slot, first);
    } else if (operand.kind == Operand::Kind::vector) {
      registers_ = &wave.v[operand.index];
    } else {
      const u64 bits = to_bits(wave.scalar<T>(operand));
      for (size_t part = 0; part < held_.size(); ++part) {
        std::fill_n(held_[part].begin(), kHalfWave, bits >> 32 * part);
        if (wave.lanes() == kLanes) std::fill_n(&held_[part][kHalfWave], kHalfWave, bits >> 32 * part);
      }
    }
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  T operator[](int lane) const {
    return from_bits<T>(sizeof(T) == 8 ? registers_[0][lane] | u64{registers_[1][lane]} << 32 : registers_[0][lane]);
  }

 private:
  [[gnu::noinline]] void hold_modified(const Wave& wave, const Instruction& in, int slot, int first) {
    const Lanes<T> values = read_source<T>(wave, in, slot, first);
    for (size_t part = 0; part < held_.size(); ++part) {
      for (int i = 0; i < kLanes; ++i) held_[part][i] = u64{to_bits(values[i])} >> 32 * part;
    }
  }

  Registers<T> held_;
  const Lanes<u32>* registers_ = held_.data();
};

// What a 16-bit result does to the other half of its register. On CDNA, VOP1 and VOP2 zero it, and VOP3-only opcodes
// keep it. RDNA always keeps it.
enum class OtherHalf : u8 { zeroed, kept };

// Writes `bits` to the active lanes of a register, through DPP's masks and SDWA's field.
void write_result(Wave& wave, const Instruction& in, int index, const Lanes<u32>& bits);

// Puts a result in the active lanes of the destination, through its modifiers. `result` is overwritten.
template <class T>
[[gnu::noinline]] void merge_result(Wave& wave, const Instruction& in, Registers<T>& result, OtherHalf other,
                                    int sources) {
  const int index = in.operands[0].index;
  Lanes<u32>& bits = result[0];
  if (wave.lanes() < kLanes) {
    for (Lanes<u32>& part : result) std::fill_n(&part[kHalfWave], kHalfWave, 0);
  }
  if constexpr (kIsFloat<T>) {
    if (in.has(kClamp)) {
      for (u32& x : bits) x = to_bits(clamp_to_unit(from_bits<T>(x)));
    }
  }
  if (sizeof(T) == 2 && (other == OtherHalf::kept || wave.features.has(Feature::true16))) {
    const int shift = in.operands[0].high_half ? 16 : 16 * (in.op_sel >> sources & 1);
    for (int i = 0; i < kLanes; ++i) bits[i] = (wave.v[index][i] & ~(0xffffU << shift)) | bits[i] << shift;
  }
  if (in.has(kDpp | kSdwa)) {
    write_result(wave, in, index, bits);
  } else {
    write_lanes(wave.v[index], bits, wave.exec());
  }
  if constexpr (sizeof(T) == 8) write_lanes(wave.v[index + 1], result[1], wave.exec());
}

// d = compute(lane), in the active lanes. `sources` counts the instruction's sources.
template <class Compute>
[[gnu::always_inline]] inline void write_each_lane(Wave& wave, const Instruction& in, const Compute& compute,
                                                   OtherHalf other = OtherHalf::zeroed, int sources = 0) {
  using T = decltype(compute(0));
  const bool is_direct = sizeof(T) > 2 && !in.has(kDpp | kSdwa | kClamp) && wave.exec() == wave.all_lanes;
  Registers<T> held;
  Lanes<u32>* const to = is_direct ? &wave.v[in.operands[0].index] : held.data();
  for_each_half(wave, [&](int first) {
    // In locals, which cannot overlap a source, so that the loop is vectorised.
    std::array<u32, kHalfWave> low;
    std::array<u32, kHalfWave> high;
    for (int i = 0; i < kHalfWave; ++i) {
      const u64 bits = to_bits(compute(first + i));
      low[i] = static_cast<u32>(bits);
      high[i] = static_cast<u32>(bits >> 32);
    }
    std::memcpy(&to[0][first], low.data(), sizeof(low));
    if constexpr (sizeof(T) == 8) std::memcpy(&to[1][first], high.data(), sizeof(high));
  });
  if (!is_direct) merge_result<T>(wave, in, held, other, sources);
}

template <class T>
void write_destination(Wave& wave, const Instruction& in, const Lanes<T>& values, OtherHalf other = OtherHalf::zeroed,
                       int sources = 0) {
  write_each_lane(wave, in, [&](int lane) { return values[lane]; }, other, sources);
}

template <class Function, OtherHalf kOther>
void execute_valu(Wave& wave, const Instruction& in) {
  using S = Signature<Function>;
  [&]<size_t... kSlot>(std::index_sequence<kSlot...>) {
    [&](const auto&... source) {
      write_each_lane(wave, in, [&](int lane) { return Function{}(source[lane]...); }, kOther, S::kArity);
    }(Source<std::tuple_element_t<kSlot, typename S::Tuple>>(wave, in, kSlot)...);
  }(std::make_index_sequence<S::kArity>{});
}

template <class Function>
constexpr u16 modifiers_of(const Gpu& gpu) {
  using S = Signature<Function>;
  using First = std::tuple_element_t<0, typename S::Tuple>;
  using Last = std::tuple_element_t<S::kArity - 1, typename S::Tuple>;
  u16 modifiers = kNoModifiers;
  if (sizeof(typename S::Result) < 8 && sizeof(First) < 8 && sizeof(Last) < 8) modifiers |= kSdwa | kDpp;
  if (gpu.has(Feature::true16) && (sizeof(typename S::Result) == 2 || sizeof(First) == 2)) modifiers |= kOpSel;
  if (kIsFloat<First>) modifiers |= kSignModifiers;
  if (kIsFloat<typename S::Result>) modifiers |= kClamp;
  return modifiers;
}

// d = function(sources...)
template <class Function>
void valu(OpcodeTable& table, const std::string& name, Function /*function*/, u16 more_modifiers = kNoModifiers) {
  table.add(name, {execute_valu<Function, OtherHalf::zeroed>,
                   static_cast<u16>(modifiers_of<Function>(table.gpu()) | more_modifiers)});
}

// The same for a 16-bit opcode that picks its halves with op_sel.
template <class Function>
void valu_op_sel(OpcodeTable& table, const std::string& name, Function /*function*/) {
  table.add(name,
            {execute_valu<Function, OtherHalf::kept>, static_cast<u16>(modifiers_of<Function>(table.gpu()) | kOpSel)});
}

// d = function(sources..., d)
template <class Function>
void valu_accumulate(OpcodeTable& table, const std::string& name, Function /*function*/) {
  const Handler execute = [](Wave& wave, const Instruction& in) {
    using T = Signature<Function>::Result;
    using Factor = std::tuple_element_t<0, typename Signature<Function>::Tuple>;
    const Source<Factor> a(wave, in, 0);
    const Source<Factor> b(wave, in, 1);
    const Lanes<u32>& d = wave.v[in.operands[0].index];
    const int shift = in.operands[0].high_half ? 16 : 0;
    write_each_lane(
        wave, in, [&](int i) { return Function{}(a[i], b[i], from_bits<T>(d[i] >> shift)); }, OtherHalf::zeroed, 3);
  };
  table.add(name, {execute, static_cast<u16>(kSignModifiers | kDpp | (table.has(Feature::true16) ? kOpSel : 0))});
}

}  // namespace tilefuzz::emu
