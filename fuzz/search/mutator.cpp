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
Mutator::BuildKey Mutator::draw_build_key(const std::optional<Sweep>& parent) {
  if (!seeds_.empty() && (upcoming_.empty() || !upcoming_.back().is_seed)) {
    const Case seed = std::move(seeds_.back());
    seeds_.pop_back();
    return {.choices = generator_.encode(seed), .is_seed = true};
  }
  if (pace_.new_key) return {.choices = pace_.new_key(), .is_seed = false};
  if (!parent || !random_.one_in(4)) return {.choices = generator_.random_choices(random_), .is_seed = false};
  Choices choices = parent->build;
  generator_.mutate(choices, true, random_);
  return {.choices = std::move(choices), .is_seed = false};
}

Sweep Mutator::next(const std::optional<Sweep>& parent) {
  Sweep sweep;
  std::vector<Choices> ancestors = parent ? parent->problems : std::vector<Choices>{};
  if (sweeps_left_ == 0) {
    while (upcoming_.size() < pace_.look_ahead) {
      upcoming_.push_back(draw_build_key(parent));
      if (const std::optional<Case> c = generator_.decode(upcoming_.back().choices)) prefetch_(*c);
    }
    const BuildKey key = std::move(upcoming_.front());
    upcoming_.pop_front();
    sweep.build = current_ = key.choices;
    sweeps_left_ = key.is_seed
                       ? 1
                       : std::min(pace_.first + static_cast<int64_t>(static_cast<double>(build_keys_++) * pace_.growth),
                                  pace_.most);
    if (key.is_seed) sweep.problems = ancestors = {key.choices};
  } else {
    sweep.build = parent && random_.one_in(6) ? parent->build : current_;
  }
  --sweeps_left_;

  while (sweep.problems.size() < Sweep::kProblems) {
    if (ancestors.empty() || random_.one_in(2)) {
      sweep.problems.push_back(generator_.random_choices(random_));
    } else {
      generator_.mutate(sweep.problems.emplace_back(random_.pick(ancestors)), false, random_);
    }
  }
  return sweep;
}

}  // namespace tilefuzz
