#include "emulator/ptx/paths.h"

namespace tilefuzz::emu::ptx {

bool Paths::choose() {
  const auto earliest = [&] {
    u32 site = UINT32_MAX;
    for (const Path& path : parked_) site = path.is_asleep ? site : std::min(site, path.site);
    return site;
  };
  park(active_, next_, false);
  const u32 site = earliest();
  if (site == UINT32_MAX) return false;
  next_ = site;
  take(site);
  limit_ = earliest();
  return true;
}

void Paths::park(u32 lanes, u32 site, bool is_asleep) {
  if (lanes == 0) return;
  active_ &= ~lanes;
  parked_.push_back({.site = site, .lanes = lanes, .is_asleep = is_asleep});
  if (!is_asleep) limit_ = std::min(limit_, site);
}

void Paths::take(u32 site) {
  for (const Path& path : parked_) active_ |= path.site == site ? path.lanes : 0;
  std::erase_if(parked_, [&](const Path& path) { return path.site == site; });
}

}  // namespace tilefuzz::emu::ptx
