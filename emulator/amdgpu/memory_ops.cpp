// Scalar, global, flat, scratch and buffer memory (CDNA3 ISA, chapters 8 to 10).
#include "emulator/amdgpu/transfer.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

constexpr u16 kMemoryModifiers = kOffsets | kCachePolicy;

// An address space reads an instruction's addresses before any register is written, and then resolves them.
// kDataFirst says whether a store names its data before its address; kPartwise, that each dword is checked alone.

class GlobalSpace {
 public:
  static constexpr bool kDataFirst = false;
  static constexpr bool kPartwise = false;

  // The last operand is a scalar base, or `off`.
  GlobalSpace(Wave& wave, const Instruction& in, int address_operand) : wave_(wave) {
    const int index = in.operands[address_operand].index;
    const Operand& base = in.operands[in.operand_count - 1];
    const u64 offset = i64{in.offsets[0]};
    if (base.kind == Operand::Kind::scalar) {
      const u64 start = wave.pair(base.index) + offset;
      for (int i = 0; i < kLanes; ++i) addresses_[i] = start + wave.v[index][i];
    } else {
      for (int i = 0; i < kLanes; ++i) addresses_[i] = (wave.v[index][i] | u64{wave.v[index + 1][i]} << 32) + offset;
    }
  }
  [[nodiscard]] std::byte* at(int lane, u32 offset, u32 bytes, Access access) const {
    return wave_.memory->at(addresses_[lane] + offset, bytes, access, lane);
  }

 private:
  Wave& wave_;
  Lanes<u64> addresses_;
};

class FlatSpace {
 public:
  static constexpr bool kDataFirst = false;
  static constexpr bool kPartwise = false;

  FlatSpace(Wave& wave, const Instruction& in, int address_operand)
      : wave_(wave), addresses_(read_source<u64>(wave, in, 0, address_operand)), start_(in.offsets[0]) {}
  [[nodiscard]] std::byte* at(int lane, u32 offset, u32 bytes, Access access) const {
    const u64 address = addresses_[lane] + start_ + offset;
    if (address >> 32 == kSharedAperture >> 32) return wave_.lds_at(static_cast<u32>(address), bytes, access, lane);
    if (address >> 32 == kPrivateAperture >> 32) return wave_.scratch_at(static_cast<u32>(address), bytes, lane);
    return wave_.memory->at(address, bytes, access, lane);
  }

 private:
  Wave& wave_;
  Lanes<u64> addresses_;
  i64 start_;
};

class ScratchSpace {
 public:
  static constexpr bool kDataFirst = false;
  static constexpr bool kPartwise = false;

  ScratchSpace(Wave& wave, const Instruction& in, int address_operand)
      : wave_(wave),
        offsets_(read_source<u32>(wave, in, 0, address_operand)),
        start_(wave.scalar<u32>(in.operands[in.operand_count - 1]) + in.offsets[0]) {}
  [[nodiscard]] std::byte* at(int lane, u32 offset, u32 bytes, Access /*access*/) const {
    return wave_.scratch_at(start_ + offsets_[lane] + offset, bytes, lane);
  }

 private:
  Wave& wave_;
  Lanes<u32> offsets_;
  u32 start_;
};

// An access past the descriptor's range is legal, and is how kernels mask their tails: it reads zero, or is dropped.
class BufferSpace {
 public:
  static constexpr bool kDataFirst = true;
  static constexpr bool kPartwise = true;

  BufferSpace(Wave& wave, const Instruction& in, int address_operand)
      : wave_(wave), offsets_(read_source<u32>(wave, in, 0, address_operand)) {
    const int descriptor = in.operands[address_operand + 1].index;
    const bool swizzles = wave.s[descriptor + 1] >> 31 != 0;
    const bool adds_lane = (wave.s[descriptor + 3] >> 23 & 1) != 0;
    if (in.idxen || swizzles || adds_lane) unsupported("structured and swizzled buffers");
    base_ = (wave.pair(descriptor) & 0xffff'ffff'ffff) + wave.scalar<u32>(in.operands[address_operand + 2]);
    records_ = wave.s[descriptor + 2];
    for (u32& offset : offsets_) offset += in.offsets[0];
  }
  [[nodiscard]] std::byte* at(int lane, u32 offset, u32 bytes, Access access) {
    const u64 position = u64{offsets_[lane]} + offset;
    if (position + bytes <= records_) return wave_.memory->at(base_ + position, bytes, access, lane);
    nowhere_ = {};
    return nowhere_.data();
  }

 private:
  Wave& wave_;
  Lanes<u32> offsets_;
  u64 base_;
  u32 records_;
  std::array<std::byte, 8> nowhere_{};
};

// A load straight to LDS: lane i's data goes to M0 + offset + i times its size, which is at least a dword.
template <class Space, class Data>
void load_to_lds(Wave& wave, const Instruction& in) {
  Space space(wave, in, 0);
  const u32 start = (wave.s[kM0] & 0x3ffff) + in.offsets[0];
  constexpr u32 kStride = Data::kParts > 1 ? 16 : 4;
  for_each_lane(wave.exec(), [&](int lane) {
    for (int part = 0; part < Data::kParts; ++part) {
      u32 value = 0;
      std::memcpy(&value, space.at(lane, 4 * part, Data::kPartBytes, Access::read), Data::kPartBytes);
      store(wave.lds_at(start + lane * kStride + 4 * part, 4, Access::write, lane), value);
    }
  });
}

template <class Space, class Data>
void load_lanes(Wave& wave, const Instruction& in) {
  if (in.has(kToLds)) {
    load_to_lds<Space, Data>(wave, in);
    return;
  }
  Space space(wave, in, 1);
  const int index = in.operands[0].index;
  for_each_lane(wave.exec(), [&](int lane) {
    if constexpr (Space::kPartwise) {
      for (int part = 0; part < Data::kParts; ++part) {
        Data::load_part(wave, index + part, lane, space.at(lane, 4 * part, Data::kPartBytes, Access::read));
      }
    } else {
      Data::load(wave, index, lane, space.at(lane, 0, Data::kBytes, Access::read));
    }
  });
}

template <class Space, class Data>
void store_lanes(Wave& wave, const Instruction& in) {
  Space space(wave, in, Space::kDataFirst ? 1 : 0);
  const int index = in.operands[Space::kDataFirst ? 0 : 1].index;
  for_each_lane(wave.exec(), [&](int lane) {
    if constexpr (Space::kPartwise) {
      for (int part = 0; part < Data::kParts; ++part) {
        Data::store_part(wave, index + part, lane, space.at(lane, 4 * part, Data::kPartBytes, Access::write));
      }
    } else {
      Data::store(wave, index, lane, space.at(lane, 0, Data::kBytes, Access::write));
    }
  });
}

// A buffer atomic returns into its data; the others then name a destination first.
template <class Space, class Function>
void atomic(Wave& wave, const Instruction& in) {
  const int address_operand = Space::kDataFirst || in.returns ? 1 : 0;
  const int data = in.operands[Space::kDataFirst ? 0 : address_operand + 1].index;
  Space space(wave, in, address_operand);
  for_each_lane(wave.exec(), [&](int lane) {
    std::byte* place = space.at(lane, 0, 4, Access::write);
    const auto old = load<u32>(place);
    if constexpr (Signature<Function>::kArity == 3) {
      store(place, Function{}(old, wave.v[data][lane], wave.v[data + 1][lane]));
    } else {
      store(place, Function{}(old, wave.v[data][lane]));
    }
    if (in.returns) wave.v[in.operands[0].index][lane] = old;
  });
}

template <class Space>
void add_transfers(OpcodeTable& table, const std::string& prefix, u16 modifiers) {
  const u16 load_modifiers = Space::kDataFirst ? modifiers | kToLds : modifiers;
  const auto add = [&]<class Data>(const std::string& load_name, const std::string& store_name, Data) {
    table.add(prefix + "_load_" + load_name, {load_lanes<Space, Data>, load_modifiers});
    if (!store_name.empty()) table.add(prefix + "_store_" + store_name, {store_lanes<Space, Data>, modifiers});
  };
  add("ubyte", "byte", Transfer<u8>{});
  add("ushort", "short", Transfer<u16>{});
  add("dword", "dword", Transfer<u32>{});
  add("dwordx2", "dwordx2", Transfer<u32, 2>{});
  add("dwordx3", "dwordx3", Transfer<u32, 3>{});
  add("dwordx4", "dwordx4", Transfer<u32, 4>{});
  add("ubyte_d16_hi", "byte_d16_hi", Transfer<u8, 1, Half::high>{});
  add("short_d16_hi", "short_d16_hi", Transfer<u16, 1, Half::high>{});
  add("sbyte", "", Transfer<i8>{});
  add("sshort", "", Transfer<i16>{});
  add("ubyte_d16", "", Transfer<u8, 1, Half::low>{});
  add("short_d16", "", Transfer<u16, 1, Half::low>{});
}

template <class Space>
void add_atomics(OpcodeTable& table, const std::string& prefix, u16 modifiers) {
  const auto add = [&]<class Function>(const std::string& name, Function) {
    table.add(prefix + "_atomic_" + name, {atomic<Space, Function>, modifiers});
  };
  for_each_atomic([&](const std::string& name, const char* /*type*/, auto function) { add(name, function); });
  add("swap", [](u32, u32 x) { return x; });
  add("cmpswap", [](u32 old, u32 x, u32 expected) { return old == expected ? x : old; });
  add("umin", [](u32 old, u32 x) { return std::min(old, x); });
  add("umax", [](u32 old, u32 x) { return std::max(old, x); });
  add("smin", [](i32 old, i32 x) { return std::min(old, x); });
  add("smax", [](i32 old, i32 x) { return std::max(old, x); });
  add("add_f32", kAddFloats);
  add("pk_add_f16", kAddHalfPairs);
  add("pk_add_bf16", kAddBf16Pairs);
}

u64 scalar_address(const Wave& wave, const Instruction& in) {
  const Operand& offset = in.operands[2];
  const i64 distance = offset.kind == Operand::Kind::scalar ? wave.s[offset.index] : offset.bits;
  return (wave.pair(in.operands[1].index) + distance + in.offsets[0]) & ~u64{3};
}

// Compilers widen an aligned scalar load past its object's end, which cannot fault: only its first byte is checked,
// and that of each 16 more.
template <int kDwords>
void scalar_load(Wave& wave, const Instruction& in) {
  const u64 address = scalar_address(wave, in);
  const u64 last_block = std::max(address, (address + u64{4} * kDwords - 1) & ~u64{15});
  std::memcpy(&wave.s[in.operands[0].index], wave.memory->at(address, last_block - address + 1, Access::read, -1),
              size_t{4} * kDwords);
}

template <int kDwords>
void add_scalar_transfers(OpcodeTable& table) {
  const std::string size = kDwords == 1 ? "dword" : "dwordx" + std::to_string(kDwords);
  table.add("s_load_" + size, {scalar_load<kDwords>, kMemoryModifiers});
  table.add("s_store_" + size, {[](Wave& wave, const Instruction& in) {
                                  std::memcpy(
                                      wave.memory->at(scalar_address(wave, in), u64{4} * kDwords, Access::write, -1),
                                      &wave.s[in.operands[0].index], size_t{4} * kDwords);
                                },
                                kMemoryModifiers});
}

template <class Function>
void scalar_atomic(Wave& wave, const Instruction& in) {
  std::byte* place = wave.memory->at(scalar_address(wave, in), 4, Access::write, -1);
  const auto old = load<u32>(place);
  store(place, Function{}(old, wave.s[in.operands[0].index]));
  if (in.returns) wave.s[in.operands[0].index] = old;
}

}  // namespace

void add_memory_ops(OpcodeTable& table) {
  add_transfers<GlobalSpace>(table, "global", kMemoryModifiers);
  add_transfers<FlatSpace>(table, "flat", kMemoryModifiers);
  add_transfers<ScratchSpace>(table, "scratch", kMemoryModifiers);
  add_transfers<BufferSpace>(table, "buffer", kMemoryModifiers | kBufferMode);
  add_atomics<GlobalSpace>(table, "global", kMemoryModifiers);
  add_atomics<FlatSpace>(table, "flat", kMemoryModifiers);
  add_atomics<BufferSpace>(table, "buffer", kMemoryModifiers | kBufferMode);
  table.add("global_load_lds_dword", {load_to_lds<GlobalSpace, Transfer<u32>>, kMemoryModifiers});
  table.add("global_load_lds_dwordx4", {load_to_lds<GlobalSpace, Transfer<u32, 4>>, kMemoryModifiers});

  add_scalar_transfers<1>(table);
  add_scalar_transfers<2>(table);
  add_scalar_transfers<4>(table);
  add_scalar_transfers<8>(table);
  add_scalar_transfers<16>(table);
  for_each_atomic([&]<class Function>(const std::string& name, const char* /*type*/, Function) {
    table.add("s_atomic_" + name, {scalar_atomic<Function>, kMemoryModifiers});
  });
}

}  // namespace tilefuzz::emu
