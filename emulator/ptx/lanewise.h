// An opcode that is a lambda over one lane's values. The lambda's types give the operands theirs.
#pragma once

#include <tuple>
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

// Computes a function for all lanes, active or not.
template <class Function>
class LaneMap {
 public:
  // Decodes the sources, from operand 1 on.
  LaneMap(Decoder& d, Function function) : LaneMap(d, function, Slots{}) {}

  [[gnu::always_inline]] auto operator()(const Warp& w) const { return compute(w, Slots{}); }

 private:
  using S = Signature<Function>;
  using Slots = std::make_index_sequence<S::kArity>;
  template <size_t kSlot>
  using Parameter = std::tuple_element_t<kSlot, typename S::Tuple>;

  template <size_t... kSlot>
  LaneMap(Decoder& d, Function function, std::index_sequence<kSlot...> /*slots*/)
      : sources_{source_of<Parameter<kSlot>>(d, 1 + kSlot)...}, function_(function) {}

  template <size_t... kSlot>
  [[nodiscard, gnu::always_inline]] auto compute(const Warp& w, std::index_sequence<kSlot...> /*slots*/) const {
    const std::tuple rows{w.row<Cell<Parameter<kSlot>>>(sources_[kSlot]).data()...};
    Lanes<Cell<typename S::Result>> result;
    for (int i = 0; i < kLanes; ++i) {
      const auto value = function_(from_bits<Parameter<kSlot>>(std::get<kSlot>(rows)[i])...);
      if constexpr (std::is_same_v<typename S::Result, bool>) {
        result[i] = value ? 1 : 0;
      } else {
        result[i] = to_bits(value);
      }
    }
    return result;
  }

  std::array<Value, S::kArity> sources_;
  [[no_unique_address]] Function function_;
};

// d = function(sources...)
template <class Function>
Execute lanewise(Decoder& d, Function function) {
  using Result = Signature<Function>::Result;
  const Value to = d.destination(0, kScalarOf<Result>);
  d.require(d.operands() == 1 + Signature<Function>::kArity && to.is_wide() == (sizeof(Result) == 8));
  return [to, compute = LaneMap(d, function)](Warp& w, u32 lanes) { w.write(to, compute(w), lanes); };
}

// Calls `make` with a zero of the C++ type that an integer type is.
template <class Make>
auto with_integer(const Decoder& d, Scalar type, const Make& make) {
  d.require(!type.is_real() && type.count == 1);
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
