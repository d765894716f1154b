#include "harness/executor/client.h"

#include <cstring>

#include "harness/target/wire.h"

namespace tilefuzz {

std::vector<Outcome> ExecutorClient::run(std::span<const Job* const> jobs, const Cancel& cancel) {
  std::vector<Outcome> outcomes;
  await(cancel);  // A batch whose client was cancelled, or died, may still be running.
  while (!jobs.empty()) {
    const size_t count = submit(jobs);
    await(cancel);
    for (size_t i = 0; i < count; ++i) outcomes.push_back(collect(channel_.slots[i]));
    jobs = jobs.subspan(count);
  }
  return outcomes;
}

size_t ExecutorClient::submit(std::span<const Job* const> jobs) {
  using protocol::Channel;
  uint64_t used = 0;
  const auto reserve = [&](size_t size) {
    const protocol::Blob blob{.offset = used, .size = size};
    used += round_up(static_cast<int64_t>(size), 64);
    if (used > Channel::kPayloadBytes) throw CannotCheck("a case needs more than 1 GiB of buffers");
    return blob;
  };
  const auto put = [&](const auto& bytes) {
    const protocol::Blob blob = reserve(bytes.size());
    if (!bytes.empty()) std::memcpy(area_.bytes(index_, blob).data(), bytes.data(), bytes.size());
    return blob;
  };

  uint32_t count = 0;
  for (; count < std::min<size_t>(jobs.size(), Channel::kMostJobs) && used < Channel::kBatchBytes; ++count) {
    const Job& job = *jobs[count];
    protocol::JobSlot& slot = channel_.slots[count];
    slot.point = put(job.point);
    slot.code = {};
    if (job.code) {
      slot.code =
          count > 0 && jobs[count - 1]->code == job.code ? channel_.slots[count - 1].code : put(job.code->packed);
      slot.notes = put(job.code->notes);
      job.code->hash.copy(slot.code_hash.data(), slot.code_hash.size());
    }
    for (size_t role = 0; role < kRoles; ++role) {
      slot.layouts[role] = job.tensors[role].layout;
      slot.tensors[role] = put(job.tensors[role].bytes);
    }
    slot.result = reserve(job.tensors[kD].bytes.size());
    slot.options = job.options;
    slot.is_done = false;
    slot.interruptions = 0;
    slot.lines = {};
  }
  channel_.jobs = count;
  channel_.latest_job = 0;
  channel_.pending = true;
  sem_post(&area_.header().work);
  return count;
}

void ExecutorClient::await(const Cancel& cancel) {
  while (channel_.pending) {
    if (protocol::wait_briefly(channel_.finished)) continue;
    if (area_.header().broken) rethrow_if_error(unpack(area_.header().error.view()));
    if (cancel && cancel()) throw Cancelled{};
  }
}

Outcome ExecutorClient::collect(const protocol::JobSlot& slot) const {
  Outcome outcome;
  try {
    if (slot.error.size != 0) rethrow_if_error(unpack(slot.error.view()));
    const std::span<const std::byte> d = area_.bytes(index_, slot.result);
    outcome.d.assign(d.begin(), d.end());
  } catch (CaseEnded& ended) {
    outcome.result = std::move(ended.result);
  }
  outcome.result.lines = slot.lines;
  return outcome;
}

}  // namespace tilefuzz
