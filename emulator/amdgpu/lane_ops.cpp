// Opcodes that move data between lanes, or depend on the lane's number.
#include "emulator/amdgpu/valu.h"

namespace tilefuzz::emu {
namespace {

void read_first_lane(Wave& wave, const Instruction& in) {
  const int lane = wave.exec() == 0 ? 0 : std::countr_zero(wave.exec());
  wave.set_scalar(in.operands[0], read_source<u32>(wave, in, 0)[lane]);
}

// These two ignore EXEC.
void read_lane(Wave& wave, const Instruction& in) {
  wave.set_scalar(in.operands[0], wave.v[in.operands[1].index][wave.scalar<u32>(in.operands[2]) % kLanes]);
}
void write_lane(Wave& wave, const Instruction& in) {
  wave.v[in.operands[0].index][wave.scalar<u32>(in.operands[2]) % kLanes] = wave.scalar<u32>(in.operands[1]);
}

// Counts the bits of one half of a lane mask that lie below each lane.
template <int kShift>
void count_bits_below(Wave& wave, const Instruction& in) {
  const Lanes<u32> mask = read_source<u32>(wave, in, 0);
  Lanes<u32> result = read_source<u32>(wave, in, 1);
  for (int i = 0; i < kLanes; ++i) result[i] += std::popcount(u64{mask[i]} << kShift & ((u64{1} << i) - 1));
  write_destination(wave, in, result);
}

void swap_registers(Wave& wave, const Instruction& in) {
  for_each_lane(wave.exec(),
                [&](int i) { std::swap(wave.v[in.operands[0].index][i], wave.v[in.operands[1].index][i]); });
}

// Swaps the odd runs of kRun lanes in the first register with the even runs in the second.
template <int kRun>
void swap_runs(Wave& wave, const Instruction& in) {
  Lanes<u32> first = wave.v[in.operands[0].index];
  Lanes<u32> second = wave.v[in.operands[1].index];
  for (int i = 0; i < kLanes; ++i) {
    if ((i & kRun) == 0) std::swap(first[i + kRun], second[i]);
  }
  write_lanes(wave.v[in.operands[0].index], first, wave.exec());
  write_lanes(wave.v[in.operands[1].index], second, wave.exec());
}

// Each lane names the lane that it takes from (kPull), or gives to. Inactive lanes give zero.
template <bool kPull>
void permute(Wave& wave, const Instruction& in) {
  const Lanes<u32>& addresses = wave.v[in.operands[1].index];
  Lanes<u32> data{};
  write_lanes(data, wave.v[in.operands[2].index], wave.exec());
  Lanes<u32> result{};
  for_each_lane(wave.exec(), [&](int i) {
    const u32 other = (addresses[i] + in.offsets[0]) / 4 % kLanes;
    result[kPull ? i : other] = data[kPull ? other : i];
  });
  write_destination(wave, in, result);
}

}  // namespace

void add_lane_ops(OpcodeTable& table) {
  table.add("v_readfirstlane_b32", {read_first_lane});
  table.add("v_readlane_b32", {read_lane});
  table.add("v_writelane_b32", {write_lane});
  table.add("v_mbcnt_lo_u32_b32", {count_bits_below<0>});
  table.add("v_mbcnt_hi_u32_b32", {count_bits_below<32>});
  table.add("v_swap_b32", {swap_registers});
  table.add("v_permlane16_swap_b32", {swap_runs<16>});
  table.add("v_permlane32_swap_b32", {swap_runs<32>});
  table.add("ds_bpermute_b32", {permute<true>, kOffsets});
  table.add("ds_permute_b32", {permute<false>, kOffsets});
}

}  // namespace tilefuzz::emu
