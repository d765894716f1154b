#include "harness/model/summary.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include <algorithm>
#include "base/text.h"

namespace tilefuzz {

void add_bands(Bands& into, const Bands& more) {
  for (size_t band = 0; band < kSizeBands; ++band) {
    into[band].cases += more[band].cases;
    into[band].seconds += more[band].seconds;
  }
}

int64_t TargetSummary::count_edge_cases() const {
  return std::ranges::count_if(relations, [](const auto& each) { return each.second != 0; });
}

void Reach::widen(const Reach& other) {
  for (const auto member :
       {&Reach::largest_m, &Reach::largest_n, &Reach::largest_k, &Reach::most_tiles, &Reach::most_k_steps})
    this->*member = std::max(this->*member, other.*member);
  has_empty_k |= other.has_empty_k;
}

// Shards belong together where they have the same targets, architectures and count.
std::vector<std::string> Summary::missing_shards() const {
  std::map<std::pair<std::string, int64_t>, std::set<int64_t>> campaigns;
  for (const MergedRun& run : runs) {
    if (run.shard) campaigns[{join_words(run.targets), run.shard->count}].insert(run.shard->index);
  }
  std::vector<std::string> sentences;
  for (const auto& [campaign, seen] : campaigns) {
    const auto& [names, count] = campaign;
    for (int64_t index = 1; index <= count; ++index) {
      if (seen.contains(index) || seen.contains(index % count)) continue;
      const std::string other_name = index == count ? fmt::format(" (or 0/{})", count) : "";
      sentences.push_back(fmt::format("shard {}/{}{} of {} is missing", index, count, other_name, names));
    }
  }
  return sentences;
}

std::vector<std::string> Summary::lost_runs() const {
  std::vector<std::string> sentences = damaged_runs;
  for (std::string& sentence : missing_shards()) sentences.push_back(std::move(sentence));
  return sentences;
}

std::vector<KnownFinding> Summary::known_afterwards() const {
  std::vector<KnownFinding> all;
  for (const KnownOutcome& outcome : known) {
    const bool is_replaced = std::ranges::count(findings, outcome.known.id, &Finding::id) > 0;
    if (outcome.status != KnownStatus::passes && !is_replaced) all.push_back(outcome.known);
  }
  for (const Finding& finding : findings) all.push_back(KnownFinding::of(finding));
  return all;
}

}  // namespace tilefuzz
