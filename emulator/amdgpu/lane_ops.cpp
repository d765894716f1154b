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
  wave.set_scalar(in.operands[0], wave.v[in.operands[1].index][wave.scalar<u32>(in.operands[2]) % wave.lanes()]);
}
void write_lane(Wave& wave, const Instruction& in) {
  wave.v[in.operands[0].index][wave.scalar<u32>(in.operands[2]) % wave.lanes()] = wave.scalar<u32>(in.operands[1]);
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

void swap_halves(Wave& wave, const Instruction& in) {
  const Lanes<u16> first = read_source<u16>(wave, in, 0, 0);
  write_destination(wave, in, read_source<u16>(wave, in, 0));
  const int shift = in.operands[1].high_half ? 16 : 0;
  Lanes<u32>& second = wave.v[in.operands[1].index];
  for_each_lane(wave.exec(), [&](int i) { second[i] = (second[i] & ~(0xffffU << shift)) | u32{first[i]} << shift; });
}

// Each lane takes from a lane of its own row of 16, or of the other. op_sel holds DPP's fi and bound_ctrl.
template <int kRowFlip>
void permute_in_rows(Wave& wave, const Instruction& in) {
  const u64 selects = wave.scalar<u32>(in.operands[2]) | u64{wave.scalar<u32>(in.operands[3])} << 32;
  const Lanes<u32> source = wave.v[in.operands[1].index];
  Lanes<u32>& result = wave.v[in.operands[0].index];
  for_each_lane(wave.exec(), [&](int i) {
    const u64 other = ((i & ~15) ^ kRowFlip) + (selects >> 4 * (i & 15) & 15);
    if ((in.op_sel & 1) != 0 || (wave.exec() >> other & 1) != 0) {
      result[i] = source[other];
    } else if ((in.op_sel & 2) != 0) {
      result[i] = 0;
    }
  });
}

// M0 is added to the number of the source's register, or of the result's.
template <bool kSource>
void move_relative(Wave& wave, const Instruction& in) {
  const u64 index = u64{in.operands[kSource ? 1 : 0].index} + wave.s[kM0];
  if (index >= kFirstAgpr) throw Stop(Stop::Reason::out_of_bounds, "an index leads outside the register file");
  write_lanes(wave.v[kSource ? in.operands[0].index : index], kSource ? wave.v[index] : read_source<u32>(wave, in, 0),
              wave.exec());
}

// Each lane names the lane that it takes from (kPull), or gives to. Inactive lanes give zero.
template <bool kPull>
void permute(Wave& wave, const Instruction& in) {
  const Lanes<u32>& addresses = wave.v[in.operands[1].index];
  Lanes<u32> data{};
  write_lanes(data, wave.v[in.operands[2].index], wave.exec());
  Lanes<u32> result{};
  for_each_lane(wave.exec(), [&](int i) {
    const u32 other = (addresses[i] + in.offsets[0]) / 4 % wave.lanes();
    result[kPull ? i : other] = data[kPull ? other : i];
  });
  write_destination(wave, in, result);
}

// The offset names the lane that each takes from: within each four, or by masks on its number within each 32.
void swizzle(Wave& wave, const Instruction& in) {
  const int pattern = in.offsets[0];
  if (pattern >= 0xc000) unsupported("ds_swizzle_b32's modes for rotation and FFT");
  Lanes<u32> data{};
  write_lanes(data, wave.v[in.operands[1].index], wave.exec());
  Lanes<u32> result{};
  for_each_lane(wave.exec(), [&](int i) {
    const int in_four = i / 4 * 4 + (pattern >> 2 * (i % 4) & 3);
    const int by_masks = i / 32 * 32 + ((((i & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
    result[i] = data[pattern >= 0x8000 ? in_four : by_masks];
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
  table.add("v_swap_b16", {swap_halves});
  table.add("v_movrels_b32", {move_relative<true>});
  table.add("v_movreld_b32", {move_relative<false>});
  table.add("v_permlane16_b32", {permute_in_rows<0>, kOpSel});
  table.add("v_permlanex16_b32", {permute_in_rows<16>, kOpSel});
  table.add("v_permlane16_swap_b32", {swap_runs<16>});
  table.add("v_permlane32_swap_b32", {swap_runs<32>});
  table.add("ds_bpermute_b32", {permute<true>, kOffsets});
  table.add("ds_swizzle_b32", {swizzle, kOffsets});
  table.add("ds_permute_b32", {permute<false>, kOffsets});
}

}  // namespace tilefuzz::emu
