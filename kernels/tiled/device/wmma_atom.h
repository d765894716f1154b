// RDNA's WMMA instructions, 16 x 16 x 16 in a wave of 32 (RDNA3 ISA, 7.9; RDNA4 ISA, 7.12).
// Lane l holds row l % 16 of A, and column l % 16 of B and of D. On RDNA3 both halves of the wave hold all of K, and
// take turns at D's rows. On RDNA4 each holds half of K, and eight rows in a run. So a lane holds K_RUN elements of K,
// and sum s of half h is in row HALF_STRIDE * h + SUM_STRIDE * s.
#pragma once

#include "amd.h"

struct Atom {
  static constexpr int kLanes = 32;
  static constexpr int kM = 16;
  static constexpr int kN = 16;
  static constexpr int kK = 16;
  static constexpr int kSums = 8;
  static constexpr int kRun = K_RUN;  // The layout comes in the target's macros: a host pass has no __GFX12__.

  using Element = ELEMENT_TYPE;
  using A = Vector<WORD_TYPE, kRun * sizeof(Element) / sizeof(WORD_TYPE)>;
  using B = A;
  using Sums = Vector<SUM_TYPE, kSums>;

  static DEVICE A load_a(const Element* first, int pitch, int lane) {
    return load_fragment<A>(first + lane % 16 * pitch + lane / 16 * (kK - kRun));
  }
  static DEVICE B load_b(const Element* first, int pitch, int lane) { return load_a(first, pitch, lane); }

  static DEVICE Sums multiply(A a, B b, Sums c) {
#if INTEGER
    return BUILTIN(/*signed*/ true, a, /*signed*/ true, b, c, /*clamp*/ false);
#else
    return BUILTIN(a, b, c);
#endif
  }

  static DEVICE int row(int lane, int sum) { return HALF_STRIDE * (lane / 16) + SUM_STRIDE * sum; }
  static DEVICE int col(int lane, int /*sum*/) { return lane % 16; }
};
