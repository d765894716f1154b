#include "fuzz/campaign/fault_ration.h"

#include <algorithm>

#include "base/random.h"

namespace tilefuzz {
namespace {

constexpr size_t kSampledPasses = 512;

bool has_all(const FaultRation::Traits& traits, const FaultRation::Traits& wanted) { return (wanted & ~traits).none(); }

}  // namespace

void FaultRation::Faults::clear() {
  count = 0;
  closed_until = 0;
  for (Entry& entry : entries) entry.is_written = false;
}

FaultRation::FaultRation(const Space& space, Faults& faults, bool is_wary)
    : space_(space), faults_(faults), is_wary_(is_wary) {
  for (size_t key = 0; key < space.keys().size(); ++key) {
    if (!space.keys()[key].domain.is_list()) numbers_.push_back(Expression::key(key));
  }
  for (const char* leading : {"lda", "ldb", "ldc", "ldd"}) numbers_.push_back(space.compile(leading));
}

FaultRation::Traits FaultRation::traits_of(const Case& c) const {
  const Point point = space_.point_of(c);
  Traits traits;
  uint64_t test = 0;
  const auto note = [&](int64_t answer) { traits.set(Random::mix((++test << 32) + answer) % traits.size()); };
  for (size_t key = 0; key < point.size(); ++key) {
    const Domain& domain = space_.keys()[key].domain;
    if (!domain.is_list() || domain.size() < 2) continue;
    note(domain.index_of(point[key]));
    note(point[key] == domain.simplest() ? 0 : 1);
  }
  for (const Expression& number : numbers_) {
    const int64_t value = as_integer(number.evaluate(point));
    for (const int64_t unit : {2, 8}) note(value % unit == 0 ? 0 : 1);
    for (const int64_t limit : {1, 64, 4096}) note(value > limit ? 0 : 1);
  }
  return traits;
}

void FaultRation::note_fault(const Case& c, double now, double cost_seconds) {
  constexpr double kTimesItsCost = 20;
  faults_.closed_until = now + kTimesItsCost * cost_seconds;
  const uint32_t index = faults_.count++;
  if (index >= Faults::kMost) return;
  faults_.entries[index].traits = traits_of(c);
  faults_.entries[index].is_written = true;
}

void FaultRation::note_pass(const Case& c) {
  if (passes_.size() < kSampledPasses) passes_.push_back(traits_of(c));
}

size_t FaultRation::count_passes_with(const Traits& traits) const {
  return std::ranges::count_if(passes_, [&](const Traits& each) { return has_all(each, traits); });
}

// It joins the kind that would then take in the fewest passes. Two bugs have too little in common for that.
void FaultRation::take_in(const Traits& fault) {
  const auto passes_if_joined = [&](const Traits& kind) { return count_passes_with(kind & fault); };
  const auto best = std::ranges::min_element(kinds_, {}, passes_if_joined);
  if (best != kinds_.end() && 16 * passes_if_joined(*best) <= passes_.size()) {
    *best &= fault;
  } else {
    kinds_.push_back(fault);
  }
}

// The rarest of its traits, and no more of them than it takes to leave out most passes.
FaultRation::Traits FaultRation::widen(const Traits& kind) const {
  Traits chosen;
  for (size_t passes = passes_.size(); 24 * passes > passes_.size();) {
    Traits best = chosen;
    for (size_t trait = 0; trait < kind.size(); ++trait) {
      if (!kind[trait]) continue;
      const Traits next = Traits(chosen).set(trait);
      if (const size_t left = count_passes_with(next); left < passes) {
        best = next;
        passes = left;
      }
    }
    if (best == chosen) return kind;
    chosen = best;
  }
  return chosen;
}

int64_t FaultRation::thin_out(std::vector<Case>& cases, double now) {
  if (2 * passes_.size() < kSampledPasses) return 0;
  for (; taken_in_ < Faults::kMost && faults_.entries[taken_in_].is_written; ++taken_in_) {
    take_in(faults_.entries[taken_in_].traits);
    avoided_.clear();
  }
  for (size_t i = avoided_.size(); i < kinds_.size(); ++i) avoided_.push_back(is_wary_ ? widen(kinds_[i]) : kinds_[i]);
  if (avoided_.empty() || (!is_wary_ && now >= faults_.closed_until)) return 0;
  return static_cast<int64_t>(std::erase_if(cases, [&](const Case& c) {
    const Traits traits = traits_of(c);
    return std::ranges::any_of(avoided_, [&](const Traits& kind) { return has_all(traits, kind); });
  }));
}

}  // namespace tilefuzz
