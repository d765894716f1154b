// The tiled GEMM on mma.sync, fed by ldmatrix and cp.async. It needs no CUDA headers.
// Layouts: PTX ISA, "Matrix Fragments for mma.m16n8k8", "... m16n8k16" and "... m16n8k32". In bytes they are all
// one: a register holds 4 bytes of an 8-row, 16-byte matrix, and K is one such matrix wide, or two.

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

// Lanes 8i to 8i + 7 give the row addresses of matrix i.
template <int kCount>
DEVICE Registers<unsigned, kCount> load_matrices(const void* row) {
  Registers<unsigned, kCount> r;
  if constexpr (kCount == 1) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                 : "=r"(r.at[0])
                 : "r"(shared_address(row))
                 : "memory");
  } else if constexpr (kCount == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                 : "=r"(r.at[0]), "=r"(r.at[1])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r.at[0]), "=r"(r.at[1]), "=r"(r.at[2]), "=r"(r.at[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
  return r;
}

struct Atom {
  using Element = ELEMENT_TYPE;
  static constexpr int kLanes = 32;
  static constexpr int kM = 16;
  static constexpr int kN = 8;
  static constexpr int kK = ATOM_K;
  static constexpr int kSums = 4;
  static constexpr int kMatrixK = 16 / sizeof(Element);
  static constexpr int kMatrices = kK / kMatrixK;

  using A = Registers<unsigned, 2 * kMatrices>;
  using B = Registers<unsigned, kMatrices>;
  using Sums = Registers<SUM_TYPE, kSums>;

  static DEVICE A load_a(const Element* first, int pitch, int lane) {
    return load_matrices<2 * kMatrices>(first + lane % 16 * pitch + lane / 16 % kMatrices * kMatrixK);
  }
  static DEVICE B load_b(const Element* first, int pitch, int lane) {
    return load_matrices<kMatrices>(first + lane % 8 * pitch + lane / 8 % kMatrices * kMatrixK);
  }

  static DEVICE Sums multiply(A a, B b, Sums c) {
#if DOUBLE_K
    asm volatile(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : SUM_CONSTRAINT(c.at[0]), SUM_CONSTRAINT(c.at[1]), SUM_CONSTRAINT(c.at[2]), SUM_CONSTRAINT(c.at[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    asm volatile(INSTRUCTION " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : SUM_CONSTRAINT(c.at[0]), SUM_CONSTRAINT(c.at[1]), SUM_CONSTRAINT(c.at[2]), SUM_CONSTRAINT(c.at[3])
                 : "r"(a[0]), "r"(a[1]), "r"(b[0]));
#endif
    return c;
  }

  static DEVICE int row(int lane, int sum) { return lane / 4 + sum / 2 * 8; }
  static DEVICE int col(int lane, int sum) { return lane % 4 * 2 + sum % 2; }
};

#include "gemm.h"
