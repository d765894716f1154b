#include "emulator/ptx/tensor_memory.h"

#include <fmt/format.h>

namespace tilefuzz::emu::ptx {
namespace {

std::string describe_count(u32 columns) {
  return fmt::format("tensor memory comes in 32, 64, 128, 256 or 512 columns, not {}", columns);
}

// A B200 takes 48 columns. They are taken to be rounded up.
u32 granted_columns(u32 columns) {
  if (columns < 32 || columns > TensorMemory::kColumns || columns % 16 != 0) illegal(describe_count(columns));
  return std::bit_ceil(columns);
}

}  // namespace

void TensorMemory::reset(bool allocates_from_top) {
  allocated_ = 0;
  product_times_.fill(0);
  last_request_ = kColumns;
  may_allocate_ = true;
  allocates_from_top_ = allocates_from_top;
  if (probe_ != nullptr) used_.reset(size_t{4} * kLaneCount * kColumns);
}

u32 TensorMemory::units_of(u32 column, u32 columns) {
  return (2U << (column + columns - 1) / kUnit) - (1U << column / kUnit);
}

std::string TensorMemory::find_broken_rule(u32 columns) const {
  if (granted_columns(columns) != columns) return describe_count(columns);
  if (!may_allocate_) return "tensor memory is allocated after relinquish_alloc_permit";
  if (columns <= last_request_) return {};
  return fmt::format("a request for {} columns of tensor memory follows one for {}", columns, last_request_);
}

std::optional<u32> TensorMemory::allocate(u32 columns) {
  columns = granted_columns(columns);
  cells_.resize(size_t{kLaneCount} * kColumns);
  for (u32 tried = 0; tried < kColumns; tried += columns) {
    const u32 first = allocates_from_top_ ? kColumns - columns - tried : tried;
    if ((allocated_ & units_of(first, columns)) != 0) continue;
    allocated_ |= units_of(first, columns);
    last_request_ = columns;
    for (u32 lane = 0; lane < kLaneCount; ++lane) std::fill_n(at(lane, first), columns, kGarbage);
    return first;
  }
  return std::nullopt;
}

void TensorMemory::free(u32 address, u32 columns) {
  columns = granted_columns(columns);
  if (address % kUnit != 0 || lane_of(address) != 0) {
    illegal(fmt::format("tensor memory is freed at {:#x}, where no allocation starts", address));
  }
  claim({.lane = 0, .lanes = kLaneCount, .column = address, .columns = columns}, Access::write);
  allocated_ &= ~units_of(address, columns);
}

void TensorMemory::check_all_freed() const {
  if (allocated_ == 0) return;
  illegal(fmt::format("the CTA exits with {} columns of tensor memory never freed", kUnit * std::popcount(allocated_)));
}

void TensorMemory::claim(const Block& block, Access access) {
  const bool is_inside = block.lane + block.lanes <= kLaneCount && u64{block.column} + block.columns <= kColumns;
  if (!is_inside || (units_of(block.column, block.columns) & ~allocated_) != 0) {
    throw Stop(
        Stop::Reason::out_of_bounds,
        fmt::format("the instruction {} lanes {} to {}, columns {} to {}, of tensor memory, {}",
                    access == Access::read ? "reads" : "writes", block.lane, block.lane + block.lanes - 1, block.column,
                    block.column + block.columns - 1,
                    is_inside ? fmt::format("not all of which CTA {} has allocated", rank_) : "which is 128 by 512"));
  }
  if (probe_ != nullptr) probe(block, access);
  // One byte stands for eight lanes of a column.
  const SharedRaces::Accesses accesses(shared_.races);
  for (u32 column = block.column; column < block.column + block.columns; ++column) {
    const u32 offset = shared_.tensor_shadow(rank_) + (column * kLaneCount + block.lane) / 8;
    if (access == Access::read) {
      accesses.read(offset, block.lanes / 8, -1);
    } else {
      accesses.overwrite(offset, block.lanes / 8, -1);
    }
  }
}

void TensorMemory::probe(const Block& block, Access access) {
  for (u32 lane = block.lane; lane < block.lane + block.lanes; ++lane) {
    const size_t offset = size_t{4} * (lane * kColumns + block.column);
    const size_t bytes = size_t{4} * block.columns;
    if (access == Access::write) used_.mark(offset, bytes);
    used_.use(*probe_, std::as_writable_bytes(std::span(cells_)), offset, bytes, [&](u64 first) {
      return fmt::format("the instruction reads lane {}, column {}, of tensor memory", lane, first / 4 % kColumns);
    });
  }
}

}  // namespace tilefuzz::emu::ptx
