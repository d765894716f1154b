// What the NVIDIA kernels need of their platform. It uses no CUDA headers.
#pragma once

#define DEVICE __device__ __forceinline__
#define SHARED __shared__
#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads)

using f32 = float;
using i32 = int;

DEVICE unsigned thread_x() { return threadIdx.x; }
DEVICE unsigned block_x() { return blockIdx.x; }
DEVICE unsigned block_y() { return blockIdx.y; }
DEVICE unsigned block_z() { return blockIdx.z; }
DEVICE void barrier() { __syncthreads(); }
DEVICE float float_from_bits(unsigned bits) { return __uint_as_float(bits); }

DEVICE float half_from_bits(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

struct f16 {
  unsigned short bits;
  DEVICE explicit f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  DEVICE explicit operator float() const { return half_from_bits(bits); }
};

struct bf16 {
  unsigned short bits;
  DEVICE explicit bf16(float value) { asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  DEVICE explicit operator float() const { return float_from_bits(unsigned{bits} << 16); }
};

DEVICE unsigned shared_address(const void* pointer) { return static_cast<unsigned>(__cvta_generic_to_shared(pointer)); }

DEVICE void copy_16_bytes(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
}
DEVICE void clear_16_bytes(void* to) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %1, %1, %1};" ::"r"(shared_address(to)), "r"(0) : "memory");
}
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending>
DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

template <class T, int kCount>
struct Registers {
  T at[kCount];
  DEVICE T operator[](int i) const { return at[i]; }
};
