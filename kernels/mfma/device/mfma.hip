// The tiled GEMM on CDNA's MFMA instructions.
// Layouts: CDNA3 ISA, 7.1.4. In A and B, lane l holds row (or column) l % M and a run of K that starts at
// l / M * run. In D, lane l holds column l % M, and rows in runs of four.
#include "amd.h"

struct Atom {
  static constexpr int kLanes = 64;
  static constexpr int kM = ATOM_M;
  static constexpr int kN = ATOM_M;
  static constexpr int kK = ATOM_K;
  static constexpr int kSums = kM * kN / kLanes;
  static constexpr int kRun = kM * kK / kLanes;

  using Element = ELEMENT_TYPE;
  using A = FRAGMENT_TYPE;
  using B = FRAGMENT_TYPE;
  using Sums = Vector<SUM_TYPE, kSums>;

#if BLOCK_SCALED
  // A run of 4- or 6-bit elements is one block of 32. An 8-bit operand has two runs of 16, half of K apart.
  template <int kBits>
  static DEVICE A load(const Element* first, int pitch, int lane) {
    const Element* row = first + lane % kM * pitch;
    A fragment = {};
#pragma unroll
    for (int i = 0; i < kBits; ++i) {
      const int offset = kBits == 8 ? i / 4 * (kK / 2) + lane / kM * 16 + i % 4 * 4 : (lane / kM * kBits + i) * 4;
      fragment[i] = load_fragment<int>(row + offset);
    }
    return fragment;
  }
  static DEVICE A load_a(const Element* first, int pitch, int lane) { return load<A_BITS>(first, pitch, lane); }
  static DEVICE B load_b(const Element* first, int pitch, int lane) { return load<B_BITS>(first, pitch, lane); }

  // Lane l gives the scale of block l / M, in one byte of a register. The instruction's encoding says which byte.
  template <int kChoice = 0>
  static DEVICE Sums multiply(A a, B b, Sums c, int a_scales, int a_byte, int b_scales, int b_byte) {
    if constexpr (kChoice < 15) {
      if (4 * a_byte + b_byte != kChoice) return multiply<kChoice + 1>(a, b, c, a_scales, a_byte, b_scales, b_byte);
    }
    return BUILTIN(a, b, c, A_FORMAT, B_FORMAT, kChoice / 4, a_scales, kChoice % 4, b_scales);
  }
#else
  static DEVICE A load_a(const Element* first, int pitch, int lane) {
    return load_fragment<A>(first + lane % kM * pitch + lane / kM * kRun);
  }
  static DEVICE B load_b(const Element* first, int pitch, int lane) { return load_a(first, pitch, lane); }
  static DEVICE Sums multiply(A a, B b, Sums c) { return BUILTIN(a, b, c, 0, 0, 0); }
#endif

  static DEVICE int row(int lane, int sum) { return sum / 4 * (4 * kLanes / kN) + lane / kN * 4 + sum % 4; }
  static DEVICE int col(int lane, int /*sum*/) { return lane % kN; }
};

#include "gemm.h"
