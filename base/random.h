// The project's own random numbers. Saved cases depend on every bit of them: tests pin the stream.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>

namespace tilefuzz {

// SplitMix64 (Steele, Lea and Flood, 2014).
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // An independent stream for each `purpose`, so that drawing more for one leaves the others alone.
  Random(uint64_t seed, uint64_t purpose) : state_(mix(mix(seed) + purpose)) {}

  static constexpr uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15); }

  // Uniform in [0, count), and in [low, high].
  int64_t below(int64_t count) {
    return static_cast<int64_t>((static_cast<unsigned __int128>(next()) * static_cast<uint64_t>(count)) >> 64);
  }
  // Just what `below` gives, in steps that can be vectorised.
  uint32_t below_32_bits(uint32_t count) {
    const uint64_t bits = next();
    return static_cast<uint32_t>(((bits >> 32) * count + ((bits & UINT32_MAX) * count >> 32)) >> 32);
  }
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }

  bool one_in(int64_t count) { return below(count) == 0; }
  double sign() { return 1.0 - 2.0 * static_cast<double>(next() >> 63); }
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // Close to a standard normal. A sum of four uniforms needs no libm, whose results differ between machines.
  double normal() {
    const uint64_t bits = next();
    const uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (static_cast<double>(sum) - 131070.0) / 37837.0;
  }

  template <class List>
  auto pick(const List& list) {
    return *(std::begin(list) + below(std::ssize(list)));
  }

  template <class List>
  void shuffle(List&& list) {
    for (int64_t i = std::ssize(list) - 1; i > 0; --i) std::swap(list[i], list[below(i + 1)]);
  }

 private:
  uint64_t state_;
};

}  // namespace tilefuzz
