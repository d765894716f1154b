// The shared memory of a cluster's CTAs. An address holds the CTA's rank from bit 24, as CUTLASS expects.
#pragma once

#include <span>
#include <vector>

#include "emulator/bits.h"
#include "emulator/checks/garbage.h"
#include "emulator/checks/shared_races.h"
#include "emulator/memory.h"

namespace tilefuzz::emu::ptx {

constexpr int kRankShift = 24;
// The driver keeps the first KiB for itself.
constexpr u32 kFirstSharedByte = 1024;

constexpr u32 rank_of(u32 address) { return address >> kRankShift; }
constexpr u32 in_rank(u32 rank, u32 address) { return rank << kRankShift | (address & ((1U << kRankShift) - 1)); }

class SharedMemory {
 public:
  // The races of a CTA's tensor memory are followed as those of this many bytes, after its shared memory.
  static constexpr u32 kTensorShadowBytes = 8192;

  SharedMemory(u32 ranks, u32 end, bool has_tensor_memory, int waves, SharedRaces::Names names, GarbageProbe* probe,
               Reports& reports);

  [[nodiscard]] u32 ranks() const { return ranks_; }
  void reset();
  void retire(u32 rank) { live_ranks_ &= ~(1U << rank); }

  class Accesses;
  // These belong to the event that `races` last began.
  [[nodiscard]] const std::byte* read(u32 address, u32 bytes, int lane);
  void write(u32 address, std::span<const std::byte> bytes, int lane);

  // Where an mbarrier lies for `races`. Throws Stop where it lies outside: the kernel cannot go on without it.
  [[nodiscard]] u32 locate_mbarrier(u32 address, int lane) const;
  [[nodiscard]] u32 tensor_shadow(u32 rank) const { return rank * stride_ + padded_end_; }
  [[nodiscard]] std::string name(u32 address) const;

 private:
  [[nodiscard]] bool allows(u32 address, u32 bytes, Access access) const {
    const u32 rank = rank_of(address);
    const u32 offset = in_rank(0, address);
    const bool is_inside =
        offset >= kFirstSharedByte && u64{offset} + bytes <= (access == Access::read ? padded_end_ : end_);
    return is_inside && rank < ranks_ && (live_ranks_ >> rank & 1) != 0;
  }
  [[nodiscard]] u32 offset_of(u32 address) const { return rank_of(address) * stride_ + in_rank(0, address); }
  void report(u32 address, u32 bytes, Access access, int lane);
  [[nodiscard]] std::string describe_stray(u32 address, u32 bytes, Access access, int lane) const;
  [[nodiscard]] std::string name_place(u64 offset) const;
  void use(u32 offset, u32 bytes, int lane);

  u32 ranks_;
  u32 end_;
  u32 padded_end_;  // Hardware allocates whole granules, so a read up to here is no fault.
  u32 stride_;
  u32 live_ranks_ = 0;
  std::vector<std::byte> bytes_;
  GarbageProbe* probe_;
  Reports& reports_;
  UsedBytes used_;

 public:
  SharedRaces races;
};

// Many reads, or many writes, of one event. It copies what they share, so that a loop has that in registers.
class SharedMemory::Accesses {
 public:
  Accesses(SharedMemory& memory, Access access)
      : memory_(memory),
        races_(memory.races, access),
        bytes_(memory.bytes_.data()),
        stride_(memory.stride_),
        end_(access == Access::read ? memory.padded_end_ : memory.end_),
        plain_ranks_(memory.probe_ == nullptr ? memory.live_ranks_ : 0) {}

  [[nodiscard, gnu::always_inline]] const std::byte* read(u32 address, u32 bytes, int lane) const {
    if (!is_plain(address, bytes)) [[unlikely]]
      return memory_.read(address, bytes, lane);
    races_.read(offset_of(address), bytes, lane);
    return bytes_ + offset_of(address);
  }

  [[gnu::always_inline]] void write(u32 address, std::span<const std::byte> bytes, int lane) const {
    if (!is_plain(address, bytes.size())) [[unlikely]] {
      memory_.write(address, bytes, lane);
      return;
    }
    races_.write(offset_of(address), bytes_ + offset_of(address), bytes, lane);
    copy_few(bytes, bytes_ + offset_of(address));
  }

 private:
  [[nodiscard]] bool is_plain(u32 address, u32 bytes) const {
    const u32 offset = in_rank(0, address);
    return offset >= kFirstSharedByte && offset + bytes <= end_ && rank_of(address) < 32 &&
           (plain_ranks_ >> rank_of(address) & 1) != 0;
  }
  [[nodiscard]] u32 offset_of(u32 address) const { return rank_of(address) * stride_ + in_rank(0, address); }

  SharedMemory& memory_;
  SharedRaces::LaneAccesses races_;
  std::byte* bytes_;
  u32 stride_;
  u32 end_;
  u32 plain_ranks_;  // Those whose accesses need no report and no probe.
};

}  // namespace tilefuzz::emu::ptx
