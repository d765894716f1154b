#include "emulator/reports.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/random.h"
#include "emulator/stop.h"

namespace tilefuzz::emu {

uint64_t Reports::key_of(Check check, std::string_view memory, uint32_t other) const {
  const uint64_t own = running_ != nullptr ? running_->instruction() : 0;
  const uint64_t subject = std::hash<std::string_view>()(memory) + static_cast<uint64_t>(check);
  return Random::mix(subject) ^ (own << 32 | other);
}

size_t Reports::insert(Report report, uint32_t other) {
  if (running_ != nullptr) {
    report.where = running_->where();
    report.places.push_back(running_->place_of(running_->instruction()));
    if (other != kNoInstruction) report.places.push_back(running_->place_of(other));
  }
  // Which of two accesses comes first is the schedule's choice.
  std::ranges::sort(report.places);
  const auto same = std::ranges::find_if(reports_, [&](const Report& each) {
    return each.check == report.check && each.memory == report.memory && each.places == report.places;
  });
  if (same != reports_.end()) return same - reports_.begin();
  if (!report.is_hazard && reports_.size() - hazards_ >= kMost) {
    throw Stop(report.is_race() ? Stop::Reason::race : Stop::Reason::out_of_bounds,
               fmt::format("the kernel was stopped, with races or stray accesses at over {} sites", kMost));
  }
  reports_.push_back(std::move(report));
  return reports_.size() - 1;
}

std::byte* Reports::poison() {
  poison_.fill(poison_value_);
  return poison_.data();
}

std::string name_lane(int lane, const char* whole) { return lane < 0 ? whole : fmt::format("lane {}", lane); }

}  // namespace tilefuzz::emu
