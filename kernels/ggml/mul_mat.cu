// One mul_mat or mul_mat_id, through ggml's public API. Each tensor has a buffer of its own, so that the emulator knows
// its bounds.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cuda.h>
#include <ggml.h>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define RUNTIME(name) hip##name
#else
#include <cuda_runtime.h>
#define RUNTIME(name) cuda##name
#endif

#include <vector>

namespace mul_mat {

struct Call {
  void *weights, *activations, *ids, *d;
  int64_t m, n, k;
  int64_t matrices;  // Of the batch, or the experts.
  int64_t top_k;     // Zero with no experts.
  int64_t rows_per_token;
};

class Graph {
 public:
  Graph() : backend_(ggml_backend_cuda_init(0)), context_(ggml_init({1 << 20, nullptr, true})) {}
  Graph(const Graph&) = delete;
  ~Graph() {
    for (ggml_backend_buffer_t buffer : buffers_) ggml_backend_buffer_free(buffer);
    ggml_free(context_);
    ggml_backend_free(backend_);
  }

  ggml_tensor* input(ggml_type type, int64_t x, int64_t y, int64_t z, const void* from) {
    ggml_tensor* tensor = ggml_new_tensor_3d(context_, type, x, y, z);
    place(tensor, from);
    return tensor;
  }

  ggml_tensor* product(ggml_tensor* weights, ggml_tensor* activations, ggml_tensor* ids) {
    return ids ? ggml_mul_mat_id(context_, weights, activations, ids) : ggml_mul_mat(context_, weights, activations);
  }
  bool supports(const ggml_tensor* result) const { return ggml_backend_supports_op(backend_, result); }

  // The result starts as `d` does, so that an output that is never written shows.
  bool compute(ggml_tensor* result, void* d) {
    place(result, d);
    ggml_cgraph* graph = ggml_new_graph(context_);
    ggml_build_forward_expand(graph, result);
    if (ggml_backend_graph_compute(backend_, graph) != GGML_STATUS_SUCCESS) return false;
    std::vector<char> bytes(ggml_nbytes(result));
    ggml_backend_tensor_get(result, bytes.data(), 0, bytes.size());
    return RUNTIME(Memcpy)(d, bytes.data(), bytes.size(), RUNTIME(MemcpyHostToDevice)) == 0;
  }

 private:
  void place(ggml_tensor* tensor, const void* from) {
    ggml_backend_buffer_type_t type = ggml_backend_get_default_buffer_type(backend_);
    // ggml's own allocators round each tensor up like this, and its kernels count on it.
    const size_t size = GGML_PAD(ggml_backend_buft_get_alloc_size(type, tensor), ggml_backend_buft_get_alignment(type));
    buffers_.push_back(ggml_backend_buft_alloc_buffer(type, size));
    ggml_backend_tensor_alloc(buffers_.back(), tensor, ggml_backend_buffer_get_base(buffers_.back()));
    std::vector<char> bytes(ggml_nbytes(tensor));
    (void)RUNTIME(Memcpy)(bytes.data(), from, bytes.size(), RUNTIME(MemcpyDeviceToHost));
    ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
  }

  ggml_backend_t backend_;
  ggml_context* context_;
  std::vector<ggml_backend_buffer_t> buffers_;
};

}  // namespace mul_mat

extern "C" int run_mul_mat(const void* arguments, const char** message) {
  constexpr int kRefused = 1, kFailed = 2;
  const auto& call = *static_cast<const mul_mat::Call*>(arguments);
  ggml_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) fputs(text, stderr);
      },
      nullptr);
  mul_mat::Graph graph;
  ggml_tensor* weights = graph.input(WEIGHT_TYPE, call.k, call.n, call.matrices, call.weights);
  ggml_tensor* ids = call.top_k > 0 ? graph.input(GGML_TYPE_I32, call.top_k, call.m, 1, call.ids) : nullptr;
  ggml_tensor* activations = graph.input(GGML_TYPE_F32, call.k, ids ? call.rows_per_token : call.m,
                                         ids ? call.m : call.matrices, call.activations);
  ggml_tensor* result = graph.product(weights, activations, ids);
  *message = "ggml_backend_supports_op says no";
  if (!graph.supports(result)) return kRefused;
  *message = "ggml_backend_graph_compute fails";
  return graph.compute(result, call.d) ? 0 : kFailed;
}
