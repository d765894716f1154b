// Scalar, global, flat, scratch and buffer memory (CDNA3 ISA, chapters 8 to 10).
#include "emulator/amdgpu/transfer.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {
namespace {

constexpr u16 kMemoryModifiers = kOffsets | kCachePolicy;
using Bytes = std::span<const std::byte>;

// An address space resolves a lane's address as it was before any of that lane's registers is written.
// kDataFirst says whether a store names its data before its address; kPartwise, that each dword is checked alone.

class GlobalSpace {
 public:
  static constexpr bool kDataFirst = false;
  static constexpr bool kPartwise = false;

  // The last operand is a scalar base, or `off`.
  GlobalSpace(Wave& wave, const Instruction& in, int address_operand)
      : global_(wave.group->global),
        registers_(&wave.v[in.operands[address_operand].index]),
        start_(i64{in.offsets[0]}) {
    const Operand& base = in.operands[in.operand_count - 1];
    if (base.kind != Operand::Kind::scalar) return;
    start_ += wave.pair(base.index);
    kept_ = UINT32_MAX;
  }
  [[nodiscard]] const std::byte* read(int lane, u32 offset, u32 bytes) const {
    return global_.read(address(lane) + offset, bytes, lane);
  }
  [[gnu::always_inline]] void write(int lane, u32 offset, Bytes bytes) const {
    global_.write(address(lane) + offset, bytes, lane);
  }

  [[nodiscard]] u64 address(int lane) const {
    return start_ + ((registers_[0][lane] | u64{registers_[1][lane]} << 32) & kept_);
  }

 private:
  GlobalRaces& global_;
  const Lanes<u32>* registers_;
  u64 start_;
  u64 kept_ = UINT64_MAX;  // With a scalar base, one register holds the offset.
};

class FlatSpace {
 public:
  static constexpr bool kDataFirst = false;
  static constexpr bool kPartwise = false;

  FlatSpace(Wave& wave, const Instruction& in, int address_operand)
      : wave_(wave), addresses_(read_source<u64>(wave, in, 0, address_operand)), start_(in.offsets[0]) {}
  [[nodiscard]] const std::byte* read(int lane, u32 offset, u32 bytes) const {
    const u64 address = addresses_[lane] + start_ + offset;
    if (address >> 32 == kSharedAperture >> 32) return Lds(wave_).read(static_cast<u32>(address), bytes, lane);
    if (address >> 32 == kPrivateAperture >> 32)
      return wave_.scratch_at(static_cast<u32>(address), bytes, Access::read, lane);
    return wave_.group->global.read(address, bytes, lane);
  }
  void write(int lane, u32 offset, Bytes bytes) const {
    const u64 address = addresses_[lane] + start_ + offset;
    if (address >> 32 == kSharedAperture >> 32) {
      Lds(wave_).write(static_cast<u32>(address), bytes, lane);
    } else if (address >> 32 == kPrivateAperture >> 32) {
      std::ranges::copy(bytes, wave_.scratch_at(static_cast<u32>(address), bytes.size(), Access::write, lane));
    } else {
      wave_.write_global(address, bytes, lane);
    }
  }
  [[nodiscard]] u64 address(int lane) const { return addresses_[lane] + start_; }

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
  [[nodiscard]] const std::byte* read(int lane, u32 offset, u32 bytes) const {
    return wave_.scratch_at(start_ + offsets_[lane] + offset, bytes, Access::read, lane);
  }
  void write(int lane, u32 offset, Bytes bytes) const {
    std::ranges::copy(bytes, wave_.scratch_at(start_ + offsets_[lane] + offset, bytes.size(), Access::write, lane));
  }

 private:
  Wave& wave_;
  Lanes<u32> offsets_;
  u32 start_;
};

// An access past the descriptor's range is legal, and is how kernels mask their tails: it reads zero, or is dropped.
// The scalar offset counts towards the range. CDNA's manuals say not, but see ROCm/rocm-systems, pull request 10928.
class BufferSpace {
 public:
  static constexpr bool kDataFirst = true;
  static constexpr bool kPartwise = true;

  BufferSpace(Wave& wave, const Instruction& in, int address_operand)
      : wave_(wave), offsets_(read_source<u32>(wave, in, 0, address_operand)) {
    const int descriptor = in.operands[address_operand + 1].index;
    if (wave.pair(descriptor) == kPrivateAperture) {
      // Lanes are interleaved there, so the scalar offset counts for a whole wave.
      is_scratch_ = true;
      const u32 start = wave.scalar<u32>(in.operands[address_operand + 2]) / kLanes + in.offsets[0];
      for (u32& offset : offsets_) offset += start;
      return;
    }
    const bool has_oob_select = wave.features.has(Feature::oob_select);
    const bool swizzles = wave.s[descriptor + 1] >> (has_oob_select ? 30 : 31) != 0;
    const bool adds_lane = (wave.s[descriptor + 3] >> 23 & 1) != 0;
    // RDNA's OOB_SELECT is 3 for a range in bytes, and 2 for none (RDNA3 ISA, 9.4.1).
    const u32 range_check = has_oob_select ? wave.s[descriptor + 3] >> 28 & 3 : 3;
    if (in.idxen || swizzles || adds_lane || range_check < 2) unsupported("structured and swizzled buffers");
    base_ = wave.pair(descriptor) & 0xffff'ffff'ffff;
    scalar_offset_ = wave.scalar<u32>(in.operands[address_operand + 2]);
    records_ = range_check == 2 && wave.s[descriptor + 2] != 0 ? UINT64_MAX : wave.s[descriptor + 2];
    for (u32& offset : offsets_) offset += in.offsets[0];
  }
  [[nodiscard]] const std::byte* read(int lane, u32 offset, u32 bytes) const {
    static constexpr std::array<std::byte, 4> kZeros{};
    if (is_scratch_) return wave_.scratch_at(offsets_[lane] + offset, bytes, Access::read, lane);
    const u64 position = scalar_offset_ + offsets_[lane] + offset;
    if (position + bytes > records_) return kZeros.data();
    return wave_.group->global.read(base_ + position, bytes, lane);
  }
  void write(int lane, u32 offset, Bytes bytes) const {
    if (is_scratch_) {
      std::ranges::copy(bytes, wave_.scratch_at(offsets_[lane] + offset, bytes.size(), Access::write, lane));
      return;
    }
    const u64 position = scalar_offset_ + offsets_[lane] + offset;
    if (position + bytes.size() <= records_) wave_.write_global(base_ + position, bytes, lane);
  }

 private:
  Wave& wave_;
  Lanes<u32> offsets_;
  bool is_scratch_ = false;
  u64 base_ = 0;
  u64 scalar_offset_ = 0;
  u64 records_ = 0;
};

// The dword of an atomic. There are none of 8 or 16 bits, so compilers widen those to their aligned dword, which may
// straddle the edge of a buffer. That cannot fault, and does no harm while the bytes outside keep their values.
template <class Space>
class AtomicDword {
 public:
  AtomicDword(const Wave& wave, Space& space, int lane) : space_(space), lane_(lane) {
    if constexpr (requires { space.address(lane); }) {
      const u64 address = space.address(lane);
      const auto is_inside = [&](u32 byte) { return wave.group->memory.allows(address + byte, 1, Access::write); };
      if (address % 4 != 0 || std::ranges::none_of(std::array{0U, 1U, 2U, 3U}, is_inside)) return;
      while (!is_inside(first_)) ++first_;
      while (!is_inside(end_ - 1)) --end_;
    }
  }

  // The bytes outside read as zero.
  [[nodiscard]] u32 read() const {
    u32 value = 0;
    std::memcpy(&value, space_.read(lane_, first_, end_ - first_), end_ - first_);
    return value << 8 * first_;
  }
  void write(u32 value) {
    const u64 inside = (u64{1} << 8 * end_) - (u64{1} << 8 * first_);
    if ((value & ~inside) != 0) {
      space_.write(lane_, 0, bytes_of(value));
    } else {
      space_.write(lane_, first_, bytes_of(value).subspan(first_, end_ - first_));
    }
  }

 private:
  Space& space_;
  int lane_;
  u32 first_ = 0;
  u32 end_ = 4;
};

// A load straight to LDS: lane i's data goes to M0 + offset + i times its size, which is at least a dword.
// A lane whose place lies past the workgroup's LDS is masked off, and Triton counts on that.
template <class Space, class Data>
void load_to_lds(Wave& wave, const Instruction& in) {
  const Space space(wave, in, 0);
  const Lds lds(wave);
  const u32 start = (wave.s[kM0] & 0x3ffff) + in.offsets[0];
  constexpr u32 kStride = Data::kParts > 1 ? 16 : 4;
  for_each_lane(wave.exec(), [&](int lane) {
    if (u64{start} + u64{kStride} * lane >= wave.group->lds.size()) return;
    for (int part = 0; part < Data::kParts; ++part) {
      u32 value = 0;
      std::memcpy(&value, space.read(lane, 4 * part, Data::kPartBytes), Data::kPartBytes);
      lds.write(start + lane * kStride + 4 * part, bytes_of(value), lane);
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
  if (Data::kBytes == 4 && in.effects.starts_swap_loop) {
    for_each_lane(wave.exec(), [&](int lane) { wave.v[index][lane] = AtomicDword(wave, space, lane).read(); });
    return;
  }
  for_each_lane(wave.exec(), [&](int lane) {
    if constexpr (Space::kPartwise) {
      for (int part = 0; part < Data::kParts; ++part) {
        Data::load_part(wave, index + part, lane, space.read(lane, 4 * part, Data::kPartBytes));
      }
    } else {
      Data::load(wave, index, lane, space.read(lane, 0, Data::kBytes));
    }
  });
}

template <class Space, class Data>
void store_lanes(Wave& wave, const Instruction& in) {
  Space space(wave, in, Space::kDataFirst ? 1 : 0);
  const int index = in.operands[Space::kDataFirst ? 0 : 1].index;
  for_each_lane(wave.exec(), [&](int lane) {
    const auto parts = Data::gather(wave, index, lane);
    if constexpr (Space::kPartwise) {
      for (int part = 0; part < Data::kParts; ++part) space.write(lane, 4 * part, bytes_of(parts[part]));
    } else {
      space.write(lane, 0, bytes_of(parts));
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
    AtomicDword dword(wave, space, lane);
    const u32 old = dword.read();
    if constexpr (Signature<Function>::kArity == 3) {
      dword.write(std::bit_cast<u32>(Function{}(old, wave.v[data][lane], wave.v[data + 1][lane])));
    } else {
      dword.write(std::bit_cast<u32>(Function{}(old, wave.v[data][lane])));
    }
    if (in.returns) wave.v[in.operands[0].index][lane] = old;
  });
}

template <class Space, class Function>
void atomic_64(Wave& wave, const Instruction& in) {
  const int address_operand = Space::kDataFirst || in.returns ? 1 : 0;
  const int data = in.operands[Space::kDataFirst ? 0 : address_operand + 1].index;
  Space space(wave, in, address_operand);
  for_each_lane(wave.exec(), [&](int lane) {
    const auto pair_at = [&](int first) { return u64{wave.v[first + 1][lane]} << 32 | wave.v[first][lane]; };
    const auto old = load<u64>(space.read(lane, 0, 8));
    if constexpr (Signature<Function>::kArity == 3) {
      space.write(lane, 0, bytes_of(Function{}(old, pair_at(data), pair_at(data + 2))));
    } else {
      space.write(lane, 0, bytes_of(Function{}(old, pair_at(data))));
    }
    if (!in.returns) return;
    wave.v[in.operands[0].index][lane] = static_cast<u32>(old);
    wave.v[in.operands[0].index + 1][lane] = static_cast<u32>(old >> 32);
  });
}

// A name as CDNA has it, and as RDNA has.
struct Name {
  std::string cdna;
  std::string rdna;

  [[nodiscard]] const std::string& in(const OpcodeTable& table) const {
    return table.has(Feature::rdna_mnemonics) ? rdna : cdna;
  }
};

template <class Space>
void add_transfers(OpcodeTable& table, const std::string& prefix, u16 modifiers) {
  const u16 load_modifiers = Space::kDataFirst ? modifiers | kToLds : modifiers;
  const auto add = [&]<class Data>(const Name& load_name, const Name& store_name, Data) {
    table.add(prefix + "_load_" + load_name.in(table), {load_lanes<Space, Data>, load_modifiers});
    if (store_name.cdna.empty()) return;
    table.add(prefix + "_store_" + store_name.in(table), {store_lanes<Space, Data>, modifiers});
  };
  add({"ubyte", "u8"}, {"byte", "b8"}, Transfer<u8>{});
  add({"ushort", "u16"}, {"short", "b16"}, Transfer<u16>{});
  add({"dword", "b32"}, {"dword", "b32"}, Transfer<u32>{});
  add({"dwordx2", "b64"}, {"dwordx2", "b64"}, Transfer<u32, 2>{});
  add({"dwordx3", "b96"}, {"dwordx3", "b96"}, Transfer<u32, 3>{});
  add({"dwordx4", "b128"}, {"dwordx4", "b128"}, Transfer<u32, 4>{});
  add({"ubyte_d16_hi", "d16_hi_u8"}, {"byte_d16_hi", "d16_hi_b8"}, Transfer<u8, 1, Half::high>{});
  add({"short_d16_hi", "d16_hi_b16"}, {"short_d16_hi", "d16_hi_b16"}, Transfer<u16, 1, Half::high>{});
  add({"sbyte", "i8"}, {}, Transfer<i8>{});
  add({"sshort", "i16"}, {}, Transfer<i16>{});
  add({"ubyte_d16", "d16_u8"}, {}, Transfer<u8, 1, Half::low>{});
  add({"sbyte_d16", "d16_i8"}, {}, Transfer<i8, 1, Half::low>{});
  add({"sbyte_d16_hi", "d16_hi_i8"}, {}, Transfer<i8, 1, Half::high>{});
  add({"short_d16", "d16_b16"}, {}, Transfer<u16, 1, Half::low>{});
}

template <class Space>
void add_atomics(OpcodeTable& table, const std::string& prefix, u16 modifiers) {
  const auto add = [&]<class Function>(const Name& name, Function) {
    table.add(prefix + "_atomic_" + name.in(table), {atomic<Space, Function>, modifiers});
  };
  for_each_atomic(
      [&](const std::string& name, const char* type, auto function) { add({name, name + "_" + type}, function); });
  add({"swap", "swap_b32"}, [](u32, u32 x) { return x; });
  add({"cmpswap", "cmpswap_b32"}, [](u32 old, u32 x, u32 expected) { return old == expected ? x : old; });
  add({"umin", "min_u32"}, [](u32 old, u32 x) { return std::min(old, x); });
  add({"umax", "max_u32"}, [](u32 old, u32 x) { return std::max(old, x); });
  add({"smin", "min_i32"}, [](i32 old, i32 x) { return std::min(old, x); });
  add({"smax", "max_i32"}, [](i32 old, i32 x) { return std::max(old, x); });
  add({"add_f32", "add_f32"}, kAddFloats);
  add({"pk_add_f16", "pk_add_f16"}, kAddHalfPairs);
  add({"pk_add_bf16", "pk_add_bf16"}, kAddBf16Pairs);

  const auto add_64 = [&]<class Function>(const Name& name, Function) {
    table.add(prefix + "_atomic_" + name.in(table), {atomic_64<Space, Function>, modifiers});
  };
  add_64({"cmpswap_x2", "cmpswap_b64"}, [](u64 old, u64 x, u64 expected) { return old == expected ? x : old; });
  add_64({"add_x2", "add_u64"}, [](u64 old, u64 x) { return old + x; });
  add_64({"umin_x2", "min_u64"}, [](u64 old, u64 x) { return std::min(old, x); });
  add_64({"umax_x2", "max_u64"}, [](u64 old, u64 x) { return std::max(old, x); });
}

u64 scalar_address(const Wave& wave, const Instruction& in, u64 alignment = 4) {
  const Operand& offset = in.operands[2];
  const i64 distance = offset.kind == Operand::Kind::scalar ? wave.s[offset.index] : offset.bits;
  return (wave.pair(in.operands[1].index) + distance + in.offsets[0]) & ~(alignment - 1);
}

// Compilers widen an aligned scalar load past its object's end, which cannot fault: only its first byte is checked,
// and that of each 16 more.
template <int kDwords>
void scalar_load(Wave& wave, const Instruction& in) {
  const u64 address = scalar_address(wave, in);
  const u64 last_block = std::max(address, (address + u64{4} * kDwords - 1) & ~u64{15});
  std::memcpy(&wave.s[in.operands[0].index], wave.group->global.read(address, last_block - address + 1, -1),
              size_t{4} * kDwords);
}

template <class T>
void narrow_scalar_load(Wave& wave, const Instruction& in) {
  const std::byte* from = wave.group->global.read(scalar_address(wave, in, sizeof(T)), sizeof(T), -1);
  wave.set_scalar(in.operands[0], i32{load<T>(from)});
}

template <int kDwords>
void scalar_store(Wave& wave, const Instruction& in) {
  wave.write_global(scalar_address(wave, in), std::as_bytes(std::span(&wave.s[in.operands[0].index], kDwords)), 0);
}

template <int kDwords>
void add_scalar_transfers(OpcodeTable& table) {
  const Name size{kDwords == 1 ? "dword" : "dwordx" + std::to_string(kDwords), "b" + std::to_string(32 * kDwords)};
  table.add("s_load_" + size.in(table), {scalar_load<kDwords>, kMemoryModifiers});
  table.add("s_store_" + size.cdna, {scalar_store<kDwords>, kMemoryModifiers});
}

template <class Function>
void scalar_atomic(Wave& wave, const Instruction& in) {
  const auto old = load<u32>(wave.group->global.read(scalar_address(wave, in), 4, -1));
  wave.write_global(scalar_address(wave, in), bytes_of(Function{}(old, wave.s[in.operands[0].index])), 0);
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
  add_scalar_transfers<3>(table);
  add_scalar_transfers<4>(table);
  add_scalar_transfers<8>(table);
  add_scalar_transfers<16>(table);
  table.add("s_load_u8", {narrow_scalar_load<u8>, kMemoryModifiers});
  table.add("s_load_i8", {narrow_scalar_load<i8>, kMemoryModifiers});
  table.add("s_load_u16", {narrow_scalar_load<u16>, kMemoryModifiers});
  table.add("s_load_i16", {narrow_scalar_load<i16>, kMemoryModifiers});
  for_each_atomic([&]<class Function>(const std::string& name, const char* /*type*/, Function) {
    table.add("s_atomic_" + name, {scalar_atomic<Function>, kMemoryModifiers});
  });
}

}  // namespace tilefuzz::emu
