#include "harness/device/seeded/device_check.h"

#include <utility>

namespace tilefuzz::seeded {
namespace {

constexpr uint64_t whole(uint64_t count, uint64_t unit) { return (count + unit - 1) / unit; }

// A workspace is all one gap.
v2::Tensor tensor_in(const GuardedBuffer& buffer) {
  if (buffer.generated) return *buffer.generated;
  return {.bytes = buffer.size(),
          .constant = std::to_integer<u64>(buffer.gap_value) * 0x0101010101010101,
          .content = v2::Content::constant,
          .bits = 8};
}

}  // namespace

void DeviceCheck::begin(const Filter* filter) {
  filter_ = filter;
  sent_.clear();
  filled_ = 0;
}

bool DeviceCheck::send(const GuardedBuffer& buffer) {
  const bool is_workspace = buffer.bytes.empty() && buffer.spread.lines > 0;
  if (filter_ == nullptr || sent_.size() == kMostBuffers || !(buffer.generated || is_workspace)) return false;
  sent_.push_back(buffer);
  return true;
}

uint64_t DeviceCheck::list_buffers(Buffers& all, size_t first, bool to_fill) const {
  static_assert(kGuard == GuardedBuffer::kGuard);
  all.recipe = filter_->recipe;
  uint64_t workgroups = 0;
  for (const GuardedBuffer& buffer : std::span(sent_).subspan(first)) {
    const v2::Tensor tensor = tensor_in(buffer);
    all.list[all.count++] = {.tensor = tensor,
                             .address = buffer.address,
                             .first_workgroup = static_cast<u32>(workgroups++),
                             .front = static_cast<u32>(buffer.front),
                             .back = static_cast<u32>(buffer.back),
                             .guard = std::to_integer<u32>(buffer.guard()),
                             .is_writable = buffer.writable ? 1U : 0U};
    if (to_fill || !buffer.writable || tensor.length != tensor.leading)
      workgroups += whole(whole(tensor.bytes, v2::bytes_in_word(tensor)), uint64_t{kThreads} * kWordsPerThread);
  }
  return workgroups;
}

template <class Arguments>
void DeviceCheck::launch(const char* kernel, uint64_t workgroups, const Arguments& arguments) {
  if (workgroups == 0) return;
  device_.launch(*kernels_,
                 {.kernel = kernel,
                  .grid = {static_cast<uint32_t>(workgroups), 1, 1},
                  .block = {kThreads, 1, 1},
                  .arguments = &arguments,
                  .argument_bytes = sizeof(arguments)},
                 {.instruction_budget = INT64_MAX / 2});
}

void DeviceCheck::dispatch() {
  if (filled_ == sent_.size()) return;
  Buffers all{};
  launch("fill", list_buffers(all, std::exchange(filled_, sent_.size()), true), all);
}

uint64_t DeviceCheck::scratch_bytes(const Filter& filter) {
  const v2::Product& product = filter.product;
  return sizeof(Report) + sizeof(u64) * (product.rows + u64{product.b_matrices} * v2::count_unpaired(filter.recipe));
}

std::vector<GuardedBuffer> DeviceCheck::end(const Addresses& addresses, Report& report) {
  Buffers all{.report = addresses.scratch};
  launch("find_strays", list_buffers(all, 0, false), all);

  const v2::Product& p = filter_->product;
  const uint64_t unpaired = v2::count_unpaired(filter_->recipe);
  const Check check{.filter = *filter_,
                    .d = addresses.d,
                    .table = addresses.table,
                    .report = addresses.scratch,
                    .host_report = addresses.report,
                    .workgroups_for_d = static_cast<u32>(whole(p.rows, kSide) * whole(p.n, uint64_t{kSide} * kSteps))};
  launch("project", check.workgroups_for_d + whole(p.b_matrices * unpaired * whole(p.n, kSteps), kThreads), check);
  launch("subtract", whole(p.rows * whole(unpaired, kSteps), kThreads), check);
  launch("find_rows", whole(p.rows, kThreads), check);
  launch("find_columns", whole(2 * uint64_t{p.n}, kThreads), check);
  if (addresses.report != 0) {
    launch("send_report", 1, check);
  } else {
    device_.download(addresses.scratch, std::as_writable_bytes(std::span(&report, 1)));
  }
  filled_ = 0;
  return std::exchange(sent_, {});
}

void DeviceCheck::check(std::span<const GuardedBuffer> buffers, const Report& report) {
  constexpr int kOffsetBits = 48;
  if (report.stray == 0) return;
  const uint64_t number = std::min<uint64_t>(~report.stray >> kOffsetBits, buffers.size() - 1);
  const auto offset = static_cast<int64_t>(~report.stray % (uint64_t{1} << kOffsetBits));
  throw CaseEnded(buffers[number].stray_write(offset - kGuard));
}

}  // namespace tilefuzz::seeded
