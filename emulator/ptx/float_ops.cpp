// Approximate instructions are computed exactly, and then rounded.
#include "emulator/ptx/float_ops.h"

#include "emulator/ptx/lanewise.h"
#include "emulator/ptx/reals.h"

namespace tilefuzz::emu::ptx {
namespace {

struct Inputs {
  double a;
  double b;
  double c;
  Round round;
  bool is_double;

  [[nodiscard]] double add(double x, double y) const { return is_double ? x + y : add_for_rounding(x, y, round); }
  [[nodiscard]] double fused() const { return is_double ? std::fma(a, b, c) : add(a * b, c); }
  // The zeros are ordered.
  [[nodiscard]] double least() const { return a == b && std::signbit(b) ? b : a == b ? a : std::fmin(a, b); }
  [[nodiscard]] double most() const { return a == b && std::signbit(a) ? b : a == b ? a : std::fmax(a, b); }
};

struct Operation {
  size_t arity;
  double (*compute)(const Inputs& x);
};

const std::map<std::string_view, Operation> kOperations{
    {"add", {2, [](const Inputs& x) { return x.add(x.a, x.b); }}},
    {"sub", {2, [](const Inputs& x) { return x.add(x.a, -x.b); }}},
    {"mul", {2, [](const Inputs& x) { return x.a * x.b; }}},
    {"fma", {3, [](const Inputs& x) { return x.fused(); }}},
    {"mad", {3, [](const Inputs& x) { return x.fused(); }}},
    {"div", {2, [](const Inputs& x) { return x.a / x.b; }}},
    {"neg", {1, [](const Inputs& x) { return -x.a; }}},
    {"abs", {1, [](const Inputs& x) { return std::abs(x.a); }}},
    {"min", {2, [](const Inputs& x) { return x.least(); }}},
    {"max", {2, [](const Inputs& x) { return x.most(); }}},
    {"copysign", {2, [](const Inputs& x) { return std::copysign(x.b, x.a); }}},
    {"rcp", {1, [](const Inputs& x) { return 1 / x.a; }}},
    {"sqrt", {1, [](const Inputs& x) { return std::sqrt(x.a); }}},
    {"rsqrt", {1, [](const Inputs& x) { return 1 / std::sqrt(x.a); }}},
    {"ex2", {1, [](const Inputs& x) { return std::exp2(x.a); }}},
    {"lg2", {1, [](const Inputs& x) { return std::log2(x.a); }}},
    {"sin", {1, [](const Inputs& x) { return std::sin(x.a); }}},
    {"cos", {1, [](const Inputs& x) { return std::cos(x.a); }}},
    {"tanh", {1, [](const Inputs& x) { return std::tanh(x.a); }}},
};

struct Modifiers {
  explicit Modifiers(Decoder& d)
      : round(static_cast<Round>(std::max(d.take_any({"rn", "rz", "rm", "rp"}), 0))),
        flushes(d.take("ftz")),
        saturates(d.take("sat")),
        rectifies(d.take("relu")),
        keeps_nan(d.take("NaN")) {}

  [[nodiscard]] bool are_absent() const {
    return round == Round::nearest && !flushes && !saturates && !rectifies && !keeps_nan;
  }

  Round round;
  bool flushes;
  bool saturates;
  bool rectifies;
  bool keeps_nan;
};

// What epilogues spend their time on.
Execute decode_plain_f32(Decoder& d, const std::string& name) {
  if (name == "add") return lanewise(d, [](float a, float b) { return canonical(a + b); });
  if (name == "mul") return lanewise(d, [](float a, float b) { return canonical(a * b); });
  if (name == "fma") return lanewise(d, [](float a, float b, float c) { return canonical(std::fma(a, b, c)); });
  return nullptr;
}

u64 compute(const Operation& operation, Scalar type, const Modifiers& m, const std::array<u64, 3>& bits, int index) {
  const auto input = [&](size_t slot) {
    const double x = slot < operation.arity ? real_of(type, bits[slot], index) : 0;
    return m.flushes ? flush_subnormal(type, x) : x;
  };
  const Inputs x{.a = input(0), .b = input(1), .c = input(2), .round = m.round, .is_double = type.bits == 64};
  double result = m.keeps_nan && std::isunordered(x.a, x.b) ? NAN : operation.compute(x);
  if (m.saturates) result = clamp_to_unit(result);
  if (m.rectifies && result <= 0) result = 0;
  const u64 rounded = bits_of(type, result, m.round);
  return m.flushes ? bits_of(type, flush_subnormal(type, real_of(type, rounded))) : rounded;
}

}  // namespace

Execute decode_float_op(Decoder& d, const std::string& name, Scalar type) {
  const auto found = kOperations.find(name);
  d.require(found != kOperations.end() && d.operands() == 1 + found->second.arity && type.bits >= 16);
  d.ignore({"approx", "full"});
  const Modifiers modifiers(d);
  d.require(type.bits < 64 || modifiers.round == Round::nearest);
  if (type == kF32 && modifiers.are_absent()) {
    if (Execute plain = decode_plain_f32(d, name)) return plain;
  }
  const Operation operation = found->second;
  std::array<Value, 3> sources;
  for (size_t i = 0; i < operation.arity; ++i) sources[i] = d.source(1 + i, type);
  return [=, to = d.destination(0, type)](Warp& w, u32 lanes) {
    for_each_lane(lanes, [&](int lane) {
      const std::array bits{w.get(sources[0], lane), w.get(sources[1], lane), w.get(sources[2], lane)};
      u64 result = 0;
      for (int i = 0; i < type.count; ++i) result |= compute(operation, type, modifiers, bits, i) << i * type.bits;
      w.set(to, lane, result);
    });
  };
}

}  // namespace tilefuzz::emu::ptx
