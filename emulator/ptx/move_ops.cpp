// Moves, comparisons and selection (PTX ISA, 9.7.6, 9.7.7 and 9.7.9).
#include "emulator/ptx/lanewise.h"
#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

// Each reading is later than the last, so that a timed wait ends.
Execute decode_clock(Decoder& d, Scalar type) {
  return [to = d.destination(0, type)](Warp& w, u32 lanes) {
    w.cluster->clock += 1000;
    w.cluster->has_progressed = true;
    for_each_lane(lanes, [&](int lane) { w.set(to, lane, w.cluster->clock); });
  };
}

// mov.b64 d, {a, b}
Execute decode_pack(Decoder& d, Scalar type) {
  const Scalar part{.bits = type.bits / static_cast<int>(d.items(1).size())};
  d.require(part.bits >= 8 && part.bits <= 64);
  std::vector<Value> parts;
  for (const Node& node : d.items(1)) parts.push_back(d.source(node, part));
  return [=, to = d.destination(0, type)](Warp& w, u32 lanes) {
    std::array<Lanes<u64>, 2> halves{};
    for (size_t i = 0; i < parts.size(); ++i) {
      const Lanes<u64> bits = w.get(parts[i]);
      const size_t shift = i * part.bits;
      for (int lane = 0; lane < kLanes; ++lane) halves[shift / 64][lane] |= part.extend(bits[lane]) << shift % 64;
    }
    w.set(to, halves[0], lanes);
    if (type.bits == 128) w.set(to.upper_half(), halves[1], lanes);
  };
}

// mov.b64 {a, b}, d
Execute decode_unpack(Decoder& d, Scalar type) {
  const Scalar part{.bits = type.bits / static_cast<int>(d.items(0).size())};
  d.require(part.bits >= 8 && part.bits <= 64);
  std::vector<Value> parts;
  for (const Node& node : d.items(0)) parts.push_back(d.destination(node, part));
  return [=, from = d.source(1, type)](Warp& w, u32 lanes) {
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t shift = i * part.bits;
      Lanes<u64> bits = w.get(shift < 64 ? from : from.upper_half());
      for (u64& x : bits) x = part.extend(x >> shift % 64);
      w.set(parts[i], bits, lanes);
    }
  };
}

Execute decode_move(Decoder& d) {
  const Scalar type = d.type();
  d.only_moves();
  if (type == kPredicate) {
    return [to = d.predicate_destination(d.operand(0)), from = d.predicate(d.operand(1))](Warp& w, u32 lanes) {
      w.set(to, w.test(from), lanes);
    };
  }
  if (d.operand(1).name.starts_with("%clock") || d.operand(1).name.starts_with("%globaltimer"))
    return decode_clock(d, type);
  if (d.items(1).size() > 1) return decode_pack(d, type);
  if (d.items(0).size() > 1) return decode_unpack(d, type);
  if (type.width() == 32) d.only_copies(d.destination(0, type), d.source(1, type));
  if (type.bits != 128) return with_bits(d, type, [&]<class T>(T) { return lanewise(d, [](T a) { return a; }); });
  return [to = d.destination(0, type), from = d.source(1, type)](Warp& w, u32 lanes) {
    w.set(to, w.get(from), lanes);
    w.set(to.upper_half(), w.get(from.upper_half()), lanes);
  };
}

Execute decode_select(Decoder& d) {
  d.only_moves();
  return with_bits(d, d.type(), [&]<class T>(T) -> Execute {
    const Value to = d.destination(0, kScalarOf<T>);
    d.require(to.is_wide() == (sizeof(T) == 8));
    return [to, a = source_of<T>(d, 1), b = source_of<T>(d, 2), p = d.predicate(d.operand(3))](Warp& w, u32 lanes) {
      const u32 truths = w.test(p);
      Lanes<Cell<T>> result = w.row<Cell<T>>(b);
      const Lanes<Cell<T>>& chosen = w.row<Cell<T>>(a);
      for (int i = 0; i < kLanes; ++i) result[i] = (truths >> i & 1) != 0 ? chosen[i] : result[i];
      w.write(to, result, lanes);
    };
  });
}

// A comparison is the set of orderings under which it holds.
enum Ordering : u8 { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

u32 take_comparison(Decoder& d) {
  const int unsigned_form = d.take_any({"lo", "ls", "hi", "hs"});
  if (unsigned_form >= 0) return std::array<u32, 4>{kLess, kLess | kEqual, kGreater, kGreater | kEqual}[unsigned_form];
  return 1 +
         d.require_any({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
}

template <class T>
bool holds(u32 comparison, T a, T b) {
  return (comparison & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

using Compare = std::function<u32(const Warp&)>;

template <class Function>
Compare compare_lanes(Decoder& d, Function function) {
  return [compute = LaneMap(d, function)](const Warp& w) {
    const Lanes<u32> truths = compute(w);
    u32 mask = 0;
    for (int i = 0; i < kLanes; ++i) mask |= truths[i] << i;
    return mask;
  };
}

template <class T>
Compare compare_integers(Decoder& d, u32 comparison) {
  switch (comparison & ~kUnordered & 0xf) {
    case kLess: return compare_lanes(d, [](T a, T b) { return a < b; });
    case kEqual: return compare_lanes(d, [](T a, T b) { return a == b; });
    case kGreater: return compare_lanes(d, [](T a, T b) { return a > b; });
    case kGreater | kEqual: return compare_lanes(d, [](T a, T b) { return a >= b; });
    case kGreater | kLess: return compare_lanes(d, [](T a, T b) { return a != b; });
    default: return compare_lanes(d, [=](T a, T b) { return holds(comparison, a, b); });
  }
}

// Of element `index`, where the type is packed.
Compare decode_comparison(Decoder& d, u32 comparison, Scalar type, bool flushes, int index) {
  if (!type.is_real()) {
    return with_integer(d, type, [&]<class T>(T) { return compare_integers<T>(d, comparison); });
  }
  const auto value = [=](u64 bits) {
    return flushes ? flush_subnormal(type, real_of(type, bits, index)) : real_of(type, bits, index);
  };
  return with_bits(d, type, [&]<class T>(T) {
    return compare_lanes(d, [=](T a, T b) { return holds(comparison, value(a), value(b)); });
  });
}

// The optional .and, .or or .xor with a further predicate.
struct Combination {
  explicit Combination(Decoder& d)
      : kind(d.take_any({"and", "or", "xor"})), other(kind < 0 ? Predicate{} : d.predicate(d.operand(3))) {}

  [[nodiscard]] u32 apply(const Warp& w, u32 truths) const {
    return kind <= 0 ? truths & w.test(other) : kind == 1 ? truths | w.test(other) : truths ^ w.test(other);
  }

  int kind;
  Predicate other;
};

Execute decode_set_predicate(Decoder& d) {
  const u32 comparison = take_comparison(d);
  const Combination combination(d);
  const bool flushes = d.take("ftz");
  const Scalar type = d.type();
  const Compare first = decode_comparison(d, comparison, type, flushes, 0);
  d.require(!d.items(0).empty());
  const Predicate p = d.predicate_destination(d.items(0)[0]);
  if (d.items(0).size() == 1) return [=](Warp& w, u32 lanes) { w.set(p, combination.apply(w, first(w)), lanes); };

  const Compare second =
      decode_comparison(d, type.count == 2 ? comparison : ~comparison, type, flushes, type.count - 1);
  return [=, q = d.predicate_destination(d.items(0)[1])](Warp& w, u32 lanes) {
    const u32 for_q = combination.apply(w, second(w));
    w.set(p, combination.apply(w, first(w)), lanes);
    w.set(q, for_q, lanes);
  };
}

Execute decode_set(Decoder& d) {
  const u32 comparison = take_comparison(d);
  const Combination combination(d);
  const bool flushes = d.take("ftz");
  const Scalar result = d.type();
  const Scalar type = d.type();
  const int bits = result.width() / type.count;
  const u64 truth = result.is_real() ? bits_of(result, 1) : Scalar{.bits = bits}.extend(~u64{0});
  const Compare low = decode_comparison(d, comparison, type, flushes, 0);
  const Compare high = decode_comparison(d, type.count == 2 ? comparison : 0, type, flushes, type.count - 1);
  return [=, to = d.destination(0, result)](Warp& w, u32 lanes) {
    const u32 lows = combination.apply(w, low(w));
    const u32 highs = type.count == 2 ? combination.apply(w, high(w)) : 0;
    for_each_lane(lanes, [&](int i) { w.set(to, i, (lows >> i & 1) * truth | (highs >> i & 1) * truth << 16); });
  };
}

}  // namespace

void add_move_ops(Opcodes& table) {
  table["mov"] = decode_move;
  table["selp"] = decode_select;
  table["setp"] = decode_set_predicate;
  table["set"] = decode_set;
}

}  // namespace tilefuzz::emu::ptx
