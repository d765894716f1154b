// Tells waves that wait from waves that work, and a wait that will end from one that never can.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace tilefuzz::emu {

// A hash of some state, which goes on from `seed`.
uint64_t digest_of(std::span<const std::byte> bytes, uint64_t seed);

// A wave's last few atomic loads. One that finds what it found before is waiting for that to change.
class Polls {
 public:
  // `digest` is of the instruction, its addresses and the values that it read.
  bool repeats(uint64_t digest) {
    if (std::ranges::count(recent_, digest) != 0) return true;
    recent_[next_++ % recent_.size()] = digest;
    return false;
  }

 private:
  std::array<uint64_t, 16> recent_{};
  uint32_t next_ = 0;
};

// Follows the rounds in which every wave only waits. A wave may count its tries and then give up, so many such rounds
// prove nothing. A state that comes round again does.
class Stall {
 public:
  // For one wait, over all waves.
  static constexpr int64_t kMostInstructions = 200'000'000;

  void end() { *this = {}; }

  // After such a round. `digest()` is of every register of every wave.
  template <class Digest>
  [[nodiscard]] bool is_endless(int64_t instructions, const Digest& digest) {
    constexpr uint64_t kFirstLook = 64;
    constexpr uint64_t kLongestCycle = 16;
    spent_ += instructions + 1;
    ++rounds_;
    if (spent_ > kMostInstructions) return true;
    const uint64_t since_mark = rounds_ - std::bit_floor(rounds_);
    if (rounds_ < kFirstLook || since_mark > kLongestCycle) return false;
    if (since_mark > 0) return digest() == mark_;
    mark_ = digest();
    return false;
  }

 private:
  int64_t spent_ = 0;
  uint64_t rounds_ = 0;
  uint64_t mark_ = 0;
};

}  // namespace tilefuzz::emu
