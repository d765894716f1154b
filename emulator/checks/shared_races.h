// Finds two accesses to shared memory that nothing orders, whichever of them ran first. Each wave has a vector clock.
// A unit that works on the waves' behalf, such as a copy engine, is an agent with a place in those clocks too.
// Each dword remembers one write and two reads: what it forgets can hide a race, but never invent one.
#pragma once

#include <span>
#include <vector>

#include <unordered_map>
#include "emulator/checks/bytes.h"
#include "emulator/checks/semantics.h"
#include "emulator/memory.h"
#include "emulator/reports.h"

namespace tilefuzz::emu {

class SharedRaces {
 public:
  // For each agent, the time before which its accesses are ordered. A barrier carries one.
  using Clock = std::vector<uint32_t>;
  // One instruction's accesses.
  using Event = uint32_t;
  enum class Mode : uint8_t {
    plain,
    atomic,        // Or volatile. These do not race with each other.
    asynchronous,  // Under way, even for its own wave, until `complete`.
    queued,        // After the earlier ones of its agent.
  };

  struct Names {
    std::function<std::string_view(uint64_t offset)> memory;  // "LDS"
    std::function<std::string(uint64_t offset)> place;        // "offset 8 of LDS"
    std::function<std::string(int wave)> wave;                // "wave 3"
    DescribeSite site;
  };
  SharedRaces(size_t bytes, int waves, Names names, Reports& reports);

  // Orders all that has happened before all that will, as the start of a workgroup does.
  void settle();

  // The reads and writes that follow are this event's.
  Event begin(int wave, uint32_t site, Mode mode) { return begin(wave, site, mode, wave); }
  // The same for what a wave hands to another agent. That is over, for any wave, only once it learns so.
  Event begin(int wave, uint32_t site, Mode mode, int agent);
  // The same for the wave's own access, which may set a flag or read one.
  Event begin(int wave, uint32_t site, const Semantics& semantics);

  // `wave` has seen an asynchronous event end.
  void complete(Event id, int wave);

  // A read by `wave` at `site` is still under way as the wave signals a barrier, which so does not order it.
  void outlast_barrier(Event id, int wave, uint32_t site);

  // The same for its latest reads, from `first_site` on, as it arrives on an mbarrier at `site`. Only a write through
  // NVIDIA's asynchronous proxy can overtake those.
  void outlast_arrival(int wave, uint32_t first_site, uint32_t site);

  class Accesses;
  class LaneAccesses;
  // Each is one of the current event's Accesses.
  void read(uint32_t offset, uint32_t bytes, int lane);
  void write(uint32_t offset, const std::byte* before, std::span<const std::byte> after, int lane);

  int add_agent();
  // A time that is after all events so far.
  uint32_t tick() { return ++time_; }
  // What `agent` was handed before `time` is over.
  void learn(int wave, int agent, uint32_t time) { clocks_[wave][agent] = std::max(clocks_[wave][agent], time); }
  // Whether `wave` is ordered after something that `agent` did after `time`.
  [[nodiscard]] bool has_heard(int wave, int agent, uint32_t time) const { return clocks_[wave][agent] > time; }
  static void learn(Clock& clock, int agent, uint32_t time);
  static void join(Clock& into, const Clock& from);
  // For an access that `count` waves from `first` make together. Returns a wave that knows only what each of them does.
  int meet(int first, int count);
  [[nodiscard]] int joint_wave() const { return static_cast<int>(is_live_.size()); }
  // It makes no more accesses.
  void retire(int wave) { is_live_[wave] = 0; }
  void release(int wave, Clock& into);
  void acquire(int wave, const Clock& from);

  [[nodiscard]] const Clock& clock(int wave) const { return clocks_[wave]; }
  [[nodiscard]] std::string name_wave(int wave) const { return names_.wave(wave); }

  // From now on, one lane's use of what another lane of its wave has just written, or read, is a hazard.
  void follow_lanes();
  // What the wave's lanes have done so far is ordered among them.
  void synchronise_lanes(int wave) { lanes_synchronised_[wave] = tick(); }

  // What the wave has done or seen may now be read through NVIDIA's asynchronous proxy.
  void fence_proxy(int wave);
  // The current event reads through that proxy.
  void read_through_proxy() { reads_through_proxy_ = true; }
  void write_through_proxy() { events_[current_].is_proxy_write = true; }

 private:
  static constexpr uint32_t kNever = UINT32_MAX;
  // For an access that the lanes make together.
  static constexpr uint8_t kNoLane = UINT8_MAX;

  struct Record {
    uint32_t done;
    uint32_t site;
    uint16_t wave;
    uint16_t agent;
    Mode mode;
    bool is_store = false;  // By lanes, which use the generic proxy.
    bool is_proxy_write = false;
    bool outlasts_arrival = false;
  };

  [[nodiscard]] const Record& event(Event id) const { return events_[id]; }
  [[nodiscard]] bool is_ordered(Event earlier) const;
  // Whether a read that outlasted a barrier was issued before it, as the current event sees.
  [[nodiscard]] bool was_issued_before(Event read) const;
  [[nodiscard]] bool conflicts(uint32_t stamp, uint32_t bytes) const;

  // As `release`, but its lanes need not have met.
  void publish(int wave, Clock& into);
  void set_flag(uint64_t dword) { publish(event(current_).wave, flags_[dword]); }
  void take_flag(uint64_t dword);
  void check_lanes(uint32_t stamp, bool writes, uint64_t dword, uint32_t bytes, int lane);
  void check_proxy(uint64_t dword, uint32_t bytes, int lane);
  [[nodiscard]] bool lacks_proxy_fence(const Record& record) const;
  void check_read(uint64_t first, int dwords, uint32_t covered, int lane);
  // Returns what is left of the dword's last write.
  [[nodiscard]] uint32_t check_write(uint64_t dword, uint32_t covered, uint32_t changed, int lane);
  void advance_settled();
  // With the access that left `stamp`. Returns the report's index.
  size_t report(uint32_t stamp, bool writes, bool other_writes, uint64_t dword, uint32_t bytes, int lane);
  // Below this, a stamp needs no second look. Every access gets one while racing stores lie unread.
  [[nodiscard]] uint32_t first_unsettled_stamp() const {
    return raced_.empty() ? std::min(settled_, reads_through_proxy_ ? first_unfenced_ : settled_) << 4 : 0;
  }

  // From this on, a stamp needs that look even if it is ordered.
  [[nodiscard]] uint32_t first_suspect_stamp() const {
    if (!raced_.empty() || semantics_.listens) return 0;
    return reads_through_proxy_ && first_unfenced_ != kNever ? first_unfenced_ << 4 : kNever;
  }

  // What racing stores have left in a dword.
  struct Raced {
    uint32_t bytes;
    size_t report;
  };

  bool is_on_ = checks_races();
  Names names_;
  Reports& reports_;
  std::unordered_map<uint64_t, Raced> raced_;
  // For each dword, stamps: an event, above four bits for the bytes that it covered.
  std::vector<uint32_t> writes_;
  std::vector<uint32_t> reads_;
  std::vector<uint32_t> other_reads_;  // By another agent than that of `reads_`.
  std::vector<uint32_t> readers_;      // That agent, and no stamp.
  // For each byte, where lanes are followed.
  std::vector<uint8_t> writing_lanes_;
  std::vector<uint8_t> reading_lanes_;
  std::vector<uint32_t> lanes_synchronised_;         // When each wave's last were.
  std::unordered_map<uint64_t, Clock> flags_;        // What has been signalled through a dword.
  std::unordered_map<Event, uint32_t> issue_times_;  // Of the reads that outlasted a barrier.
  Clock proxy_fenced_;
  Event first_unfenced_ = kNever;
  std::vector<Record> events_;
  std::vector<Clock> clocks_;  // The last is the joint wave's.
  std::vector<uint8_t> is_live_;
  Event current_ = 0;
  Semantics semantics_;  // These two are of the current event.
  bool reads_through_proxy_ = false;
  Event settled_ = 1;  // Events below this are ordered before every wave.
  int64_t unfinished_ = 0;
  uint32_t time_ = 1;
};

// The current event's reads and writes. It copies what they share, so that a loop over lanes has that in registers.
// Only an access that meets an unsettled event goes on to the clocks.
class SharedRaces::Accesses {
 public:
  explicit Accesses(SharedRaces& races)
      : races_(races),
        writes_(races.writes_.data()),
        reads_(races.reads_.data()),
        other_reads_(races.other_reads_.data()),
        readers_(races.readers_.data()),
        events_(races.events_.data()),
        id_(races.current_),
        wave_(races.event(id_).wave),
        clock_(races.clocks_[wave_].data()),
        lanes_synchronised_(races.writing_lanes_.empty() ? kNever : races.lanes_synchronised_[wave_]),
        first_unsettled_(races.first_unsettled_stamp()),
        first_suspect_(races.first_suspect_stamp()),
        agent_(races.event(id_).agent),
        is_atomic_(races.event(id_).mode == Mode::atomic),
        signals_(races.semantics_.signals),
        is_on_(races.is_on_) {}

  // A write of the value that is already there races with nothing.
  [[gnu::always_inline]] void read(uint32_t offset, uint32_t bytes, int lane) const {
    if (!is_on_) return;
    for_each_piece(offset, bytes, [&](auto piece) __attribute__((always_inline)) { read(piece, lane); });
  }
  [[gnu::always_inline]] void write(uint32_t offset, const std::byte* before, std::span<const std::byte> after,
                                    int lane) const {
    if (!is_on_) return;
    for_each_piece(offset, after.size(), [&](auto piece) __attribute__((always_inline)) {
      write(piece, piece.changed(before, after.data()), lane);
    });
  }

  // A write that is taken to change every byte.
  void overwrite(uint32_t offset, uint32_t bytes, int lane) const {
    if (!is_on_) return;
    for_each_piece(offset, bytes,
                   [&]<int kCount>(Piece<kCount> piece) { write<kCount>(piece, piece.covered(), lane); });
  }

  template <int kCount>
  [[gnu::always_inline]] void write(Piece<kCount> piece, Dwords<kCount> changed, int lane) const {
    const uint64_t dword = piece.dword();
    Dwords<kCount> last = load_dwords<kCount>(writes_ + dword);
    const Dwords<kCount> last_read =
        __builtin_elementwise_max(load_dwords<kCount>(reads_ + dword), load_dwords<kCount>(other_reads_ + dword));
    if (any_unsettled(__builtin_elementwise_max(last, last_read)) && !is_cleared_to_write<kCount>(dword)) {
      for (int i = 0; i < kCount; ++i) last[i] = races_.check_write(dword + i, piece.covered(), changed[i], lane);
    }
    const Dwords<kCount> stamp = id_ << 4 | changed | (last >> 4 == id_ ? last : 0);
    store_dwords<kCount>(writes_ + dword, changed != 0 ? stamp : last);
    if (signals_) [[unlikely]] {
      for (int i = 0; i < kCount; ++i) races_.set_flag(dword + i);
    }
  }

 private:
  template <int kCount>
  [[gnu::always_inline]] void read(Piece<kCount> piece, int lane) const {
    const uint64_t dword = piece.dword();
    const Dwords<kCount> written = load_dwords<kCount>(writes_ + dword);
    if (any_unsettled(written) && !are_past<kCount>(written)) {
      races_.check_read(dword, kCount, piece.covered(), lane);
    }
    if (is_atomic_) return;
    const Dwords<kCount> last = load_dwords<kCount>(reads_ + dword);
    const Dwords<kCount> other = load_dwords<kCount>(other_reads_ + dword);
    const Dwords<kCount> reader = load_dwords<kCount>(readers_ + dword);
    store_dwords<kCount>(readers_ + dword, agent_);
    store_dwords<kCount>(reads_ + dword, id_ << 4 | piece.covered() | (last >> 4 == id_ ? last : 0));
    // Right after its load, this would become a masked store, which is slow on AMD's processors.
    store_dwords<kCount>(other_reads_ + dword, reader == agent_ ? other : last);
  }

  template <int kCount>
  [[nodiscard, gnu::always_inline]] bool is_cleared_to_write(uint64_t dword) const {
    if (kCount == 1 && dword == cleared_dword_) return true;
    // Lanes' stores are not held against each other.
    const bool is_cleared = are_past<kCount>(load_dwords<kCount>(writes_ + dword), kNever) &&
                            are_past<kCount>(load_dwords<kCount>(reads_ + dword)) &&
                            are_past<kCount>(load_dwords<kCount>(other_reads_ + dword));
    if (is_cleared) cleared_dword_ = dword;
    return is_cleared;
  }

  template <int kCount>
  [[nodiscard, gnu::always_inline]] bool are_past(Dwords<kCount> stamps) const {
    return are_past<kCount>(stamps, lanes_synchronised_);
  }

  // Whether the events are plainly over for this wave, its own among them if they came before `own_limit`.
  template <int kCount>
  [[nodiscard, gnu::always_inline]] bool are_past(Dwords<kCount> stamps, uint32_t own_limit) const {
    const auto is_past = [&](uint32_t stamp) {
      const Record& record = events_[stamp >> 4];
      return record.done < (record.agent == wave_ ? own_limit : clock_[record.agent]) || stamp < first_unsettled_;
    };
    const uint32_t newest = __builtin_reduce_max(stamps);
    if (newest >= first_suspect_ || !is_past(newest)) return false;
    if (__builtin_reduce_min(stamps) >> 4 == newest >> 4) return true;
    for (int i = 0; i < kCount; ++i) {
      if (!is_past(stamps[i])) return false;
    }
    return true;
  }

  template <class Stamps>
  [[nodiscard]] bool any_unsettled(Stamps stamps) const {
    return __builtin_reduce_or(stamps >= first_unsettled_) != 0;
  }

  SharedRaces& races_;
  uint32_t* writes_;
  uint32_t* reads_;
  uint32_t* other_reads_;
  uint32_t* readers_;
  const Record* events_;
  Event id_;
  uint32_t wave_;
  const uint32_t* clock_;
  uint32_t lanes_synchronised_;
  uint32_t first_unsettled_;
  uint32_t first_suspect_;
  mutable uint64_t cleared_dword_ = UINT64_MAX;  // Neighbouring lanes store its other bytes.
  uint32_t agent_;
  bool is_atomic_;
  bool signals_;
  bool is_on_;
};

// The same, where it matters which lane made an access: see `follow_lanes`.
class SharedRaces::LaneAccesses {
 public:
  LaneAccesses(SharedRaces& races, Access access) : accesses_(races) {
    Record& record = races.events_[races.current_];
    if (races.writing_lanes_.empty() || record.agent != record.wave) return;
    lanes_ = (access == Access::read ? races.reading_lanes_ : races.writing_lanes_).data();
    if (access == Access::read) return;
    record.is_store = true;
    races.first_unfenced_ = std::min(races.first_unfenced_, races.current_);
  }

  [[gnu::always_inline]] void read(uint32_t offset, uint32_t bytes, int lane) const {
    accesses_.read(offset, bytes, lane);
    if (lanes_ != nullptr) fill_few(lanes_ + offset, bytes, lane);
  }
  [[gnu::always_inline]] void write(uint32_t offset, const std::byte* before, std::span<const std::byte> after,
                                    int lane) const {
    accesses_.write(offset, before, after, lane);
    if (lanes_ == nullptr) return;
    // Lanes that store one value may each read it.
    const bool changes = std::memcmp(after.data(), before, after.size()) != 0;
    fill_few(lanes_ + offset, after.size(), changes ? lane : kNoLane);
  }

 private:
  Accesses accesses_;
  uint8_t* lanes_ = nullptr;
};

inline void SharedRaces::read(uint32_t offset, uint32_t bytes, int lane) {
  LaneAccesses(*this, Access::read).read(offset, bytes, lane);
}

inline void SharedRaces::write(uint32_t offset, const std::byte* before, std::span<const std::byte> after, int lane) {
  LaneAccesses(*this, Access::write).write(offset, before, after, lane);
}

}  // namespace tilefuzz::emu
