#include "harness/executor/client.h"

#include <cstring>

#include "harness/target/wire.h"

namespace tilefuzz {

using protocol::Channel;

void ExecutorClient::begin(const Cancel& cancel) {
  await(cancel);  // A batch whose client was cancelled, or died, may still be running.
  jobs_ = used_ = 0;
  outcomes_.clear();
}

protocol::Blob ExecutorClient::reserve(size_t size) {
  const protocol::Blob blob{.offset = used_, .size = size};
  used_ += round_up(static_cast<int64_t>(size), 64);
  if (used_ + code_bytes_ > Channel::kPayloadBytes) throw CannotCheck("a case needs more than 1 GiB of buffers");
  return blob;
}

template <class Bytes>
protocol::Blob ExecutorClient::put(const Bytes& bytes) {
  const protocol::Blob blob = reserve(bytes.size());
  if (!bytes.empty()) std::memcpy(area_.bytes(index_, blob).data(), bytes.data(), bytes.size());
  return blob;
}

// A library takes megabytes. So code lies at the far end, where it takes no room from a batch, and stays for the next.
void ExecutorClient::put_code(const std::shared_ptr<const Built>& code) {
  if (jobs_ == 0) code_bytes_ = 0;
  code_bytes_ += round_up(std::ssize(code->packed), 64);
  if (used_ + code_bytes_ > Channel::kPayloadBytes) throw CannotCheck("a case needs more than 1 GiB of buffers");
  last_code_ = code;
  code_ = {.offset = Channel::kPayloadBytes - code_bytes_, .size = code->packed.size()};
  std::memcpy(area_.bytes(index_, code_).data(), code->packed.data(), code_.size);
}

void ExecutorClient::add(const Job& job, const Cancel& cancel) {
  const bool has_other_code = job.code && job.code != last_code_;
  const bool is_full =
      jobs_ == Channel::kMostJobs || used_ + (has_other_code ? code_bytes_ : 0) >= Channel::kBatchBytes;
  if (jobs_ > 0 && is_full) run_batch(cancel);
  if (has_other_code) put_code(job.code);
  protocol::JobSlot& slot = channel_.slots[jobs_];
  slot.point = put(job.point);
  slot.code = {};
  if (job.code) {
    slot.code = code_;
    slot.notes = put(job.code->notes);
    job.code->hash.copy(slot.code_hash.data(), slot.code_hash.size());
  }
  slot.check_kernels = {};
  if (job.seeded) {
    if (jobs_ == 0 || check_kernels_.size == 0) check_kernels_ = put(job.check_kernels->packed);
    slot.check_kernels = check_kernels_;
    slot.seeded = *job.seeded;
  } else if (jobs_ == 0) {
    check_kernels_ = {};
  }
  for (const Role role : kAllRoles) {
    slot.layouts[role] = job.tensors[role].layout;
    slot.tensors[role] = put(job.tensors[role].bytes);
    slot.outputs[role] = reserve(info_of(role).is_written() ? job.tensors[role].bytes.size() : 0);
  }
  const auto room_for = [this](uint64_t size) { return protocol::Blob{.offset = reserve(size).offset, .size = 0}; };
  slot.reports = room_for(job.options.collects_reports ? protocol::JobSlot::kReportRoom : 0);
  slot.coverage = room_for(job.options.coverage_room);
  slot.uploads = reserve(protocol::JobSlot::kUploadRoom);
  slot.options = job.options;
  slot.is_done = slot.ended_executor = slot.read_host_copy = false;
  slot.check_status = slot.check.is_done = 0;
  slot.interruptions = 0;
  ++jobs_;
}

std::vector<Outcome> ExecutorClient::end(const Cancel& cancel) {
  if (jobs_ > 0) run_batch(cancel);
  return std::move(outcomes_);
}

void ExecutorClient::run_batch(const Cancel& cancel) {
  channel_.jobs = jobs_;
  channel_.latest_job = 0;
  channel_.pending = true;
  sem_post(&area_.header().work);
  await(cancel);
  for (const protocol::JobSlot& slot : std::span(channel_.slots).first(jobs_)) {
    outcomes_.push_back(collect(slot));
    host_copies_read_ += slot.read_host_copy ? 1 : 0;
  }
  jobs_ = used_ = 0;
}

void ExecutorClient::await(const Cancel& cancel) {
  while (channel_.pending) {
    if (protocol::wait_briefly(channel_.finished)) continue;
    if (area_.header().broken) rethrow_if_error(unpack(area_.header().error.view()));
    if (cancel && cancel()) throw Cancelled{};
  }
}

std::optional<ExecutorClient::Running> ExecutorClient::running() const {
  const protocol::Header& header = area_.header();
  const int64_t since = header.watched_since;
  if (!channel_.pending || header.active_channel != index_ || since == 0) return std::nullopt;
  return Running{.point = unpack_point(area_.text(index_, channel_.slots[channel_.awaited_job()].point)),
                 .seconds = seconds_since(Clock::time_point(Clock::duration(since))),
                 .longest_finished = static_cast<double>(header.longest_watched) * 1e-9};
}

Outcome ExecutorClient::collect(const protocol::JobSlot& slot) const {
  Outcome outcome;
  try {
    if (slot.error.size != 0) rethrow_if_error(unpack(slot.error.view()));
    for (const Role role : kAllRoles) {
      const std::span<const std::byte> bytes = area_.bytes(index_, slot.outputs[role]);
      outcome.outputs[role].assign(bytes.begin(), bytes.end());
    }
  } catch (CaseEnded& ended) {
    outcome.result = std::move(ended.result);
  }
  if (slot.reports.size != 0) outcome.reports = protocol::unpack_reports(area_.text(index_, slot.reports));
  if (slot.coverage.size != 0) outcome.coverage = protocol::unpack_coverage(area_.text(index_, slot.coverage));
  outcome.result.ended_executor = slot.ended_executor;
  if (slot.is_seeded()) outcome.check = slot.check;
  return outcome;
}

}  // namespace tilefuzz
