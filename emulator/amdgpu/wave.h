// The state of one wave, and its scalar operands.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "emulator/amdgpu/instruction.h"
#include "emulator/amdgpu/wait_counters.h"
#include "emulator/bits.h"
#include "emulator/checks/garbage.h"
#include "emulator/checks/global_races.h"
#include "emulator/checks/shared_races.h"
#include "emulator/memory.h"
#include "emulator/waiting.h"

namespace tilefuzz::emu {

// A wave of 32 has room for 64 too, and the upper ones are never active.
constexpr int kLanes = 64;
constexpr u64 kAllLanes = ~u64{0};

template <class T>
struct alignas(32) Lanes : std::array<T, kLanes> {};

class Program;

// What the waves of a workgroup share.
struct Group {
  const Program& program;
  Memory& memory;
  GlobalRaces& global;
  GarbageProbe* probe;
  u32 lds_bytes;               // As asked for.
  std::vector<std::byte> lds;  // As allocated: whole granules.
  SharedRaces races;
  SharedRaces::Clock barrier;
  Actor actor;
  UsedBytes used_lds;  // Under a probe.
};

struct Wave {
  enum class State : u8 { running, giving_way, at_barrier, ended };

  // A few rows past the end, so that a damaged instruction's register count cannot leave the array.
  std::array<Lanes<u32>, kVectorRegisters + 32> v;
  std::array<u32, kScalarRegisters + 16> s;
  bool scc = false;
  bool indexes_registers = false;  // Between s_set_gpr_idx_on and _off.
  State state = State::running;
  const Instruction* next = nullptr;  // Null while it runs, until an instruction jumps.

  bool has_signalled = false;  // The barrier.

  Features features;  // Its GPU's.
  u64 all_lanes = kAllLanes;
  int number = 0;  // In the workgroup.
  Group* group = nullptr;
  std::vector<std::byte> scratch;  // [lane][byte]
  WaitCounters counters;
  bool has_stores_in_flight = false;  // To global memory.
  Polls polls;
  UsedBytes used_scratch;  // Under a probe.

  [[nodiscard]] int lanes() const { return std::popcount(all_lanes); }
  [[nodiscard]] u64 pair(int index) const { return s[index] | u64{s[index + 1]} << 32; }
  void set_pair(int index, u64 value) {
    s[index] = static_cast<u32>(value);
    s[index + 1] = static_cast<u32>(value >> 32);
  }
  [[nodiscard]] u64 exec() const { return pair(kExec) & all_lanes; }
  [[nodiscard]] u64 vcc() const { return pair(kVcc) & all_lanes; }

  // A bit for each lane: a pair of registers, or in a wave of 32 just one.
  [[nodiscard]] u64 mask(const Operand& operand) const { return scalar<u64>(operand) & all_lanes; }
  void set_mask(int index, u64 mask) {
    s[index] = static_cast<u32>(mask);
    if (all_lanes == kAllLanes) s[index + 1] = static_cast<u32>(mask >> 32);
  }

  // A scalar register or a constant, as an instruction of type T sees it.
  template <class T>
  [[nodiscard]] T scalar(const Operand& operand) const {
    if (operand.kind == Operand::Kind::scalar)
      return from_bits<T>(sizeof(T) == 8 ? pair(operand.index) : s[operand.index]);
    if (operand.kind == Operand::Kind::real) [[unlikely]] {
      const auto real = std::bit_cast<double>(operand.bits);
      if constexpr (sizeof(T) == 8) return std::bit_cast<T>(real);
      if constexpr (std::is_same_v<T, f16>) return static_cast<f16>(real);
      return from_bits<T>(to_bits(static_cast<float>(real)));
    }
    if constexpr (std::is_same_v<T, double>) {
      if (operand.kind == Operand::Kind::literal) return from_bits<T>(static_cast<u64>(operand.bits) << 32);
    }
    if constexpr (std::is_same_v<T, i64>) {
      if (operand.kind == Operand::Kind::literal) return static_cast<i32>(operand.bits);
    }
    return from_bits<T>(operand.bits);
  }

  template <class T>
  void set_scalar(const Operand& operand, T value) {
    if constexpr (sizeof(T) == 8) {
      set_pair(operand.index, to_bits(value));
    } else {
      s[operand.index] = to_bits(value);
    }
  }

  void write_global(u64 address, std::span<const std::byte> bytes, int lane) const {
    group->global.write(address, bytes, lane);
  }
  [[nodiscard]] std::byte* scratch_at(u32 address, u32 bytes, Access access, int lane);

  // All its stores to global memory have ended.
  void drain_stores();

  void wait_for(Counter counter, i64 left) {
    counters.wait(counter, left, [this](SharedRaces::Event copy) { group->races.complete(copy, number); });
  }
};

// LDS, for one instruction's accesses. Past its end, hardware reads zeros; a write there is reported, and dropped.
class Lds {
 public:
  explicit Lds(const Wave& wave)
      : group_(*wave.group),
        races_(group_.races),
        bytes_(group_.lds.data()),
        plain_end_(group_.probe == nullptr ? group_.lds_bytes : 0) {}

  [[nodiscard, gnu::always_inline]] const std::byte* read(u32 address, u32 bytes, int lane) const {
    if (u64{address} + bytes > plain_end_) [[unlikely]] {
      if (const std::byte* beyond = probe_read(group_, address, bytes, lane)) return beyond;
    }
    races_.read(address, bytes, lane);
    return bytes_ + address;
  }

  [[gnu::always_inline]] void write(u32 address, std::span<const std::byte> bytes, int lane) const {
    if (u64{address} + bytes.size() > plain_end_) [[unlikely]] {
      if (!probe_write(group_, address, bytes.size(), lane)) return;
    }
    races_.write(address, bytes_ + address, bytes, lane);
    copy_few(bytes, bytes_ + address);
  }

 private:
  // Null for bytes that lie within what was asked for.
  [[nodiscard]] static const std::byte* probe_read(Group& group, u32 address, u32 bytes, int lane);
  // False for a stray write.
  static bool probe_write(Group& group, u32 address, u32 bytes, int lane);

  Group& group_;
  SharedRaces::Accesses races_;
  std::byte* bytes_;
  u32 plain_end_;  // An access below this is within bounds, and under no probe.
};

}  // namespace tilefuzz::emu
