// One CTA's tensor memory: 128 lanes of 512 columns of 32 bits (PTX ISA, "Tensor Memory").
#pragma once

#include <optional>
#include <vector>

#include "emulator/ptx/shared_memory.h"

namespace tilefuzz::emu::ptx {

class TensorMemory {
 public:
  static constexpr u32 kLaneCount = 128;
  static constexpr u32 kColumns = 512;

  // Its lanes come in eights.
  struct Block {
    u32 lane;
    u32 lanes;
    u32 column;
    u32 columns;
  };

  static constexpr u32 lane_of(u32 address) { return address >> 16; }
  static constexpr u32 column_of(u32 address) { return address & 0xffff; }

  TensorMemory(SharedMemory& shared, u32 rank, GarbageProbe* probe) : shared_(shared), rank_(rank), probe_(probe) {}

  void reset(bool allocates_from_top);

  // What the manual has against a request that hardware grants. Empty if nothing.
  [[nodiscard]] std::string find_broken_rule(u32 columns) const;

  // All of these throw Stop.
  // The first column, or nothing while too few are free.
  std::optional<u32> allocate(u32 columns);
  void free(u32 address, u32 columns);
  void relinquish() { may_allocate_ = false; }
  void check_all_freed() const;

  // Checks an access, as part of the event that the races last began. It must come before `at`.
  void claim(const Block& block, Access access);
  u32* at(u32 lane, u32 column) { return &cells_[lane * kColumns + column]; }

  // When the tensor core was last told to write each column.
  void note_product(u32 column, u32 columns, u32 time) { std::fill_n(&product_times_[column], columns, time); }
  [[nodiscard]] u32 last_product(const Block& block) const {
    return std::ranges::max(std::span(product_times_).subspan(block.column, block.columns));
  }

 private:
  static constexpr u32 kUnit = 32;

  // A bit for each unit that the columns touch.
  static u32 units_of(u32 column, u32 columns);
  void probe(const Block& block, Access access);

  SharedMemory& shared_;
  u32 rank_;
  GarbageProbe* probe_;
  std::vector<u32> cells_;
  std::array<u32, kColumns> product_times_{};
  UsedBytes used_;
  u32 allocated_ = 0;
  u32 last_request_ = kColumns;
  bool may_allocate_ = true;
  bool allocates_from_top_ = false;
};

}  // namespace tilefuzz::emu::ptx
