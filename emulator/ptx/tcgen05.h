// What the tcgen05 instructions that one thread issues have in common.
#pragma once

#include "emulator/ptx/decoder.h"

namespace tilefuzz::emu::ptx {

// An e2m1 that has a byte of tensor memory to itself is taken to lie in bits 2 to 5, as it does for mma.sync.
constexpr int kFp4Shift = 2;

inline u32 take_cta_group(Decoder& d) {
  d.require_feature(Feature::tcgen05);
  return 1 + d.require_any({"cta_group::1", "cta_group::2"});
}

// The issuing CTA, or both of its pair, the even one first.
inline std::vector<Cta*> ctas_of(const Warp& w, u32 group) {
  if (group == 1) return {w.cta};
  const u32 even = w.cta->rank & ~1U;
  if (even + 1 >= w.cluster->ctas.size()) illegal("cta_group::2 needs a cluster with a pair of CTAs");
  std::vector pair{&w.cluster->ctas[even], &w.cluster->ctas[even + 1]};
  if (pair[0]->live_warps == 0 || pair[1]->live_warps == 0) illegal("the other CTA of the pair has exited");
  return pair;
}

// A CTA's mma and cp are taken to run in the order of their issue. The manual does not promise that of a cp after
// an mma, but CUTLASS counts on it: it copies each stage's scales over the last one's, and does not wait.
inline void begin_on_tensor_core(const Warp& w) {
  w.begin_access(SharedRaces::Mode::queued, w.cta->tensor_core.in(w.races()));
  w.races().read_through_proxy();
}

}  // namespace tilefuzz::emu::ptx
