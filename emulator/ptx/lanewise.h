// An opcode that is a lambda over one lane's values. The lambda's types give the operands theirs.
#pragma once

#include "emulator/ptx/opcodes.h"

namespace tilefuzz::emu::ptx {

template <class T>
constexpr Scalar kScalarOf{.bits = 8 * sizeof(T)};

template <class T>
Value source_of(Decoder& d, size_t index) {
  const Value value = d.source(index, kScalarOf<T>);
  d.require(value.is_wide() == (sizeof(T) == 8));
  return value;
}

// Decodes the sources, from operand 1 on, and returns what computes the function for all lanes, active or not.
template <class Function>
auto map_lanes(Decoder& d, Function function) {
  using S = Signature<Function>;
  return [&]<size_t... kSlot>(std::index_sequence<kSlot...>) {
    const std::array sources{source_of<std::tuple_element_t<kSlot, typename S::Tuple>>(d, 1 + kSlot)...};
    return [=](const Warp& w) {
      Lanes<Cell<typename S::Result>> result;
      [&](const auto&... row) {
        for (int i = 0; i < kLanes; ++i) {
          const auto value = function(from_bits<std::tuple_element_t<kSlot, typename S::Tuple>>(row[i])...);
          if constexpr (std::is_same_v<typename S::Result, bool>) {
            result[i] = value ? 1 : 0;
          } else {
            result[i] = to_bits(value);
          }
        }
      }(w.row<Cell<std::tuple_element_t<kSlot, typename S::Tuple>>>(sources[kSlot])...);
      return result;
    };
  }(std::make_index_sequence<S::kArity>{});
}

// d = function(sources...)
template <class Function>
Execute lanewise(Decoder& d, Function function) {
  using Result = Signature<Function>::Result;
  const Value to = d.destination(0, kScalarOf<Result>);
  d.require(d.operands() == 1 + Signature<Function>::kArity && to.is_wide() == (sizeof(Result) == 8));
  return [to, compute = map_lanes(d, function)](Warp& w, u32 lanes) { w.write(to, compute(w), lanes); };
}

// Calls `make` with a zero of the C++ type that an integer type is.
template <class Make>
auto with_integer(const Decoder& d, Scalar type, const Make& make) {
  d.require(!type.is_real());
  if (type.bits == 16) return type.is_signed() ? make(i16{}) : make(u16{});
  if (type.bits == 32) return type.is_signed() ? make(i32{}) : make(u32{});
  d.require(type.bits == 64);
  return type.is_signed() ? make(i64{}) : make(u64{});
}

// The same, where the sign makes no difference.
template <class Make>
auto with_bits(const Decoder& d, Scalar type, const Make& make) {
  if (type.width() == 16) return make(u16{});
  if (type.width() == 32) return make(u32{});
  d.require(type.width() == 64);
  return make(u64{});
}

}  // namespace tilefuzz::emu::ptx
