#include "fuzz/campaign/throttle.h"

namespace tilefuzz {

Throttle::Record* Throttle::record_for(const Case& c) {
  for (const Signature& signature : costly_) {
    if (std::ranges::all_of(signature.conditions, [&](const Condition& each) { return meets(space_, c, each); }))
      return &records_[signature.id()];
  }
  return nullptr;
}

int64_t Throttle::thin_out(std::vector<Case>& cases) {
  constexpr int64_t kOneIn = 32;
  costly_.clear();
  for (const Journal::Entry& entry : journal_.read()) {
    std::ranges::copy_if(entry.matchers, std::back_inserter(costly_), [&](const Signature& s) {
      return s.target == space_.declaration().name && !s.conditions.empty() &&
             (s.kind == Kind::hang || s.kind == Kind::crash);
    });
  }
  return static_cast<int64_t>(std::erase_if(cases, [&](const Case& c) {
    Record* record = record_for(c);
    return record != nullptr && record->failed >= 2 && 2 * record->failed > record->ran &&
           ++record->turns % kOneIn != 0;
  }));
}

void Throttle::learn(const Case& c, const Result& result) {
  Record* record = result.judged() ? record_for(c) : nullptr;
  if (record == nullptr) return;
  ++record->ran;
  record->failed += result.failed() ? 1 : 0;
}

}  // namespace tilefuzz
