#include "harness/executor/protocol.h"

#include <ctime>

#include "base/process.h"
#include "harness/target/wire.h"

namespace tilefuzz::protocol {

void Note::set(std::string_view packed) { size = static_cast<uint32_t>(packed.copy(bytes.data(), bytes.size())); }

uint32_t Channel::awaited_job() const {
  uint32_t job = 0;
  while (job < latest_job && (slots[job].is_done || slots[job].check_status != 0)) ++job;
  return job;
}

void Channel::finish() {
  if (!std::ranges::all_of(std::span(slots).first(jobs), &JobSlot::is_done)) return;
  pending = false;
  sem_post(&finished);
}

void Header::enter(Phase next, bool watched) {
  deadline = watched ? Clock::now().time_since_epoch().count() + watchdog_nanoseconds : 0;
  phase = next;
}

void note_current_error(Note& note) {
  Message message = current_error();
  for (Message& field : message) {
    if (field.is_string()) field = field.get<std::string>().substr(0, 4000);
  }
  note.set(pack(message));
}

bool wait_briefly(sem_t& semaphore) {
  constexpr long kSecond = 1'000'000'000;
  timespec deadline{};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_nsec += kSecond / 50;
  deadline.tv_sec += deadline.tv_nsec / kSecond;
  deadline.tv_nsec %= kSecond;
  return sem_clockwait(&semaphore, CLOCK_MONOTONIC, &deadline) == 0;
}

}  // namespace tilefuzz::protocol
