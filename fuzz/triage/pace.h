// Notices a target that is slow even at small sizes, as one is that compiles again for each shape.
#pragma once

#include <bitset>
#include <chrono>
#include <set>
#include <string>

namespace tilefuzz {

class Pace {
 public:
  // Of a small case. The first of each build key does not count, since its compile is expected.
  void record(const std::string& build_key, std::chrono::duration<double> took) {
    constexpr std::chrono::milliseconds kSlow{500};
    if (build_keys_.insert(build_key).second) return;
    latest_ <<= 1;
    latest_[0] = took > kSlow;
    is_slow_ |= 4 * latest_.count() >= latest_.size();
  }

  // It then stays so, and triage keeps to one plan.
  [[nodiscard]] bool is_slow() const { return is_slow_; }

 private:
  std::set<std::string> build_keys_;
  std::bitset<32> latest_;
  bool is_slow_ = false;
};

}  // namespace tilefuzz
