#include "emulator/ptx/shared_memory.h"

#include <fmt/format.h>

namespace tilefuzz::emu::ptx {
namespace {

constexpr u32 kGranule = 128;

}  // namespace

SharedMemory::SharedMemory(u32 ranks, u32 end, bool has_tensor_memory, int waves, SharedRaces::Names names,
                           GarbageProbe* probe, Reports& reports)
    : ranks_(ranks),
      end_(end),
      padded_end_((end + kGranule - 1) / kGranule * kGranule),
      stride_(padded_end_ + (has_tensor_memory ? kTensorShadowBytes : 0)),
      bytes_(size_t{ranks} * stride_),
      probe_(probe),
      reports_(reports),
      races(
          bytes_.size(), waves,
          {.memory = [this](u64 offset) { return offset % stride_ < padded_end_ ? "shared memory" : "tensor memory"; },
           .place = [this](u64 offset) { return name_place(offset); },
           .wave = std::move(names.wave),
           .site = std::move(names.site)},
          reports) {
  races.follow_lanes();
}

void SharedMemory::reset() {
  fill_with_garbage(bytes_);
  races.settle();
  live_ranks_ = (1U << ranks_) - 1;
  if (probe_ != nullptr) used_.reset(bytes_.size());
}

const std::byte* SharedMemory::read(u32 address, u32 bytes, int lane) {
  if (!allows(address, bytes, Access::read)) {
    report(address, bytes, Access::read, lane);
    return reports_.poison();
  }
  const u32 offset = offset_of(address);
  if (probe_ != nullptr) use(offset, bytes, lane);
  races.read(offset, bytes, lane);
  return &bytes_[offset];
}

void SharedMemory::write(u32 address, std::span<const std::byte> bytes, int lane) {
  if (!allows(address, bytes.size(), Access::write)) {
    report(address, bytes.size(), Access::write, lane);
    return;
  }
  const u32 offset = offset_of(address);
  if (probe_ != nullptr) used_.mark(offset, bytes.size());
  races.write(offset, &bytes_[offset], bytes, lane);
  std::ranges::copy(bytes, &bytes_[offset]);
}

void SharedMemory::use(u32 offset, u32 bytes, int lane) {
  used_.use(*probe_, bytes_, offset, bytes,
            [&](u64 first) { return fmt::format("{} reads {}", name_lane(lane), name_place(first)); });
}

std::string SharedMemory::name(u32 address) const {
  const std::string owner = ranks_ > 1 || rank_of(address) > 0 ? fmt::format("CTA {}'s ", rank_of(address)) : "";
  return fmt::format("offset {} of {}shared memory", i64{in_rank(0, address)} - kFirstSharedByte, owner);
}

std::string SharedMemory::name_place(u64 offset) const {
  const u32 rank = offset / stride_;
  const u32 within = offset % stride_;
  if (within < padded_end_) return name(in_rank(rank, within));
  const u32 cell = within - padded_end_;
  return fmt::format("column {}, lanes {} to {}, of {}tensor memory", cell / 16, cell % 16 * 8, cell % 16 * 8 + 7,
                     ranks_ > 1 ? fmt::format("CTA {}'s ", rank) : "");
}

u32 SharedMemory::locate_mbarrier(u32 address, int lane) const {
  if (allows(address, 8, Access::write)) return offset_of(address);
  throw Stop(Stop::Reason::out_of_bounds, describe_stray(address, 8, Access::write, lane));
}

void SharedMemory::report(u32 address, u32 bytes, Access access, int lane) {
  report_stray(reports_, access, "shared memory", [&] { return describe_stray(address, bytes, access, lane); });
}

std::string SharedMemory::describe_stray(u32 address, u32 bytes, Access access, int lane) const {
  std::string why = fmt::format("which has {} bytes", end_ - kFirstSharedByte);
  if (rank_of(address) >= ranks_) {
    why = fmt::format("in a cluster of {}", ranks_);
  } else if ((live_ranks_ >> rank_of(address) & 1) == 0) {
    why = "after that CTA has exited";
  }
  return fmt::format("{} {} {} bytes at {}, {}", name_lane(lane), access == Access::read ? "reads" : "writes", bytes,
                     name(address), why);
}

}  // namespace tilefuzz::emu::ptx
