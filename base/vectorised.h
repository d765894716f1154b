// The build needs no more than AVX2, but the hosts of GPUs mostly have AVX-512, and a campaign there waits on the loops
// that fill and judge. They are compiled a second time for it. Both give the same bits.
#pragma once

namespace tilefuzz {

#ifdef __x86_64__
inline bool has_avx512() {
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

template <class Body>
[[gnu::target("avx512vl,avx512bw,avx512dq"), gnu::flatten]] auto with_avx512(const Body& body) {
  return body();
}
#endif

// Gives body(). Only what is inlined into it gains.
template <class Body>
auto vectorised(const Body& body) {
#ifdef __x86_64__
  if (has_avx512()) return with_avx512(body);
#endif
  return body();
}

}  // namespace tilefuzz
