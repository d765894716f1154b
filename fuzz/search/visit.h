// What the sweeps of one config have shown, and whether it is worth another.
#pragma once

#include <unordered_map>

#include "harness/model/result.h"

namespace tilefuzz {

class Visit {
 public:
  // `is_news` where it failed, and no finding covers that.
  void add(const Result& result, bool is_news);
  // Whether further cases are likely to reach more of its code. They are taken to, where the device does not tell.
  bool end_sweep();

  [[nodiscard]] bool has_passed() const { return has_passed_; }
  // Every case was refused, or could not be judged, or failed as a finding says.
  [[nodiscard]] bool is_barren() const { return !has_passed_ && !has_news_; }
  // Empty unless the compiler refused it.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] std::vector<uint32_t> features() const;

 private:
  std::unordered_map<uint32_t, int> cases_with_;  // Each feature.
  size_t features_before_ = 0;                    // This sweep.
  std::string refusal_;
  bool has_passed_ = false;
  bool has_news_ = false;
};

}  // namespace tilefuzz
