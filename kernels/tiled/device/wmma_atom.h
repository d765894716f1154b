// RDNA's WMMA instructions, 16 x 16 x 16 in a wave of 32 (RDNA3 ISA, 7.9; RDNA4 ISA, 7.12).
// Lane l holds row l % 16 of A, and column l % 16 of B and of D. On RDNA3 both halves of the wave hold all of K, and
// take turns at D's rows. On RDNA4 each holds half of K, and eight rows in a run.
#pragma once

#include "amd.h"

struct Atom {
  static constexpr bool kRdna4 = RDNA4;  // The target's macro: a host pass has no __GFX12__.
  static constexpr int kLanes = 32;
  static constexpr int kM = 16;
  static constexpr int kN = 16;
  static constexpr int kK = 16;
  static constexpr int kSums = 8;
  static constexpr int kRun = kRdna4 ? 8 : 16;

  using Element = ELEMENT_TYPE;
  using A = Vector<WORD_TYPE, kRun * sizeof(Element) / sizeof(WORD_TYPE)>;
  using B = A;
  using Sums = Vector<SUM_TYPE, kSums>;

  static DEVICE A load_a(const Element* first, int pitch, int lane) {
    return load_fragment<A>(first + lane % 16 * pitch + (kRdna4 ? lane / 16 * kRun : 0));
  }
  static DEVICE B load_b(const Element* first, int pitch, int lane) { return load_a(first, pitch, lane); }

  static DEVICE Sums multiply(A a, B b, Sums c) {
#if INTEGER
    return BUILTIN(/*signed*/ true, a, /*signed*/ true, b, c, /*clamp*/ false);
#else
    return BUILTIN(a, b, c);
#endif
  }

  static DEVICE int row(int lane, int sum) { return kRdna4 ? 8 * (lane / 16) + sum : 2 * sum + lane / 16; }
  static DEVICE int col(int lane, int /*sum*/) { return lane % 16; }
};
