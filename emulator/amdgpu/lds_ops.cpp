// The local data share (CDNA3 ISA, chapter 11).
#include "emulator/amdgpu/transfer.h"

namespace tilefuzz::emu {
namespace {

// kUnit is the bytes that one step of an offset stands for; only the two-address forms have a second offset.
template <class Data, int kAddresses = 1, u32 kUnit = 1>
void read(Wave& wave, const Instruction& in) {
  const Lds lds(wave);
  const Lanes<u32> addresses = wave.v[in.operands[1].index];
  for (int i = 0; i < kAddresses; ++i) {
    const int index = in.operands[0].index + i * Data::kParts;
    const u32 offset = in.offsets[i] * kUnit;
    // Lanes often read what the one before them did, and checking that again would tell nothing new.
    i64 last = -1;
    const std::byte* from = nullptr;
    for_each_lane(wave.exec(), [&](int lane) {
      if (addresses[lane] != last) from = lds.read(addresses[lane] + offset, Data::kBytes, lane);
      last = addresses[lane];
      Data::load(wave, index, lane, from);
    });
  }
}

template <class Data, int kAddresses = 1, u32 kUnit = 1>
void write(Wave& wave, const Instruction& in) {
  const Lds lds(wave);
  const Lanes<u32>& addresses = wave.v[in.operands[0].index];
  for (int i = 0; i < kAddresses; ++i) {
    const int index = in.operands[1 + i].index;
    const u32 offset = in.offsets[i] * kUnit;
    for_each_lane(wave.exec(), [&](int lane) {
      lds.write(addresses[lane] + offset, bytes_of(Data::gather(wave, index, lane)), lane);
    });
  }
}

// Each 16 lanes read 8 bytes apiece of a matrix of 16 columns, row by row, and lane j is given column j.
// The manual gives no layout; this is the one under which Triton's kernels are right.
template <int kBits>
void read_transposed(Wave& wave, const Instruction& in) {
  const Lds lds(wave);
  constexpr int kRows = 64 / kBits;
  constexpr u64 kElement = (u64{1} << kBits) - 1;
  std::array<u64, kLanes> pieces{};
  for_each_lane(wave.exec(), [&](int lane) {
    std::memcpy(&pieces[lane], lds.read(wave.v[in.operands[1].index][lane] + in.offsets[0], 8, lane), 8);
  });
  for_each_lane(wave.exec(), [&](int lane) {
    u64 column = 0;
    for (int row = 0; row < kRows; ++row) {
      const u64 piece = pieces[lane / 16 * 16 + (16 * row + lane % 16) / kRows];
      column |= (piece >> (lane % kRows * kBits) & kElement) << (row * kBits);
    }
    Transfer<u32, 2>::load(wave, in.operands[0].index, lane, reinterpret_cast<const std::byte*>(&column));
  });
}

template <class Function, bool kReturns>
void atomic(Wave& wave, const Instruction& in) {
  const Lds lds(wave);
  const int first = kReturns ? 1 : 0;
  for_each_lane(wave.exec(), [&](int lane) {
    const u32 address = wave.v[in.operands[first].index][lane] + in.offsets[0];
    const auto old = load<u32>(lds.read(address, 4, lane));
    lds.write(address, bytes_of(Function{}(old, wave.v[in.operands[first + 1].index][lane])), lane);
    if (kReturns) wave.v[in.operands[0].index][lane] = old;
  });
}

template <class Data>
void add_two_address_forms(OpcodeTable& table, const std::string& type) {
  const bool rdna = table.has(Feature::rdna_mnemonics);
  table.add((rdna ? "ds_load_2addr_" : "ds_read2_") + type, {read<Data, 2, Data::kBytes>, kOffsets});
  table.add((rdna ? "ds_load_2addr_stride64_" : "ds_read2st64_") + type, {read<Data, 2, 64 * Data::kBytes>, kOffsets});
  table.add((rdna ? "ds_store_2addr_" : "ds_write2_") + type, {write<Data, 2, Data::kBytes>, kOffsets});
  table.add((rdna ? "ds_store_2addr_stride64_" : "ds_write2st64_") + type,
            {write<Data, 2, 64 * Data::kBytes>, kOffsets});
}

}  // namespace

void add_lds_ops(OpcodeTable& table) {
  const auto add = [&]<class Data>(const std::string& read_name, const std::string& write_name, Data) {
    const bool rdna = table.has(Feature::rdna_mnemonics);
    table.add((rdna ? "ds_load_" : "ds_read_") + read_name, {read<Data>, kOffsets});
    if (!write_name.empty()) table.add((rdna ? "ds_store_" : "ds_write_") + write_name, {write<Data>, kOffsets});
  };
  add("u8", "b8", Transfer<u8>{});
  add("u16", "b16", Transfer<u16>{});
  add("b32", "b32", Transfer<u32>{});
  add("b64", "b64", Transfer<u32, 2>{});
  add("b96", "b96", Transfer<u32, 3>{});
  add("b128", "b128", Transfer<u32, 4>{});
  add("u8_d16_hi", "b8_d16_hi", Transfer<u8, 1, Half::high>{});
  add("u16_d16_hi", "b16_d16_hi", Transfer<u16, 1, Half::high>{});
  add("i8", "", Transfer<i8>{});
  add("i16", "", Transfer<i16>{});
  add("u8_d16", "", Transfer<u8, 1, Half::low>{});
  add("u16_d16", "", Transfer<u16, 1, Half::low>{});
  add("i8_d16", "", Transfer<i8, 1, Half::low>{});
  add("i8_d16_hi", "", Transfer<i8, 1, Half::high>{});
  table.add("ds_read_b64_tr_b16", {read_transposed<16>, kOffsets});
  table.add("ds_read_b64_tr_b8", {read_transposed<8>, kOffsets});
  table.add("ds_read_b64_tr_b4", {read_transposed<4>, kOffsets});
  add_two_address_forms<Transfer<u32>>(table, "b32");
  add_two_address_forms<Transfer<u32, 2>>(table, "b64");

  const auto add_atomic = [&]<class Function>(const std::string& name, const std::string& type, Function) {
    table.add("ds_" + name + "_" + type, {atomic<Function, false>, kOffsets});
    table.add("ds_" + name + "_rtn_" + type, {atomic<Function, true>, kOffsets});
  };
  for_each_atomic(add_atomic);
  add_atomic("add", "f32", kAddFloats);
  add_atomic("pk_add", "f16", kAddHalfPairs);
  add_atomic("pk_add", "bf16", kAddBf16Pairs);
}

}  // namespace tilefuzz::emu
