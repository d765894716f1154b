// A kernel's accesses to global memory. Finds two that nothing orders, and two that a flag orders without its fences.
// Each dword remembers two writes and two reads: what it forgets can hide a race, but never invent one.
#pragma once

#include <map>
#include <span>

#include "emulator/checks/bytes.h"
#include "emulator/checks/happens_before.h"
#include "emulator/checks/shadows.h"
#include "emulator/memory.h"
#include "emulator/scheduler.h"

namespace tilefuzz::emu {

class GlobalRaces {
 public:
  explicit GlobalRaces(Memory& memory) : memory(memory) {}

  // `launch` must outlive its accesses. `groups` is its grid, in what an Actor calls workgroups.
  void begin_launch(const Launch& launch, const Dim3& groups, DescribeSite describe);
  // The launches so far have ended, so no later one overlaps them.
  void synchronise() { shadows_.clear(); }
  // What lay in a region of memory is gone.
  void forget(uint64_t address);

  // The accesses that follow are one instruction's.
  void begin(const Actor& actor) {
    actor_ = &actor;
    current_ = 0;
    reading_.size = 0;
  }
  void fence(const Actor& actor, Fence fence);

  // As Memory::read.
  [[nodiscard, gnu::always_inline]] const std::byte* read(uint64_t address, uint64_t bytes, int lane) {
    if (memory.buffer_at(address).writable && is_on_ && !note_first_read(address, bytes)) {
      check_read(address, bytes, lane);
    }
    return memory.read(address, bytes, lane);
  }

  [[gnu::always_inline]] void write(uint64_t address, std::span<const std::byte> bytes, int lane) {
    uint64_t offset = address - open_.address;
    if (offset >= open_.size || bytes.size() > open_.size - offset || current_ == 0) [[unlikely]] {
      if (!open(address, bytes, lane)) return;
      offset = address - open_.address;
    }
    std::byte* place = open_.data + offset;
    if (is_on_) {
      for_each_piece(offset, bytes.size(), [&]<int kCount>(Piece<kCount> piece) __attribute__((always_inline)) {
        const Dwords<kCount> changed = piece.changed(place, bytes.data());
        for (int i = 0; i < kCount; ++i) write_dword(piece.dword() + i, changed[i], lane);
      });
    }
    copy_few(bytes, place);
  }

  Memory& memory;

 private:
  using Id = HappensBefore::Id;

  // The buffer that was last written.
  struct OpenBuffer {
    uint64_t address = 0;
    uint64_t size = 0;
    std::byte* data = nullptr;
    Stamps* writes = nullptr;
    bool has_only_writes = false;  // Nothing has read it, in this launch or one that it overlaps.
  };

  // The buffer that the current event has read, if its reads need no more than their stamps.
  struct ReadBuffer {
    uint64_t address = 0;
    uint64_t size = 0;
    const Stamps* writes = nullptr;
    Stamps* reads = nullptr;
  };

  // The current event's access to one dword.
  struct Touch {
    const Memory::Buffer& buffer;
    uint64_t dword;
    uint32_t bytes;
    int lane;
    Access access;
  };

  enum class Order : uint8_t { ordered, unordered, no_release, no_acquire };

  // A write of the value that is already there races with nothing.
  [[gnu::always_inline]] void write_dword(uint64_t dword, uint32_t changed, int lane) {
    if (changed == 0) return;
    Stamps& writes = open_.writes[dword];
    const bool is_alone = writes.older == 0 && (writes.last == 0 || event_of(writes.last) == current_);
    if (is_alone && open_.has_only_writes) [[likely]] {
      writes.last |= stamp_of(current_, changed);
    } else {
      check_write({memory.buffer_at(open_.address), dword, changed, lane, Access::write});
    }
  }

  // False unless the read lies in a dword that no other event has read, nor written since it was cleared.
  [[gnu::always_inline]] bool note_first_read(uint64_t address, uint64_t bytes) {
    const uint64_t offset = address - reading_.address;
    if (offset >= reading_.size || bytes > reading_.size - offset || offset % 4 + bytes > 4) return false;
    const Stamps writes = reading_.writes != nullptr ? reading_.writes[offset / 4] : Stamps{};
    Stamp& last = reading_.reads[offset / 4].last;
    if (writes.older != 0 || (writes.last != 0 && event_of(writes.last) != cleared_[0])) return false;
    if (last != 0 && event_of(last) != current_) return false;
    last |= stamp_of(current_, ((1U << bytes) - 1) << offset % 4);
    return true;
  }

  void start_event();
  // Logs a write, and makes its buffer the open one. False for a stray write, which is then done with.
  bool open(uint64_t address, std::span<const std::byte> bytes, int lane);
  void log(const Memory::Buffer& buffer, uint64_t address, uint64_t bytes, int lane);
  void check_read(uint64_t address, uint64_t bytes, int lane);
  void check_read(const Touch& touch, Shadow& shadow);
  void check_write(const Touch& touch);
  // The writes to a flag need no fence for the flag's own sake.
  void check_against(const Touch& touch, Stamp stamp, Access other, bool is_flag = false);
  void check_previous_launch(const Touch& touch);

  [[nodiscard]] Order order_of(Id earlier, Access first, Access second);
  void report_race(const Touch& touch, Stamp stamp, Access other);
  void report_missing_fence(const Touch& touch, Stamp stamp, Order order);
  [[nodiscard]] std::string describe(const Touch& touch, Stamp stamp, Access other) const;

  bool is_on_ = checks_races();
  const Launch* launch_ = nullptr;
  Dim3 groups_{};
  DescribeSite describe_;
  std::map<uint32_t, uint32_t> logged_sites_;

  HappensBefore order_;
  Shadows shadows_;
  std::string kernel_;
  Shadows previous_shadows_;  // Of a launch that this one overlaps.
  HappensBefore previous_order_;
  std::string previous_kernel_;
  std::map<uint64_t, size_t> raced_;  // Racing stores that are a mere hazard: the report, by each byte's address.

  const Actor* actor_ = nullptr;
  Id current_ = 0;  // Zero until the instruction reaches a buffer that may be written.
  bool has_heard_previous_launch_ = false;
  OpenBuffer open_;
  ReadBuffer reading_;
  // An instruction's lanes meet the same few events. These are the last write and the last read that were settled.
  std::array<Id, 2> cleared_{};
};

}  // namespace tilefuzz::emu
