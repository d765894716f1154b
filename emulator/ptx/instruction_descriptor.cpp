#include "emulator/ptx/instruction_descriptor.h"

#include <fmt/format.h>

#include "emulator/stop.h"

namespace tilefuzz::emu::ptx {
namespace {

using Kind = MmaForm::Kind;
using Sum = Arithmetic::Sum;

// The narrow floats of the f8f6f4 kinds each have a byte.
std::optional<Scalar> operand_type(Kind kind, u32 code) {
  using Names = std::array<std::string_view, 8>;
  constexpr Names kNarrow{"e4m3", "e5m2", "", "e2m3", "e3m2", "e2m1"};
  constexpr std::array<Names, 7> kNames{
      {{"f16", "bf16"}, {"", "", "tf32"}, kNarrow, {"u8", "s8"}, kNarrow, {"", "e2m1"}, {"", "e2m1"}}};
  std::optional<Scalar> type = Scalar::named(kNames[static_cast<size_t>(kind)][code]);
  if (type && kind < Kind::mxf4) type->bits = std::max(type->bits, 8);
  return type;
}

bool is_legal_shape(const InstructionDescriptor& d, const MmaForm& form) {
  if (form.is_weight_stationary)
    return (d.m == 32 || d.m == 64 || d.m == 128) && (d.n == 64 || d.n == 128 || d.n == 256);
  const bool has_short_m = form.scale_blocks == 0 || form.ctas == 2;
  if (d.m != 128 * form.ctas && (d.m != 64 * form.ctas || !has_short_m)) return false;
  const bool is_coarse =
      (form.kind == Kind::i8 && (form.ctas == 2 || d.n > 32)) || (!d.b.is_k_major && d.b.type.bits == 8);
  return d.n > 0 && d.n <= 256 && d.n % ((is_coarse ? 16 : 8) * form.ctas) == 0;
}

bool is_legal_sum(const InstructionDescriptor& d, Kind kind) {
  if (kind == Kind::i8 || d.arithmetic.sum == Sum::s32) return kind == Kind::i8 && d.arithmetic.sum == Sum::s32;
  return d.arithmetic.sum == Sum::f32 || kind == Kind::f8f6f4 || d.a.type == kF16;
}

}  // namespace

InstructionDescriptor::InstructionDescriptor(u32 bits, const MmaForm& form)
    : m((bits >> 24 & 31) * 16), n((bits >> 17 & 63) * 8), scale_type((bits >> 23 & 1) != 0 ? Type::e8m0 : Type::e4m3) {
  const auto require = [&](bool condition, const std::string& why) {
    if (!condition) illegal(fmt::format("the instruction descriptor {:#010x} {}", bits, why));
  };
  const auto bit = [&](int index) { return (bits >> index & 1) != 0; };
  const bool is_scaled = form.scale_blocks > 0;
  for (Operand* operand : {&a, &b}) {
    const int side = operand == &a ? 0 : 1;
    const std::optional<Scalar> type = operand_type(form.kind, bits >> (7 + 3 * side) & 7);
    require(type.has_value(), "names an operand type that its kind does not have");
    *operand = {.type = type.value_or(kF32),
                .is_negated = bit(13 + side),
                .is_k_major = !bit(15 + side),
                .scale_byte = is_scaled ? bits >> (side == 0 ? 29 : 4) & 3 : 0};
    require(!operand->is_negated || form.kind != Kind::i8, "negates integers");
    require(operand->is_k_major || form.kind < Kind::mxf4, "has an MN-major operand of packed 4-bit elements");
    require(!is_scaled || operand->scale_byte % form.scale_blocks == 0,
            "names a scale byte that its scale vector cannot start at");
  }
  const u32 sum_code = is_scaled ? 1 : bits >> 4 & 3;
  arithmetic = {.sum = sum_code == 0   ? Sum::f16
                       : sum_code == 1 ? Sum::f32
                                       : Sum::s32,
                .grid_bits = form.kind < Kind::mxf4 ? 25 : 35,
                .saturates = bit(3)};

  require(!bit(2), "is sparse, and the instruction is not");
  require(!bit(6) && (is_scaled ? !bit(31) : !bit(23) && !bit(29)) && (!bit(3) || form.kind == Kind::i8),
          "sets a reserved bit");
  require(sum_code != 3 && is_legal_sum(*this, form.kind), "names a type of D that its operands do not sum to");
  require(form.kind != Kind::f16 || a.type == b.type, "mixes f16 and bf16");
  require(!is_scaled || scale_type == Type::e8m0 || form.scale_blocks == 4, "has ue4m3 scales for blocks of 32");
  require(is_legal_shape(*this, form),
          fmt::format("has the shape {} x {}, which this kind and cta_group do not take", m, n));
}

}  // namespace tilefuzz::emu::ptx
