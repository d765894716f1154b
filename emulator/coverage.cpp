#include "emulator/coverage.h"

#include "base/random.h"

namespace tilefuzz::emu {

void SiteMarks::add_site(std::string_view line) {
  uint64_t hash = 0;
  for (const char c : line) hash = Random::mix(hash + static_cast<uint8_t>(c));
  hashes_.push_back(static_cast<uint32_t>(hash));
  has_run_.push_back(0);
  told_.push_back(Told::nothing);
}

void SiteMarks::add_to(Coverage& coverage, const std::function<std::vector<SourceLine>(uint32_t site)>& lines_at) {
  for (uint32_t site = 0; site < hashes_.size(); ++site) {
    const bool ran = has_run_[site] != 0;
    const uint32_t hash = hashes_[site];
    if (ran && hash != 0) coverage.hashes[hash / 8 % coverage.hashes.size()] |= 1U << hash % 8;
    const Told known = ran ? Told::ran : Told::has_code;
    if (told_[site] >= known) continue;
    told_[site] = known;
    for (const SourceLine& line : lines_at(site)) coverage.lines[line.path][line.number] |= ran;
  }
  std::ranges::fill(has_run_, 0);
}

}  // namespace tilefuzz::emu
