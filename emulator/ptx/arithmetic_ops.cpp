// Integer arithmetic (PTX ISA, 9.7.1), and the way in to that of floats.
#include "emulator/ptx/float_ops.h"
#include "emulator/ptx/lanewise.h"

namespace tilefuzz::emu::ptx {
namespace {

template <class T>
using Doubled = std::conditional_t<
    std::is_signed_v<T>, std::conditional_t<sizeof(T) == 2, i32, std::conditional_t<sizeof(T) == 4, i64, __int128>>,
    std::conditional_t<sizeof(T) == 2, u32, std::conditional_t<sizeof(T) == 4, u64, unsigned __int128>>>;

template <class T>
Doubled<T> product(T a, T b) {
  return static_cast<Doubled<T>>(a) * static_cast<Doubled<T>>(b);
}

template <class T>
T wrapping_add(T a, T b) {
  return static_cast<T>(to_bits(a) + to_bits(b));
}

template <class T>
Execute decode_multiply(Decoder& d, bool adds) {
  const auto finish = [&](auto multiply) {
    using Result = Signature<decltype(multiply)>::Result;
    if (!adds) return lanewise(d, multiply);
    return lanewise(d, [=](T a, T b, Result c) { return wrapping_add(multiply(a, b), c); });
  };
  if (d.take("lo")) return finish([](T a, T b) { return static_cast<T>(Cell<T>{to_bits(a)} * to_bits(b)); });
  if (d.take("hi")) return finish([](T a, T b) { return static_cast<T>(product(a, b) >> 8 * sizeof(T)); });
  if constexpr (sizeof(T) < 8) {
    if (d.take("wide")) return finish([](T a, T b) { return product(a, b); });
  }
  d.fail();
}

// The manual leaves a division by zero open. Hardware gives all ones.
template <class T>
Execute decode_integer_op(Decoder& d, const std::string& name) {
  constexpr auto kOnes = static_cast<T>(-1);
  constexpr auto kNegate = [](T a) { return static_cast<T>(0 - to_bits(a)); };
  if (name == "add") return lanewise(d, [](T a, T b) { return wrapping_add(a, b); });
  if (name == "sub") return lanewise(d, [](T a, T b) { return static_cast<T>(to_bits(a) - to_bits(b)); });
  if (name == "mul" || name == "mad") return decode_multiply<T>(d, name == "mad");
  if (name == "neg") return lanewise(d, kNegate);
  if (name == "abs") return lanewise(d, [=](T a) { return a < 0 ? kNegate(a) : a; });
  if (name == "min") return lanewise(d, [](T a, T b) { return std::min(a, b); });
  if (name == "max") return lanewise(d, [](T a, T b) { return std::max(a, b); });
  constexpr auto kIsMinusOne = [](T b) { return std::is_signed_v<T> && b == kOnes; };
  if (name == "div")
    return lanewise(d, [=](T a, T b) -> T { return b == 0 ? kOnes : kIsMinusOne(b) ? kNegate(a) : a / b; });
  if (name == "rem") return lanewise(d, [=](T a, T b) -> T { return b == 0 ? kOnes : kIsMinusOne(b) ? 0 : a % b; });
  d.fail();
}

template <class T>
Execute decode_packed_op(Decoder& d, const std::string& name) {
  const T least = d.take("relu") ? 0 : std::numeric_limits<T>::min();
  const auto on_halves = [&](auto function) {
    return lanewise(d, [=](u32 a, u32 b) {
      const auto half = [&](int shift) {
        const T result = std::max(function(static_cast<T>(a >> shift), static_cast<T>(b >> shift)), least);
        return u32{static_cast<u16>(result)} << shift;
      };
      return half(0) | half(16);
    });
  };
  if (name == "add") return on_halves(wrapping_add<T>);
  if (name == "min") return on_halves([](T a, T b) { return std::min(a, b); });
  if (name == "max") return on_halves([](T a, T b) { return std::max(a, b); });
  d.fail();
}

Execute decode_arithmetic(Decoder& d, const std::string& name) {
  const Scalar type = d.type();
  if (type.is_real()) return decode_float_op(d, name, type);
  if (type.count == 2) return type.is_signed() ? decode_packed_op<i16>(d, name) : decode_packed_op<u16>(d, name);
  return with_integer(d, type, [&]<class T>(T) { return decode_integer_op<T>(d, name); });
}

// dp4a takes four bytes of each operand, and dp2a two halves of the first and two bytes of the second.
Execute decode_dot(Decoder& d, int terms) {
  const Scalar a_type{.kind = d.type().kind, .bits = 32 / terms};
  const Scalar b_type{.kind = d.type().kind, .bits = 8};
  const int first = terms == 2 ? 2 * d.require_any({"lo", "hi"}) : 0;
  return lanewise(d, [=](u32 a, u32 b, u32 sum) {
    for (int i = 0; i < terms; ++i) sum += a_type.extend(a >> i * a_type.bits) * b_type.extend(b >> 8 * (first + i));
    return sum;
  });
}

}  // namespace

void add_arithmetic_ops(Opcodes& table) {
  for (const std::string name : {"add", "sub",      "mul", "mad",  "fma",   "div", "rem", "neg", "abs", "min",
                                 "max", "copysign", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}) {
    table[name] = [name](Decoder& d) { return decode_arithmetic(d, name); };
  }
  table["dp4a"] = [](Decoder& d) { return decode_dot(d, 4); };
  table["dp2a"] = [](Decoder& d) { return decode_dot(d, 2); };
}

}  // namespace tilefuzz::emu::ptx
