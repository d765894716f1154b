// The count of multiprocessors that a target is told.
#pragma once

#include "base/gpus.h"
#include "base/random.h"
#include "harness/model/case.h"

namespace tilefuzz {

inline constexpr std::string_view kSmCountName = "sm_count";

// For the emulator: few, so that small problems reach the loops of persistent kernels, but enough for any portable
// cluster. Saved cases depend on it.
inline int draw_sm_count(const Case& c, const Gpu& gpu) {
  const int fewest = gpu.has(Feature::clusters) ? 8 : 2;
  return fewest + 2 * static_cast<int>(Random(c.schedule_seed, 0).below(4));
}

// That of a real GPU, or zero for one that is drawn.
struct SmCount {
  Gpu gpu;
  int on_hardware = 0;

  [[nodiscard]] int in(const Case& c) const { return on_hardware != 0 ? on_hardware : draw_sm_count(c, gpu); }
};

}  // namespace tilefuzz
