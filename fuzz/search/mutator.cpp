#include "fuzz/search/mutator.h"

#include <cstring>

namespace tilefuzz {

std::vector<uint64_t> Sweep::serialise() const {
  std::vector<uint64_t> words;
  const auto add = [&](const Choices& choices) {
    words.push_back(choices.size());
    words.insert(words.end(), choices.begin(), choices.end());
  };
  add(build);
  for (const Choices& problem : problems) add(problem);
  return words;
}

std::optional<Sweep> Sweep::parse(std::span<const uint8_t> bytes) {
  std::vector<uint64_t> words(bytes.size() / sizeof(uint64_t));
  if (words.empty()) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(uint64_t));
  std::vector<Choices> lists;
  for (std::span<const uint64_t> rest = words; !rest.empty(); rest = rest.subspan(1 + rest[0])) {
    if (rest[0] >= rest.size()) return std::nullopt;
    const std::span<const uint64_t> list = rest.subspan(1, rest[0]);
    lists.emplace_back(list.begin(), list.end());
  }
  if (lists.size() < 2) return std::nullopt;
  return Sweep{.build = lists.front(), .problems = {lists.begin() + 1, lists.end()}};
}

std::vector<Case> Sweep::cases(const Generator& generator) const {
  std::vector<Case> all;
  const std::optional<Case> key = generator.decode(build);
  if (!key) return all;
  for (const Choices& choices : problems) {
    if (std::optional<Case> c = generator.decode(choices, &*key)) all.push_back(std::move(*c));
  }
  return all;
}

// Saved cases take every other turn, so that a large corpus neither waits nor crowds out what is new.
void Mutator::look_ahead() {
  while (upcoming_.size() < pace_.look_ahead + (pace_.overlaps && has_relatives_ ? 1 : 0)) {
    const bool is_seed = !seeds_.empty() && (upcoming_.empty() || !upcoming_.back().is_seed);
    upcoming_.push_back(
        {.keys = is_seed ? Family{generator_.encode(seeds_.back())} : new_family_(), .is_seed = is_seed});
    if (is_seed) seeds_.pop_back();
    std::vector<Case> cases;
    for (const Choices& key : upcoming_.back().keys) {
      if (std::optional<Case> c = generator_.decode(key)) cases.push_back(std::move(*c));
    }
    prefetch_(cases);
  }
}

bool Mutator::change_build_key() {
  look_ahead();
  auto& [keys, is_seed] = upcoming_.front();
  const bool was_saved = is_seed;
  current_ = std::move(keys.front());
  keys.erase(keys.begin());
  has_relatives_ = !keys.empty();
  if (!has_relatives_) upcoming_.pop_front();

  const auto grown = static_cast<int64_t>(static_cast<double>(build_keys_) * pace_.growth);
  sweeps_done_ = 0;
  sweeps_left_ = was_saved ? 1 : std::min(pace_.first + grown, pace_.most);
  build_keys_ += was_saved ? 0 : 1;
  return was_saved;
}

Sweep Mutator::next(const std::optional<Sweep>& parent) {
  Sweep sweep;
  std::vector<Choices> ancestors = parent ? parent->problems : std::vector<Choices>{};
  if (is_leaving() && change_build_key()) sweep.problems = ancestors = {current_};
  sweep.build = sweeps_done_ > 0 && parent && random_.one_in(6) ? parent->build : current_;
  ++sweeps_done_;
  --sweeps_left_;

  while (sweep.problems.size() < Sweep::kProblems) {
    if (ancestors.empty() || random_.one_in(2)) {
      sweep.problems.push_back(generator_.random_choices(random_));
    } else {
      generator_.mutate(sweep.problems.emplace_back(random_.pick(ancestors)), random_);
    }
  }
  return sweep;
}

}  // namespace tilefuzz
