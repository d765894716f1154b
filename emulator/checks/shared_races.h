// Finds two accesses to shared memory that nothing orders, whichever of them ran first. Each wave has a vector clock.
// A unit that works on the waves' behalf, such as a copy engine, is an agent with a place in those clocks too.
// Each dword remembers one write and two reads: what it forgets can hide a race, but never invent one.
#pragma once

#include <span>
#include <vector>

#include "emulator/checks/bytes.h"

namespace tilefuzz::emu {

class SharedRaces {
 public:
  // For each agent, the time before which its accesses are ordered. A barrier carries one.
  using Clock = std::vector<uint32_t>;
  // One instruction's accesses.
  using Event = uint32_t;
  enum class Mode : uint8_t {
    plain,
    atomic,        // Or a load that polls a flag. These do not race with each other.
    asynchronous,  // Under way, even for its own wave, until `complete`.
    queued,        // After the earlier ones of its agent.
  };

  struct Names {
    std::function<std::string(uint64_t offset)> place;  // "offset 8 of LDS"
    std::function<std::string(int wave)> wave;          // "wave 3"
    DescribeSite site;
  };
  SharedRaces(size_t bytes, int waves, Names names);

  // Orders all that has happened before all that will, as the start of a workgroup does.
  void settle();

  // The reads and writes that follow are this event's.
  Event begin(int wave, uint32_t site, Mode mode) { return begin(wave, site, mode, wave); }
  // The same for what a wave hands to another agent. That is over, for any wave, only once it learns so.
  Event begin(int wave, uint32_t site, Mode mode, int agent);
  void resume(Event event) { current_ = event; }
  // `wave` has seen an asynchronous event end.
  void complete(Event id, int wave);

  // These throw Stop. A write of the value that is already there races with nothing.
  void read(uint32_t offset, uint32_t bytes, int lane) {
    if (!is_on_) return;
    // In locals, which a store to a cell cannot be thought to change.
    const Record now = event(current_);
    const Event id = current_;
    const Event settled = settled_;
    Cell* const cells = cells_.data();
    for_each_dword(offset, bytes, [&](uint64_t dword, uint32_t covered) {
      Cell& cell = cells[dword];
      if (cell.write >> 4 >= settled && conflicts(cell.write, covered))
        report(cell.write, "reads", "writes", dword, covered, lane);
      if (now.mode == Mode::atomic) return;
      if (cell.reader != now.agent) cell.other_read = cell.read;
      cell.read = id << 4 | covered | (cell.read >> 4 == id ? cell.read : 0);
      cell.reader = now.agent;
    });
  }
  void write(uint32_t offset, const std::byte* before, std::span<const std::byte> after, int lane);
  // A write that is taken to change every byte.
  void overwrite(uint32_t offset, uint32_t bytes, int lane);

  int add_agent();
  // A time that is after all events so far.
  uint32_t tick() { return ++time_; }
  // What `agent` was handed before `time` is over.
  void learn(int wave, int agent, uint32_t time) { clocks_[wave][agent] = std::max(clocks_[wave][agent], time); }
  static void learn(Clock& clock, int agent, uint32_t time);
  static void join(Clock& into, const Clock& from);
  // Leaves in `wave` only what each of `count` waves from `first` knows, for an access that they all make.
  void meet(int wave, int first, int count);

  void release(int wave, Clock& into);
  void acquire(int wave, const Clock& from);
  // For a wave that waits on a flag: which wave set it is not followed, so it is ordered after all of them.
  void acquire_all(int wave);

 private:
  static constexpr uint32_t kNever = UINT32_MAX;

  struct Record {
    uint32_t done;
    uint32_t site;
    uint16_t wave;
    uint16_t agent;
    Mode mode;
  };
  // Each is an event, above four bits for the bytes that it covered.
  struct Cell {
    uint32_t write = 0;
    uint32_t read = 0;
    uint32_t other_read = 0;  // By another agent than `read`.
    uint32_t reader = 0;      // The agent of `read`.
  };

  [[nodiscard]] const Record& event(Event id) const { return events_[id]; }
  [[nodiscard]] bool is_ordered(Event earlier) const;

  bool conflicts(uint32_t stamp, uint32_t bytes) {
    const Event earlier = stamp >> 4;
    if ((stamp & bytes) == 0 || earlier < settled_) return false;
    return !is_ordered(earlier);
  }
  void write_dword(uint64_t dword, uint32_t covered, uint32_t changed, int lane);
  void advance_settled();
  [[noreturn]] void report(uint32_t stamp, const char* action, const char* other_action, uint64_t dword, uint32_t bytes,
                           int lane) const;

  bool is_on_ = checks_races();
  Names names_;
  std::vector<Cell> cells_;
  std::vector<Record> events_;
  std::vector<Clock> clocks_;
  Event current_ = 0;
  Event settled_ = 1;  // Events below this are ordered before every wave.
  int64_t unfinished_ = 0;
  uint32_t time_ = 1;
};

}  // namespace tilefuzz::emu
