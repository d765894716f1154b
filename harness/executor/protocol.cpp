#include "harness/executor/protocol.h"

#include <ctime>

#include "base/process.h"
#include "harness/target/wire.h"

namespace tilefuzz::emu {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds these by their arguments' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceLine, path, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, lines, instruction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, check, is_hazard, reaches_output, memory, places, offset, what, where, why)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, features, ran_new_code, launches, lines)
// NOLINTEND(misc-use-internal-linkage)

}  // namespace tilefuzz::emu

namespace tilefuzz::protocol {

void Note::set(std::string_view packed) { size = static_cast<uint32_t>(packed.copy(bytes.data(), bytes.size())); }

uint32_t Channel::awaited_job() const {
  uint32_t job = 0;
  while (job < latest_job && (slots[job].is_done || slots[job].has_reported())) ++job;
  return job;
}

void Channel::finish() {
  if (!std::ranges::all_of(std::span(slots).first(jobs), &JobSlot::is_done)) return;
  pending = false;
  sem_post(&finished);
}

void Header::enter(Phase next, bool watched) {
  const int64_t now = Clock::now().time_since_epoch().count();
  const int64_t since = watched_since.exchange(watched ? now : 0);
  if (since != 0 && now - since > longest_watched) longest_watched = now - since;
  deadline = watched ? std::max(now, preparing_until.load()) + watchdog_nanoseconds : 0;
  phase = next;
}

std::string pack_reports(std::span<const emu::Report> reports, size_t room) {
  for (size_t count = reports.size();; count /= 2) {
    std::string packed = pack(std::vector(reports.begin(), reports.begin() + static_cast<ptrdiff_t>(count)));
    if (packed.size() <= room) return packed;
  }
}

std::vector<emu::Report> unpack_reports(std::string_view packed) { return unpack(packed); }

std::string pack_coverage(const emu::Coverage& coverage) { return pack(coverage); }

emu::Coverage unpack_coverage(std::string_view packed) { return unpack(packed); }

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
