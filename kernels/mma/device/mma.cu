// The tiled GEMM on mma.sync, fed by ldmatrix and cp.async.
// Layouts: PTX ISA, "Matrix Fragments for mma.m16n8k8", "... m16n8k16" and "... m16n8k32". In bytes they are all
// one: a register holds 4 bytes of an 8-row, 16-byte matrix, and K is one such matrix wide, or two.

#include "nvidia.h"

#if USES_WMMA
#include "warp_matrix.h"
#else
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
#endif

#include "gemm.h"
