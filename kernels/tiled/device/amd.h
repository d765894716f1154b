// What the kernels need of an AMD GPU. It needs no ROCm headers.
#pragma once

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

// A fragment that lies in one piece, aligned to its size or to 16 bytes.
template <class Fragment>
DEVICE Fragment load_fragment(const void* from) {
  Fragment fragment;
  __builtin_memcpy(&fragment, __builtin_assume_aligned(from, sizeof(Fragment) < 16 ? sizeof(Fragment) : 16),
                   sizeof(Fragment));
  return fragment;
}
