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

#define CHECK(call)                                                       \
  if (const int status = (call)) {                                        \
    std::printf("%s returned %d at line %d\n", #call, status, __LINE__); \
    std::exit(3);                                                         \
  }

// Column-major f16 throughout. A and B are all 1, C is all 5, the bias all 7, and D starts as -99.
struct Call {
  int m, n, k;
  float alpha, beta;
  bool in_place, bias;
  int c_pad, d_pad;
};

__half* filled(int count, float value) {
  const std::vector<__half> host(count, __float2half(value));
  __half* device = nullptr;
  CHECK(cudaMalloc(&device, count * sizeof(__half)));
  CHECK(cudaMemcpy(device, host.data(), count * sizeof(__half), cudaMemcpyHostToDevice));
  return device;
}

cublasLtMatrixLayout_t layout(int rows, int cols, int leading) {
  cublasLtMatrixLayout_t result = nullptr;
  CHECK(cublasLtMatrixLayoutCreate(&result, CUDA_R_16F, rows, cols, leading));
  return result;
}

int run(const Call& p) {
  const int ldc = p.m + p.c_pad;
  const int ldd = p.m + p.d_pad;
  __half* a = filled(p.m * p.k, 1);
  __half* b = filled(p.k * p.n, 1);
  __half* c = filled(ldc * p.n, 5);
  __half* d = p.in_place ? c : filled(ldd * p.n, -99);
  __half* bias = filled(p.m, 7);

  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t matmul = nullptr;
  cublasLtMatmulPreference_t preference = nullptr;
  CHECK(cublasLtCreate(&handle));
  CHECK(cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  CHECK(cublasLtMatmulPreferenceCreate(&preference));
  const cublasOperation_t transpose = CUBLAS_OP_T;
  CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof(transpose)));
  if (p.bias) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof(epilogue)));
    CHECK(cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof(bias)));
  }
  const auto a_layout = layout(p.k, p.m, p.k);
  const auto b_layout = layout(p.k, p.n, p.k);
  const auto c_layout = layout(p.m, p.n, ldc);
  const auto d_layout = p.in_place ? c_layout : layout(p.m, p.n, ldd);

  cublasLtMatmulHeuristicResult_t best{};
  int count = 0;
  CHECK(cublasLtMatmulAlgoGetHeuristic(handle, matmul, a_layout, b_layout, c_layout, d_layout, preference, 1, &best, &count));
  CHECK(cublasLtMatmul(handle, matmul, &p.alpha, a, a_layout, b, b_layout, &p.beta, c, c_layout, d, d_layout, &best.algo, nullptr, 0, nullptr));
  if (const cudaError_t error = cudaDeviceSynchronize()) {
    std::printf("cublasLtMatmul returned success, and then the GPU faulted: %s\n", cudaGetErrorName(error));
    return 1;
  }

  std::vector<__half> result(ldd * p.n);
  CHECK(cudaMemcpy(result.data(), d, result.size() * sizeof(__half), cudaMemcpyDeviceToHost));
  const float expected = p.alpha * p.k + p.beta * 5 + (p.bias ? 7 : 0);
  int wrong = 0;
  for (int i = 0; i < p.m * p.n; ++i) wrong += __half2float(result[i / p.m * ldd + i % p.m]) != expected;
  std::printf("%d of %d outputs are wrong; D[0][0] is %g, and should be %g\n", wrong, p.m * p.n, __half2float(result[0]), expected);
  return wrong > 0;
}

int main(int argc, char** argv) {
  const std::map<std::string, Call> calls{
      {"unwritten", {1, 1, 1, 0, 1, false, false, 0, 0}},
      {"unwritten-control", {1, 1, 1, 0, 2, false, false, 0, 0}},
      {"bias-dropped", {1, 1, 1, 0, 1, true, true, 0, 0}},
      {"bias-dropped-control", {1, 1, 1, 0, 2, true, true, 0, 0}},
      {"misaligned", {2, 2, 2, 1, 0, false, false, 0, 1}},
      {"misaligned-control", {2, 2, 2, 1, 0, false, false, 1, 1}},
  };
  const auto call = calls.find(argc == 2 ? argv[1] : "");
  if (call == calls.end()) {
    for (const auto& entry : calls) std::printf("%s\n", entry.first.c_str());
    return 2;
  }
  std::printf("cuBLASLt %zu, %s: ", cublasLtGetVersion(), argv[1]);
  return run(call->second);
}
