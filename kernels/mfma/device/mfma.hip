// The tiled GEMM on CDNA's MFMA instructions. It needs no ROCm headers.
// Layouts: CDNA3 ISA, 7.1.4. In A and B, lane l holds row (or column) l % M and a run of K that starts at
// l / M * run. In D, lane l holds column l % M, and rows in runs of four.

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads)))

using f32 = float;
using f16 = _Float16;
using bf16 = __bf16;
using i32 = int;

template <class T, int kCount>
using Vector = T __attribute__((ext_vector_type(kCount), may_alias));

DEVICE unsigned thread_x() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE unsigned block_x() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE unsigned block_y() { return __builtin_amdgcn_workgroup_id_y(); }
DEVICE unsigned block_z() { return __builtin_amdgcn_workgroup_id_z(); }
DEVICE float float_from_bits(unsigned bits) { return __builtin_bit_cast(float, bits); }
DEVICE float half_from_bits(unsigned short bits) { return __builtin_bit_cast(f16, bits); }

DEVICE void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Copies pass through registers, and the compiler places the waits.
DEVICE void copy_16_bytes(void* to, const void* from) {
  *static_cast<Vector<int, 4>*>(to) = *static_cast<const Vector<int, 4>*>(from);
}
DEVICE void clear_16_bytes(void* to) { *static_cast<Vector<int, 4>*>(to) = 0; }
DEVICE void commit_copies() {}
template <int kPending>
DEVICE void wait_for_copies() {}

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

  static DEVICE A load_a(const Element* first, int pitch, int lane) {
    A fragment;
    __builtin_memcpy(&fragment, __builtin_assume_aligned(first + lane % kM * pitch + lane / kM * kRun, sizeof(A)),
                     sizeof(A));
    return fragment;
  }
  static DEVICE B load_b(const Element* first, int pitch, int lane) { return load_a(first, pitch, lane); }
  static DEVICE Sums multiply(A a, B b, Sums c) { return BUILTIN(a, b, c, 0, 0, 0); }
  static DEVICE int row(int lane, int sum) { return sum / 4 * (4 * kLanes / kN) + lane / kN * 4 + sum % 4; }
  static DEVICE int col(int lane, int /*sum*/) { return lane % kN; }
};

#include "gemm.h"
