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
  constexpr uint64_t kBatchBytes = uint64_t{16} << 20;
  uint64_t used = 0;
  const auto put = [&](const auto& bytes) {
    const protocol::Blob blob{.offset = used, .size = bytes.size()};
    used += round_up(std::ssize(bytes), 64);
    if (used > protocol::Channel::kPayloadBytes) throw CannotCheck("a case needs more than 1 GiB of buffers");
    if (!bytes.empty()) std::memcpy(area_.bytes(index_, blob).data(), bytes.data(), bytes.size());
    return blob;
  };

  uint32_t count = 0;
  for (; count < std::min<size_t>(jobs.size(), protocol::Channel::kMostJobs) && used < kBatchBytes; ++count) {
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
    slot.options = job.options;
    slot.interruptions = 0;
    slot.lines = {};
    slot.error.size = 0;
  }
  channel_.jobs = count;
  channel_.next_job = 0;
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
    const std::span<const std::byte> d = area_.bytes(index_, slot.tensors[kD]);
    outcome.d.assign(d.begin(), d.end());
  } catch (CaseEnded& ended) {
    outcome.result = std::move(ended.result);
  }
  outcome.result.lines = slot.lines;
  return outcome;
}

}  // namespace tilefuzz
