#include "fuzz/campaign/throttle.h"

namespace tilefuzz {

Throttle::Record* Throttle::record_for(const Case& c) {
  for (const Journal::Entry& entry : costly_) {
    if (!recogniser_.covers(entry, c)) continue;
    // Triage has seen those that meet sharp conditions fail already.
    const bool is_sharp =
        std::ranges::all_of(entry.identity.scope.measured.value_or(Measured{}).triggers, &Trigger::is_sharp);
    return &records_.try_emplace(entry.key, is_sharp ? Record{.ran = 2, .failed = 2} : Record{}).first->second;
  }
  return nullptr;
}

int64_t Throttle::thin_out(std::vector<Case>& cases) {
  constexpr int64_t kOneIn = 32;
  costly_.clear();
  std::ranges::copy_if(journal_.read(), std::back_inserter(costly_), [&](const Journal::Entry& entry) {
    const KnownFinding& finding = entry.identity;
    const bool has_conditions = finding.signature && !finding.signature->conditions.empty();
    return (finding.kind() == Kind::hang || finding.kind() == Kind::crash) && has_conditions &&
           recogniser_.is_ours(entry);
  });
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
