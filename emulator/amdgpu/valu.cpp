#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

// The lane that `lane` reads source 0 from, or -1 (CDNA3 ISA, 13.3.9). A row is 16 lanes.
int dpp_source(const Dpp& dpp, int lane) {
  const int row = lane & ~15;
  const int in_row = lane & 15;
  const auto amount = static_cast<int>(dpp.amount);
  switch (dpp.kind) {
    case Dpp::Kind::quad_perm: return (lane & ~3) + (amount >> 2 * (lane & 3) & 3);
    case Dpp::Kind::row_shl: return in_row + amount < 16 ? lane + amount : -1;
    case Dpp::Kind::row_shr: return in_row >= amount ? lane - amount : -1;
    case Dpp::Kind::row_ror: return row + ((in_row - amount) & 15);
    case Dpp::Kind::wave_shl: return lane + 1 < kLanes ? lane + 1 : -1;
    case Dpp::Kind::wave_shr: return lane - 1;
    case Dpp::Kind::wave_rol: return (lane + 1) % kLanes;
    case Dpp::Kind::wave_ror: return (lane + kLanes - 1) % kLanes;
    case Dpp::Kind::row_mirror: return lane ^ 15;
    case Dpp::Kind::row_half_mirror: return lane ^ 7;
    case Dpp::Kind::row_newbcast: return row + (amount & 15);
    case Dpp::Kind::row_xmask: return lane ^ (amount & 15);
    case Dpp::Kind::dpp8: return (lane & ~7) + (amount >> 3 * (lane & 7) & 7);
    case Dpp::Kind::row_bcast: break;
  }
  if (amount == 15) return row - 1;
  return lane >= 32 ? 31 : -1;
}

bool can_be_read(const Wave& wave, const Dpp& dpp, int lane) {
  return lane >= 0 && (dpp.fetches_inactive || (wave.exec() >> lane & 1) != 0);
}

// Each byte of a mask, spread over 8 lanes. Given a compare instead, the compiler makes `write_lanes` of masked stores,
// which are many times slower on AMD's processors.
constexpr auto kSpreadBytes = [] {
  std::array<std::array<u32, 8>, 256> spread{};
  for (u32 byte = 0; byte < 256; ++byte) {
    for (u32 i = 0; i < 8; ++i) spread[byte][i] = 0 - (byte >> i & 1);
  }
  return spread;
}();

}  // namespace

void write_lanes(Lanes<u32>& to, const Lanes<u32>& from, u64 mask) {
  for (int first = 0; mask != 0; first += kHalfWave, mask >>= kHalfWave) {
    std::array<u32, kHalfWave> chosen;
    std::array<u32, kHalfWave> merged;
    for (int i = 0; i < kHalfWave; i += 8) std::memcpy(&chosen[i], &kSpreadBytes[mask >> i & 0xff], 8 * sizeof(u32));
    for (int i = 0; i < kHalfWave; ++i) merged[i] = (from[first + i] & chosen[i]) | (to[first + i] & ~chosen[i]);
    std::memcpy(&to[first], merged.data(), sizeof(merged));
  }
}

void select_source(const Wave& wave, const Instruction& in, const Operand& operand, int slot, bool is_16_bit,
                   Lanes<u32>& bits) {
  if (operand.kind != Operand::Kind::vector) {
    bits.fill(wave.scalar<u32>(operand));
  } else if (in.has(kDpp) && slot == 0) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const int source = dpp_source(in.dpp, lane);
      bits[lane] = can_be_read(wave, in.dpp, source) ? wave.v[operand.index][source] : 0;
    }
  } else {
    bits = wave.v[operand.index];
  }

  BitField field = in.has(kSdwa) && slot < 2 ? in.source_field[slot] : BitField{};
  if (operand.high_half || (is_16_bit && (in.op_sel >> slot & 1) != 0)) field = {.shift = 16, .width = 16};
  const int above = 32 - field.shift - field.width;
  const int below = 32 - field.width;
  if (operand.sign_extend) {
    for (u32& x : bits) x = static_cast<i32>(x << above) >> below;
  } else {
    for (u32& x : bits) x = x << above >> below;
  }
}

u64 dpp_lanes(const Wave& wave, const Instruction& in) {
  u64 mask = 0;
  for_each_lane(wave.exec(), [&](int lane) {
    const bool enabled = (in.dpp.row_mask >> lane / 16 & 1) != 0 && (in.dpp.bank_mask >> lane / 4 % 4 & 1) != 0;
    if (enabled &&
        (in.dpp.zero_invalid || in.dpp.kind == Dpp::Kind::dpp8 || can_be_read(wave, in.dpp, dpp_source(in.dpp, lane))))
      mask |= u64{1} << lane;
  });
  return mask;
}

void write_result(Wave& wave, const Instruction& in, int index, const Lanes<u32>& bits) {
  const auto [shift, width] = in.result_field;
  const u32 field = ~u32{0} >> (32 - width) << shift;
  Lanes<u32> placed;
  for (int i = 0; i < kLanes; ++i) {
    placed[i] = bits[i] << shift & field;
    if (in.unused == Instruction::Unused::preserve) placed[i] |= wave.v[index][i] & ~field;
    if (in.unused == Instruction::Unused::sign_extend) {
      placed[i] = static_cast<u32>(static_cast<i32>(bits[i] << (32 - width)) >> (32 - width)) << shift;
    }
  }
  write_lanes(wave.v[index], placed, in.has(kDpp) ? dpp_lanes(wave, in) : wave.exec());
}

}  // namespace tilefuzz::emu
