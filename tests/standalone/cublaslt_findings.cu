// Confirms the cuBLASLt findings in docs/findings.md with no part of tilefuzz.
//
//   nvcc cublaslt_findings.cu -lcublasLt -o cublaslt_findings && ./cublaslt_findings NAME
//
// It exits with 1 where the bug is there, and with 0 where it is not. Each "control" is the nearest call that works.
#include <cublasLt.h>
#include <cuda_fp16.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define CHECK(call)                                                      \
  if (const int status = (call)) {                                       \
    std::printf("%s returned %d at line %d\n", #call, status, __LINE__); \
    std::exit(3);                                                        \
  }

// Column-major throughout, in f16, or with i8 operands and an i32 output.
// A and B are all 1, element i of C's memory is 5 + i % 7, the bias is all 7, and D starts as -99.
struct Call {
  bool integer;
  int m, n, k;
  int alpha, beta;
  bool in_place, bias;
  int c_pad, d_pad;
  int a_pad = 0, b_pad = 0;
  bool transposes_a = true;
  size_t workspace = 0;
};

template <class T>
__global__ void fill(T* values, size_t count, int value, int period) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    values[i] = static_cast<T>(value + static_cast<int>(i % period));
}

template <class T>
T* filled(size_t count, int value, int period = 1) {
  T* device = nullptr;
  CHECK(cudaMalloc(&device, count * sizeof(T)));
  fill<<<1024, 256>>>(device, count, value, period);
  return device;
}

cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int cols, int leading) {
  cublasLtMatrixLayout_t result = nullptr;
  CHECK(cublasLtMatrixLayoutCreate(&result, type, rows, cols, leading));
  return result;
}

// Tries the heuristic's first eight answers.
template <class In, class Out, class Scalar>
int run(const Call& p, cudaDataType in, cudaDataType out, cudaDataType scalar, cublasComputeType_t compute) {
  const int ldc = p.m + p.c_pad;
  const int ldd = p.m + p.d_pad;
  const int a_rows = p.transposes_a ? p.k : p.m;
  const int a_cols = p.transposes_a ? p.m : p.k;
  In* a = filled<In>(size_t(a_rows + p.a_pad) * a_cols, 1);
  In* b = filled<In>(size_t(p.k + p.b_pad) * p.n, 1);
  int8_t* workspace = filled<int8_t>(p.workspace + 1, 0);
  Out* bias = filled<Out>(p.m, 7);
  const Scalar alpha = p.alpha;
  const Scalar beta = p.beta;

  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t matmul = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  CHECK(cublasLtCreate(&handle));
  CHECK(cublasLtMatmulDescCreate(&matmul, compute, scalar));
  CHECK(cublasLtMatmulPreferenceCreate(&preference));
  const cublasOperation_t transpose = p.transposes_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof(transpose)));
  CHECK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &p.workspace,
                                             sizeof(p.workspace)));
  if (p.bias) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof(epilogue)));
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof(bias)));
  }
  const auto a_layout = layout(in, a_rows, a_cols, a_rows + p.a_pad);
  const auto b_layout = layout(in, p.k, p.n, p.k + p.b_pad);
  const auto c_layout = layout(out, p.m, p.n, ldc);
  const auto d_layout = p.in_place ? c_layout : layout(out, p.m, p.n, ldd);

  cublasLtMatmulHeuristicResult_t answers[8]{};
  int count = 0;
  CHECK(cublasLtMatmulAlgoGetHeuristic(handle, matmul, a_layout, b_layout, c_layout, d_layout, preference, 8, answers,
                                       &count));
  for (int answer = 0; answer < count; ++answer) {
    Out* c = filled<Out>(ldc * p.n, 5, 7);
    Out* d = p.in_place ? c : filled<Out>(ldd * p.n, -99);
    CHECK(cublasLtMatmul(handle, matmul, &alpha, a, a_layout, b, b_layout, &beta, c, c_layout, d, d_layout,
                         &answers[answer].algo, workspace, p.workspace, nullptr));
    if (const cudaError_t error = cudaDeviceSynchronize()) {
      std::printf("algorithm %d returned success, and then the GPU faulted: %s\n", answer, cudaGetErrorName(error));
      return 1;
    }
    std::vector<Out> result(ldd * p.n);
    CHECK(cudaMemcpy(result.data(), d, result.size() * sizeof(Out), cudaMemcpyDeviceToHost));
    for (int i = 0; i < p.m * p.n; ++i) {
      const int row = i % p.m;
      const int col = i / p.m;
      const float seen = result[col * ldd + row];
      const int expected = p.alpha * p.k + p.beta * (5 + (col * ldc + row) % 7) + (p.bias ? 7 : 0);
      if (seen == expected) continue;
      std::printf("under algorithm %d, D[%d][%d] is %g, and should be %d\n", answer, row, col, seen, expected);
      return 1;
    }
  }
  std::printf("right under %d algorithms\n", count);
  return count > 0 ? 0 : 3;
}

int main(int argc, char** argv) {
  const std::map<std::string, Call> calls{
      {"unwritten", {false, 1, 1, 1, 0, 1, false, false, 0, 0}},
      {"unwritten-control", {false, 1, 1, 1, 0, 2, false, false, 0, 0}},
      {"bias-dropped", {false, 1, 1, 1, 0, 1, true, true, 0, 0}},
      {"bias-dropped-control", {false, 1, 1, 1, 0, 2, true, true, 0, 0}},
      {"misaligned", {false, 2, 2, 2, 1, 0, false, false, 0, 1}},
      {"misaligned-control", {false, 2, 2, 2, 1, 0, false, false, 1, 1}},
      {"int8-ldc", {true, 64, 64, 4, 1, 1, false, false, 1, 0}},
      {"int8-ldc-control", {true, 64, 64, 4, 1, 1, false, false, 4, 0}},
      {"int8-k-tail", {true, 128, 33568, 65, 1, 0, false, false, 0, 0, 7, 3, true, 32 << 20}},
      {"int8-k-tail-control", {true, 128, 33568, 68, 1, 0, false, false, 0, 0, 4, 0, true, 32 << 20}},
      {"bias-of-huge-a", {false, 7275862, 2, 304, 1, 0, false, true, 0, 0, 0, 17, false, 1 << 20}},
  };
  const auto call = calls.find(argc == 2 ? argv[1] : "");
  if (call == calls.end()) {
    for (const auto& entry : calls) std::printf("%s\n", entry.first.c_str());
    return 2;
  }
  std::printf("cuBLASLt %zu, %s: ", cublasLtGetVersion(), argv[1]);
  if (call->second.integer)
    return run<int8_t, int, int>(call->second, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
  return run<__half, __half, float>(call->second, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
}
