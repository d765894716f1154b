// Conversions of values, and of addresses between spaces (PTX ISA, 9.7.9).
#include "emulator/ptx/lanewise.h"
#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

// The bounds of an integer type.
__int128 least_of(Scalar type) { return type.is_signed() ? -(__int128{1} << (type.bits - 1)) : 0; }
__int128 most_of(Scalar type) { return (__int128{1} << (type.bits - (type.is_signed() ? 1 : 0))) - 1; }

__int128 integer_of(Scalar type, u64 bits) {
  return type.is_signed() ? __int128{static_cast<i64>(type.extend(bits))} : __int128{type.extend(bits)};
}

double round_to_integer(double x, Round round) {
  if (round == Round::nearest) return std::rint(x);
  return round == Round::zero ? std::trunc(x) : round == Round::down ? std::floor(x) : std::ceil(x);
}

class Conversion {
 public:
  explicit Conversion(Decoder& d)
      : to(d.type()),
        from(d.type()),
        to_integer_(d.take_any({"rni", "rzi", "rmi", "rpi"})),
        round_(static_cast<Round>(std::max(d.take_any({"rn", "rz", "rm", "rp", "rna"}), 0))),
        flushes_(d.take("ftz")),
        saturates_(d.take("sat")),
        stays_finite_(d.take("satfinite")),
        rectifies_(d.take("relu")) {
    d.require(to.width() <= 64 && from.width() <= 64 && (to.bits < 64 || round_ == Round::nearest));
  }

  [[nodiscard]] bool is_plain() const {
    return to_integer_ < 0 && round_ == Round::nearest && !flushes_ && !saturates_ && !stays_finite_ && !rectifies_;
  }

  // One element.
  [[nodiscard]] u64 apply(u64 bits, int index) const {
    if (!from.is_real() && !to.is_real()) return std::clamp(integer_of(from, bits), least_of(to), most_of(to));
    double x = from.is_real() ? real_of(from, bits, index) : real_of_integer(bits);
    // These two are done on the bits, which a NaN keeps.
    if (std::isnan(x) && from.format == Type::bf16 && to == kF32) return (bits & 0xffff) << 16;
    if (std::isnan(x) && round_ == Round::away) return bits & 0xffffe000;
    if (flushes_ && from == kF32) x = flush_subnormal(from, x);
    if (to_integer_ >= 0) x = round_to_integer(x, static_cast<Round>(to_integer_));
    if (!to.is_real()) {
      if (std::isnan(x)) return to.bits == 64 || from.bits == 64 ? to.extend(u64{1} << (to.bits - 1)) : 0;
      return std::clamp(static_cast<__int128>(std::clamp(x, -0x1p100, 0x1p100)), least_of(to), most_of(to));
    }
    if (saturates_) x = clamp_to_unit(x);
    if (rectifies_ && x <= 0) x = 0;
    if (flushes_ && to == kF32) x = flush_subnormal(to, x);
    return bits_of(to, x, round_, stays_finite_);
  }

  const Scalar to;
  const Scalar from;

 private:
  [[nodiscard]] double real_of_integer(u64 bits) const {
    if (from.bits < 64) return static_cast<double>(static_cast<i64>(from.extend(bits)));
    const u64 low = bits & UINT32_MAX;
    const auto high = static_cast<double>(integer_of(from, bits - low));
    return to.bits == 64 ? high + static_cast<double>(low)
                         : add_for_rounding(high, static_cast<double>(low), Round::nearest);
  }

  int to_integer_;
  Round round_;
  bool flushes_;
  bool saturates_;
  bool stays_finite_;
  bool rectifies_;
};

// The usual conversions, for all lanes at once. Empty for any other.
Execute decode_plain_convert(Decoder& d, const Conversion& c) {
  const auto is = [](Scalar type, std::string_view name) { return type == Scalar::named(name); };
  const auto to_f16 = [](float x) -> u16 { return std::isnan(x) ? 0x7fff : to_bits(static_cast<f16>(x)); };
  const auto to_bf16 = [](float x) -> u16 {
    return std::isnan(x) ? 0x7fff : (to_bits(x) + 0x7fff + (to_bits(x) >> 16 & 1)) >> 16;
  };
  if (is(c.to, "f32") && is(c.from, "f16")) return lanewise(d, [](u16 x) { return canonical(from_bits<f16>(x)); });
  if (is(c.to, "f32") && is(c.from, "bf16")) return lanewise(d, [](u16 x) { return u32{x} << 16; });
  if (is(c.to, "f32") && is(c.from, "s32")) return lanewise(d, [](i32 x) { return static_cast<float>(x); });
  if (is(c.to, "f16") && is(c.from, "f32")) return lanewise(d, to_f16);
  if (is(c.to, "bf16") && is(c.from, "f32")) return lanewise(d, to_bf16);
  if (is(c.to, "f16x2") && is(c.from, "f32"))
    return lanewise(d, [=](float a, float b) { return u32{to_f16(a)} << 16 | to_f16(b); });
  if (is(c.to, "bf16x2") && is(c.from, "f32"))
    return lanewise(d, [=](float a, float b) { return u32{to_bf16(a)} << 16 | to_bf16(b); });
  if (is(c.to, "s64") && is(c.from, "s32")) return lanewise(d, [](i32 x) { return i64{x}; });
  if (is(c.to, "u64") && is(c.from, "u32")) return lanewise(d, [](u32 x) { return u64{x}; });
  if (is(c.to, "u32") && is(c.from, "u64")) return lanewise(d, [](u64 x) { return static_cast<u32>(x); });
  return {};
}

Execute decode_convert(Decoder& d) {
  const Conversion c(d);
  const Value to = d.destination(0, c.to);
  const Value first = d.source(1, c.from);
  // A register may be wider than its type.
  if (c.is_plain() && to.is_wide() == (c.to.width() == 64) && first.is_wide() == (c.from.width() == 64)) {
    if (Execute plain = decode_plain_convert(d, c)) return plain;
  }
  if (!c.from.is_real() && !c.to.is_real() && c.is_plain()) {
    return [=](Warp& w, u32 lanes) {
      Lanes<u64> bits = w.get(first);
      for (u64& x : bits) x = c.to.extend(c.from.extend(x));
      w.set(to, bits, lanes);
    };
  }
  // Of two sources, the first goes to the upper half.
  const bool has_two = c.to.count == 2 && c.from.count == 1;
  d.require(d.operands() == (has_two ? 3 : 2) && c.to.count >= c.from.count);
  return [=, low = has_two ? d.source(2, c.from) : first](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      u64 result = c.apply(w.get(low, lane), 0);
      if (c.to.count == 2) result |= c.apply(w.get(first, lane), c.from.count - 1) << c.to.bits;
      w.set(to, lane, result);
    });
  };
}

// cvt.pack.sat.s8.s32.b32 d, a, b, c shifts a and b in below c.
Execute decode_pack(Decoder& d) {
  const Scalar to = d.type();
  d.require(d.take("sat") && d.type().is_signed() && to.bits <= 16);
  const auto pair = [to](i32 a, i32 b) {
    const auto narrow = [&](i32 x) {
      return static_cast<u32>(std::clamp<__int128>(x, least_of(to), most_of(to))) & ((1U << to.bits) - 1);
    };
    return narrow(a) << to.bits | narrow(b);
  };
  if (!d.take_type()) return lanewise(d, pair);
  return lanewise(d, [=](i32 a, i32 b, u32 c) { return static_cast<u32>(u64{c} << 2 * to.bits | pair(a, b)); });
}

u64 window_of(Space space) {
  return space == Space::shared || space == Space::cluster ? kSharedWindow : space == Space::local ? kLocalWindow : 0;
}

Execute decode_convert_address(Decoder& d) {
  const Space space = d.space();
  const bool is_from_generic = d.take("to");
  d.require(d.type().bits == 64);
  if (!is_from_generic && (space == Space::argument || space == Space::constant)) {
    // Such an address may have been through a register of 32 bits.
    const u64 start = space == Space::argument ? kArgumentsAddress : kConstantsAddress;
    return lanewise(d, [start](u64 address) { return start + static_cast<u32>(address); });
  }
  const u64 shift = is_from_generic ? 0 - window_of(space) : window_of(space);
  return lanewise(d, [shift](u64 address) { return address + shift; });
}

Execute decode_is_space(Decoder& d) {
  const Space space = d.space();
  d.require(space != Space::generic);
  return [space, to = d.predicate_destination(d.operand(0)), from = d.source(1, kB64)](Warp& w, u32 lanes) {
    u32 truths = 0;
    for_each_lane(lanes, [&](int lane) {
      const u64 address = w.get(from, lane);
      const auto is_in = [&](u64 window) { return Memory::region_of(address) == Memory::region_of(window); };
      bool is_inside =
          is_in(window_of(space)) && (space != Space::shared || rank_of(static_cast<u32>(address)) == w.cta->rank);
      if (space == Space::global)
        is_inside = !is_in(kSharedWindow) && !is_in(kLocalWindow) && !is_in(kConstantsAddress);
      if (space == Space::constant) is_inside = is_in(kConstantsAddress);
      if (space == Space::argument) is_inside = is_in(kArgumentsAddress);
      truths |= static_cast<u32>(is_inside) << lane;
    });
    w.set(to, truths, lanes);
  };
}

Execute decode_map_address(Decoder& d) {
  d.space();
  return with_bits(d, d.type(), [&]<class T>(T) {
    return lanewise(d, [](T address, u32 rank) -> T {
      return (u64{address} >> 32 << 32) | in_rank(rank, static_cast<u32>(address));
    });
  });
}

Execute decode_get_rank(Decoder& d) {
  d.space();
  return with_bits(d, d.type(), [&]<class T>(T) {
    return lanewise(d, [](T address) { return rank_of(static_cast<u32>(address)); });
  });
}

}  // namespace

void add_convert_ops(Opcodes& table) {
  table["cvt"] = decode_convert;
  table["cvt.pack"] = decode_pack;
  table["cvta"] = decode_convert_address;
  table["isspacep"] = decode_is_space;
  table["mapa"] = decode_map_address;
  table["getctarank"] = decode_get_rank;
}

}  // namespace tilefuzz::emu::ptx
