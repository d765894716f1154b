#include "emulator/coverage.h"

#include <utility>

#include "base/random.h"

namespace tilefuzz::emu {
namespace {

uint32_t combine(uint64_t first, uint64_t second) { return static_cast<uint32_t>(Random::mix(first << 32 ^ second)); }

uint32_t hash_word(std::string_view word) { return static_cast<uint32_t>(std::hash<std::string_view>{}(word)); }

}  // namespace

// A grid grows with the problem, so only its count of axes tells of a choice.
void Coverage::add_launch(const std::string& kernel, std::span<const uint32_t, 3> grid,
                          std::span<const uint32_t, 3> block) {
  uint32_t hash = combine(hash_word(kernel), grid[2] > 1 ? 1 : 0);
  for (const uint32_t threads : block) hash = combine(hash, threads);
  features.push_back(hash);
  ++launches[kernel];
}

void SiteMarks::add_site(std::string_view line, std::span<const std::string_view> opcode) {
  uint32_t hash = hash_word(line);
  for (const std::string_view word : opcode) hash = combine(hash, hash_word(word));
  const auto [place, is_new] = places_.try_emplace(hash, hashes_.size());
  if (is_new) hashes_.push_back(hash);
  place_of_site_.push_back(place->second);
  has_run_.push_back(0);
  told_.push_back(Told::nothing);
}

void SiteMarks::add_features(std::vector<uint32_t>& features) const {
  std::vector<uint8_t> is_added(hashes_.size());
  uint32_t latest = 0;
  for (uint32_t site = 0; site < has_run_.size(); ++site) {
    if (has_run_[site] == 0) continue;
    const uint32_t place = place_of_site_[site];
    if (std::exchange(is_added[place], 1) == 0) features.push_back(hashes_[place]);
    if (site > 0 && has_run_[site - 1] == 0) features.push_back(combine(latest, hashes_[place]));
    latest = hashes_[place];
  }
}

void SiteMarks::add_to(Coverage& coverage, const std::function<std::vector<SourceLine>(uint32_t site)>& lines_at) {
  add_features(coverage.features);
  coverage.ran_new_code |= !std::exchange(was_launched_, true);
  for (uint32_t site = 0; site < has_run_.size(); ++site) {
    const bool ran = has_run_[site] != 0;
    const Told known = ran ? Told::ran : Told::has_code;
    if (told_[site] >= known) continue;
    told_[site] = known;
    for (const SourceLine& line : lines_at(site)) coverage.lines[line.path][line.number] |= ran;
  }
  std::ranges::fill(has_run_, 0);
}

}  // namespace tilefuzz::emu
