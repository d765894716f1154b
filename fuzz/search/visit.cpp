#include "fuzz/search/visit.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tilefuzz {

// The site of a check's report counts as code does.
void Visit::add(const Result& result, bool is_news) {
  has_passed_ |= result.status == Status::passed;
  has_news_ |= is_news;
  if (result.status == Status::refused && !result.code.has_code) refusal_ = result.reason;
  for (const uint32_t feature : result.reached.features) ++cases_with_[feature];
  for (const std::vector<Symptom>* list : {&result.symptoms, &result.hazards}) {
    for (const Symptom& each : *list) {
      if (!each.site.empty()) ++cases_with_[static_cast<uint32_t>(std::hash<std::string>{}(each.site.id))];
    }
  }
}

// What one case alone has reached is a sign of more that none has (Good and Turing).
bool Visit::end_sweep() {
  const size_t before = std::exchange(features_before_, cases_with_.size());
  if (cases_with_.empty()) return true;
  return cases_with_.size() > before && std::ranges::count(std::views::values(cases_with_), 1) > 0;
}

std::vector<uint32_t> Visit::features() const {
  const auto keys = std::views::keys(cases_with_);
  std::vector<uint32_t> sorted(keys.begin(), keys.end());
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace tilefuzz
