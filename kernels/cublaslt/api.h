// The part of cuBLASLt that is used, declared here so that the build needs no CUDA.
// tests/abi checks every line against cublasLt.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilefuzz::kernels::lt {

struct Heuristic {
  std::array<uint64_t, 8> algorithm;
  size_t workspace_bytes;
  int status;
  float waves;
  std::array<int, 4> reserved;
};

// X(our name, the header's, value)
#define TILEFUZZ_CUBLASLT_CONSTANTS(X)                             \
  X(kAllocFailed, CUBLAS_STATUS_ALLOC_FAILED, 3)                   \
  X(kInvalidValue, CUBLAS_STATUS_INVALID_VALUE, 7)                 \
  X(kArchMismatch, CUBLAS_STATUS_ARCH_MISMATCH, 8)                 \
  X(kNotSupported, CUBLAS_STATUS_NOT_SUPPORTED, 15)                \
  X(kF32, CUDA_R_32F, 0)                                           \
  X(kF16, CUDA_R_16F, 2)                                           \
  X(kI8, CUDA_R_8I, 3)                                             \
  X(kI32, CUDA_R_32I, 10)                                          \
  X(kBf16, CUDA_R_16BF, 14)                                        \
  X(kE4m3, CUDA_R_8F_E4M3, 28)                                     \
  X(kE5m2, CUDA_R_8F_E5M2, 29)                                     \
  X(kE2m1, CUDA_R_4F_E2M1, 33)                                     \
  X(kComputeF16, CUBLAS_COMPUTE_16F, 64)                           \
  X(kComputeF32, CUBLAS_COMPUTE_32F, 68)                           \
  X(kComputeI32, CUBLAS_COMPUTE_32I, 72)                           \
  X(kComputeTf32, CUBLAS_COMPUTE_32F_FAST_TF32, 77)                \
  X(kPointerMode, CUBLASLT_MATMUL_DESC_POINTER_MODE, 2)            \
  X(kTransposeA, CUBLASLT_MATMUL_DESC_TRANSA, 3)                   \
  X(kTransposeB, CUBLASLT_MATMUL_DESC_TRANSB, 4)                   \
  X(kEpilogue, CUBLASLT_MATMUL_DESC_EPILOGUE, 7)                   \
  X(kBiasPointer, CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)            \
  X(kAScalePointer, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, 17)      \
  X(kBScalePointer, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, 18)      \
  X(kDScalePointer, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, 20)      \
  X(kFastAccumulation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25)        \
  X(kBiasType, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, 26)            \
  X(kAScaleMode, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, 31)            \
  X(kBScaleMode, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, 32)            \
  X(kTransposed, CUBLAS_OP_T, 1)                                   \
  X(kOnDevice, CUBLASLT_POINTER_MODE_DEVICE, 1)                    \
  X(kBiasEpilogue, CUBLASLT_EPILOGUE_BIAS, 4)                      \
  X(kScale1x16, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3, 1)       \
  X(kScale1x32, CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0, 2)       \
  X(kScaleRow, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, 3)      \
  X(kScale1x128, CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, 4)       \
  X(kScale128x128, CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, 5) \
  X(kOrder, CUBLASLT_MATRIX_LAYOUT_ORDER, 1)                       \
  X(kBatchCount, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)            \
  X(kBatchStride, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)  \
  X(kRowOrder, CUBLASLT_ORDER_ROW, 1)                              \
  X(kMaxWorkspace, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)    \
  X(kReductionMask, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
  X(kAlignmentA, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)    \
  X(kAlignmentB, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)    \
  X(kAlignmentC, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)    \
  X(kAlignmentD, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)    \
  X(kReduceInComputeType, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2)

#define TILEFUZZ_CONSTANT(name, theirs, value) constexpr int32_t name = value;
TILEFUZZ_CUBLASLT_CONSTANTS(TILEFUZZ_CONSTANT)
#undef TILEFUZZ_CONSTANT

// X(name, result, parameters...)
#define TILEFUZZ_CUBLASLT_FUNCTIONS(X)                                                                                \
  X(cublasLtGetStatusName, const char*, int)                                                                          \
  X(cublasLtCreate, int, void**)                                                                                      \
  X(cublasLtMatmulDescCreate, int, void**, int, int)                                                                  \
  X(cublasLtMatmulDescSetAttribute, int, void*, int, const void*, size_t)                                             \
  X(cublasLtMatmulDescDestroy, int, void*)                                                                            \
  X(cublasLtMatrixLayoutCreate, int, void**, int, uint64_t, uint64_t, int64_t)                                        \
  X(cublasLtMatrixLayoutSetAttribute, int, void*, int, const void*, size_t)                                           \
  X(cublasLtMatrixLayoutDestroy, int, void*)                                                                          \
  X(cublasLtMatmulPreferenceCreate, int, void**)                                                                      \
  X(cublasLtMatmulPreferenceSetAttribute, int, void*, int, const void*, size_t)                                       \
  X(cublasLtMatmulPreferenceDestroy, int, void*)                                                                      \
  X(cublasLtMatmulAlgoGetHeuristic, int, void*, void*, void*, void*, void*, void*, void*, int, lt::Heuristic*, int*)  \
  X(cublasLtMatmul, int, void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*, \
    void*, void*, void*, const void*, void*, size_t, void*)

}  // namespace tilefuzz::kernels::lt
