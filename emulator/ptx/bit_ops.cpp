// Logic, shifts and bit fields (PTX ISA, 9.7.1 and 9.7.8).
#include "emulator/ptx/lanewise.h"

namespace tilefuzz::emu::ptx {
namespace {

template <class Function>
Execute decode_logic(Decoder& d) {
  const Scalar type = d.type();
  if (type != kPredicate) {
    return with_bits(d, type, [&]<class T>(T) { return lanewise(d, [](T a, T b) -> T { return Function{}(a, b); }); });
  }
  return [to = d.predicate_destination(d.operand(0)), a = d.predicate(d.operand(1)), b = d.predicate(d.operand(2))](
             Warp& w, u32 lanes) { w.set(to, Function{}(w.test(a), w.test(b)), lanes); };
}

Execute decode_not(Decoder& d) {
  const Scalar type = d.type();
  if (type != kPredicate)
    return with_bits(d, type, [&]<class T>(T) { return lanewise(d, [](T a) -> T { return ~a; }); });
  return [to = d.predicate_destination(d.operand(0)), a = d.predicate(d.operand(1))](Warp& w, u32 lanes) {
    w.set(to, ~w.test(a), lanes);
  };
}

// A shift by the width or more leaves only the fill.
template <class T>
T shift_right(T a, u32 count) {
  constexpr u32 kBits = 8 * sizeof(T);
  return count < kBits ? a >> count : std::is_signed_v<T> ? a >> (kBits - 1) : 0;
}

template <class T>
T shift_left(T a, u32 count) {
  return count < 8 * sizeof(T) ? a << count : 0;
}

template <class T>
T extract(T a, u32 position, u32 length) {
  position &= 0xff;
  length &= 0xff;
  return position < 8 * sizeof(T) || length == 0 ? extract_field(a, position, length) : shift_right(a, position);
}

Execute decode_funnel_shift(Decoder& d) {
  const bool is_left = d.require_any({"r", "l"}) == 1;
  const bool wraps = d.require_any({"clamp", "wrap"}) == 1;
  d.type();
  return lanewise(d, [=](u32 low, u32 high, u32 count) {
    const u32 shift = wraps ? count & 31 : std::min(count, 32U);
    return static_cast<u32>((u64{high} << 32 | low) >> (is_left ? 32 - shift : shift));
  });
}

Execute decode_find(Decoder& d) {
  const bool gives_shift = d.take("shiftamt");
  return with_integer(d, d.type(), [&]<class T>(T) {
    return lanewise(d, [=](T a) -> u32 {
      const auto bits = to_bits<T>(a < 0 ? ~a : a);
      return bits == 0 ? ~0U : gives_shift ? std::countl_zero(bits) : std::bit_width(bits) - 1;
    });
  });
}

u32 permute_bytes(u32 a, u32 b, u32 selectors) {
  u32 result = 0;
  for (int i = 0; i < 4; ++i, selectors >>= 4) {
    const u32 byte = ((selectors & 4) != 0 ? b : a) >> 8 * (selectors & 3) & 0xff;
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

u32 look_up(u32 a, u32 b, u32 c, u32 table) {
  u32 result = 0;
  for (u32 row = 0; row < 8; ++row) {
    const auto literal = [&](u32 x, u32 bit) { return (row & bit) != 0 ? x : ~x; };
    result |= literal(a, 4) & literal(b, 2) & literal(c, 1) & (0 - (table >> row & 1));
  }
  return result;
}

}  // namespace

void add_bit_ops(Opcodes& table) {
  table["and"] = decode_logic<std::bit_and<>>;
  table["or"] = decode_logic<std::bit_or<>>;
  table["xor"] = decode_logic<std::bit_xor<>>;
  table["not"] = decode_not;
  table["shf"] = decode_funnel_shift;
  table["bfind"] = decode_find;
  table["prmt.b32"] = [](Decoder& d) {
    return lanewise(d, [](u32 a, u32 b, u32 c) { return permute_bytes(a, b, c); });
  };
  table["lop3.b32"] = [](Decoder& d) {
    return lanewise(d, [](u32 a, u32 b, u32 c, u32 t) { return look_up(a, b, c, t); });
  };
  table["brev.b32"] = [](Decoder& d) { return lanewise(d, [](u32 a) { return __builtin_bitreverse32(a); }); };
  table["brev.b64"] = [](Decoder& d) { return lanewise(d, [](u64 a) -> u64 { return __builtin_bitreverse64(a); }); };

  const auto add_unsigned = [&](const char* name, auto make) {
    table[name] = [make](Decoder& d) {
      return with_bits(d, d.type(), [&](auto zero) { return lanewise(d, make(zero)); });
    };
  };
  add_unsigned("shl", []<class T>(T) { return [](T a, u32 count) { return shift_left(a, count); }; });
  add_unsigned("cnot", []<class T>(T) { return [](T a) -> T { return a == 0 ? 1 : 0; }; });
  add_unsigned("popc", []<class T>(T) { return [](T a) -> u32 { return std::popcount(a); }; });
  add_unsigned("clz", []<class T>(T) { return [](T a) -> u32 { return std::countl_zero(a); }; });
  add_unsigned("bfi", []<class T>(T) {
    return [](T a, T into, u32 position, u32 length) -> T {
      const T field = shift_left<T>(shift_left<T>(1, length & 0xff) - 1, position & 0xff);
      return (into & ~field) | (shift_left(a, position & 0xff) & field);
    };
  });

  const auto add_signed = [&](const char* name, auto make) {
    table[name] = [make](Decoder& d) {
      return with_integer(d, d.type(), [&](auto zero) { return lanewise(d, make(zero)); });
    };
  };
  add_signed("shr", []<class T>(T) { return [](T a, u32 count) { return shift_right(a, count); }; });
  add_signed("bfe",
             []<class T>(T) { return [](T a, u32 position, u32 length) { return extract(a, position, length); }; });
}

}  // namespace tilefuzz::emu::ptx
