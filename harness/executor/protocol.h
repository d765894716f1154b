// The shared memory between an executor, its supervisor and its clients. It holds all of their state, so that a
// new executor takes up just where a dead one left off.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <string_view>

#include "base/files.h"
#include "harness/executor/job.h"
#include "harness/space/key_set.h"

namespace tilefuzz::protocol {

// Bytes in a channel's payload.
struct Blob {
  uint64_t offset;
  uint64_t size;
};

// A packed Message, cut to fit by its writer.
struct Note {
  uint32_t size;
  std::array<char, 8188> bytes;

  void set(std::string_view packed);
  [[nodiscard]] std::string_view view() const { return {bytes.data(), size}; }
};

struct JobSlot {
  static constexpr uint64_t kReportRoom = uint64_t{2} << 20;
  static constexpr uint64_t kUploadRoom = uint64_t{32} << 10;

  Blob point;
  Blob code;
  Blob notes;
  std::array<char, 32> code_hash;
  ByRole<TensorLayout> layouts;
  ByRole<Blob> tensors;
  ByRole<Blob> outputs;  // Afterwards. The tensors stay as they were, so that a job can be run again.
  Blob reports;          // Packed. It has kReportRoom where the job collects any.
  Blob coverage;         // The same, with the room that its options give.
  Blob uploads;          // Room for the target's own, where the copy kernel can reach them.
  JobOptions options;
  Blob check_kernels;  // Empty unless the job is seeded.
  SeededJob seeded;

  int32_t interruptions;  // Executors that were killed from outside while they held it.
  bool is_done;
  bool ended_executor;
  std::atomic<uint32_t> check_status;  // The copy kernel's.
  seeded::Report check;
  bool read_host_copy;  // Of A or B, in a seeded job.
  Note error;           // Empty where it ran to its end.

  [[nodiscard]] bool is_seeded() const { return check_kernels.size != 0; }
  // Whether the GPU has come through it.
  [[nodiscard]] bool has_reported() const { return check_status != 0 || (is_seeded() && check.is_done != 0); }
};

// One client's batch.
struct Channel {
  static constexpr uint32_t kMostJobs = 64;
  static constexpr uint64_t kPayloadBytes = uint64_t{1} << 30;  // Only what is used takes memory.
  static constexpr uint64_t kBatchBytes = uint64_t{4} << 20;    // No job is added to a batch of this size.

  sem_t finished;
  std::atomic<bool> pending;
  uint32_t jobs;
  uint32_t latest_job;  // To be begun. Some before it may still be on the GPU.
  double busy_seconds;  // That executors have spent on this client's batches.
  std::array<JobSlot, kMostJobs> slots;

  // The job that the GPU has come to.
  [[nodiscard]] uint32_t awaited_job() const;
  // Wakes the client, once every job is done.
  void finish();
};

// What an executor was doing decides who is to blame for its death.
enum class Phase : uint8_t { starting, idle, harness, emulator, target, retiring };

struct Header {
  sem_t work;
  uint32_t channels;
  int64_t watchdog_nanoseconds;
  std::atomic<int> serving;  // Executors are numbered from 1. A spare one touches nothing until this is its number.
  std::atomic<Phase> phase;
  std::atomic<uint32_t> active_channel;
  std::atomic<int64_t> deadline;  // On the steady clock; zero while the watchdog is paused.
  std::atomic<bool> broken;       // No executor will come, and `error` says why.
  Note error;

  KeySet keys_read;  // By the target's run function.
  // All on the steady clock.
  std::atomic<int64_t> preparing_until;  // The watchdog is held off until then.
  std::atomic<int64_t> watched_since;    // Zero while the watchdog is paused.
  std::atomic<int64_t> longest_watched;  // Of the stretches that have ended.

  // The watchdog runs only while the target or its kernels do. On the emulator, a hang is a budget spent instead.
  void enter(Phase next, bool watched = false);
};

class SharedArea {
 public:
  explicit SharedArea(int fd) : mapping_(fd) {}
  static uint64_t size_for(uint32_t channels) { return kStride * (channels + 1); }

  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(mapping_.data()); }
  [[nodiscard]] Channel& channel(uint32_t index) const {
    return *reinterpret_cast<Channel*>(mapping_.data() + kStride * (index + 1));
  }
  [[nodiscard]] std::span<std::byte> bytes(uint32_t channel, Blob blob) const {
    return {mapping_.data() + kStride * (channel + 1) + kChannelBytes + blob.offset, blob.size};
  }
  [[nodiscard]] std::string_view text(uint32_t channel, Blob blob) const {
    return {reinterpret_cast<const char*>(bytes(channel, blob).data()), blob.size};
  }
  // A channel, and as much of its payload as most batches take.
  [[nodiscard]] std::span<std::byte> batch_region(uint32_t channel) const {
    return {mapping_.data() + kStride * (channel + 1), kChannelBytes + 2 * Channel::kBatchBytes};
  }

 private:
  static constexpr uint64_t kChannelBytes = uint64_t{1} << 20;
  static constexpr uint64_t kStride = kChannelBytes + Channel::kPayloadBytes;
  static_assert(sizeof(Channel) <= kChannelBytes);

  Mapping mapping_;
};

// As many of the first as fit in `room` bytes.
std::string pack_reports(std::span<const emu::Report> reports, size_t room);
std::vector<emu::Report> unpack_reports(std::string_view packed);
std::string pack_coverage(const emu::Coverage& coverage);
emu::Coverage unpack_coverage(std::string_view packed);

// Stores the exception being handled.
void note_current_error(Note& note);

// False where it timed out, or a signal came.
bool wait_briefly(sem_t& semaphore);

}  // namespace tilefuzz::protocol
