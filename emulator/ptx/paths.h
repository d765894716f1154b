// Where each lane of a warp stands. Lanes at one instruction run together, and the earliest instruction runs first,
// which brings divergent lanes together again.
#pragma once

#include <vector>

#include "emulator/bits.h"

namespace tilefuzz::emu::ptx {

constexpr int kLanes = 32;
constexpr u32 kAllLanes = ~u32{0};

class Paths {
 public:
  struct Path {
    u32 site;
    u32 lanes;
    bool is_asleep;  // Until the warp's next turn.
  };

  void start(u32 lanes) {
    live_ = lanes;
    active_ = 0;
    parked_ = {{.site = 0, .lanes = lanes, .is_asleep = false}};
  }

  [[nodiscard]] u32 live() const { return live_; }
  [[nodiscard]] u32 active() const { return active_; }
  // That of the instruction that is running.
  [[nodiscard]] u32 site() const { return next_ - 1; }
  [[nodiscard]] const std::vector<Path>& parked() const { return parked_; }

  void wake() {
    for (Path& path : parked_) path.is_asleep = false;
  }
  // Chooses the lanes that run next. False if all are asleep.
  bool choose();
  [[nodiscard]] bool may_go_on() const { return active_ != 0 && next_ < limit_; }
  u32 advance() { return next_++; }
  // Only while no lanes are parked.
  void skip(u32 instructions) { next_ += instructions; }

  // What an instruction may do with some of the active lanes.
  void jump(u32 lanes, u32 site) {
    if (lanes == active_) {
      next_ = site;
    } else {
      park(lanes, site, false);
    }
  }
  void hold(u32 lanes) { park(lanes, next_ - 1, true); }  // They try this instruction again.
  void yield(u32 lanes) { park(lanes, next_, true); }
  void exit(u32 lanes) {
    active_ &= ~lanes;
    live_ &= ~lanes;
  }

  // Takes in the lanes that are held at the running instruction.
  void gather() { take(next_ - 1); }

 private:
  void park(u32 lanes, u32 site, bool is_asleep);
  void take(u32 site);

  u32 live_ = 0;
  u32 active_ = 0;
  u32 next_ = 0;
  u32 limit_ = 0;  // The earliest site of lanes that are parked and awake.
  std::vector<Path> parked_;
};

// Holds lanes until something opens it. Those that it has let go pass when they next try.
class Gate {
 public:
  // Returns all the lanes that are waiting.
  u32 enter(u32 lanes) { return waiting_ |= lanes & ~released_; }
  void open(u32 lanes = kAllLanes) {
    released_ |= waiting_ & lanes;
    waiting_ &= ~lanes;
  }
  // Returns those of `lanes` that pass, and holds the others.
  u32 pass(Paths& paths, u32 lanes) {
    const u32 passing = lanes & released_;
    released_ &= ~passing;
    paths.hold(lanes & ~passing);
    return passing;
  }

 private:
  u32 waiting_ = 0;
  u32 released_ = 0;
};

}  // namespace tilefuzz::emu::ptx
