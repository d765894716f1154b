// One GEMM from CUTLASS's collective builders, called as its users call it. target.py gives the macros.
#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace gemm {

struct Call {
  void *a, *b, *c, *d, *a_scale, *b_scale, *bias;
  int64_t m, n, k, batch;
  int64_t strides[4][3];  // Of A, B, C and D: along M or N, along K or N, and between matrices.
  int64_t splits, decomposition, deterministic, raster, swizzle;
  double alpha, beta;
};

using Tile = cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::Int<TILE_K>>;
using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;
using Sum = SUM_TYPE;
using Compute = COMPUTE_TYPE;

#if BIAS == 0
using Fusion = cutlass::epilogue::fusion::LinearCombination<D_TYPE, Compute, C_TYPE, Compute>;
#elif BIAS == 1
using Fusion = cutlass::epilogue::fusion::LinCombPerRowBias<D_TYPE, Compute, BIAS_TYPE, C_TYPE, Compute>;
#else
using Fusion = cutlass::epilogue::fusion::LinCombPerColBias<D_TYPE, Compute, BIAS_TYPE, C_TYPE, Compute>;
#endif

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    ARCH, cutlass::arch::OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, Sum, Compute,
    C_TYPE, C_LAYOUT, C_ALIGNMENT, D_TYPE, D_LAYOUT, D_ALIGNMENT, cutlass::epilogue::EPILOGUE, Fusion>::CollectiveOp;

#ifdef SCALE_K
using Scales = cutlass::detail::Sm1xxBlockwiseScaleConfig<SCALE_M, SCALE_N, SCALE_K, cute::UMMA::Major::A_SCALE_MAJOR,
                                                          cute::UMMA::Major::B_SCALE_MAJOR>;
using LayoutA = cute::tuple<A_LAYOUT, decltype(Scales::deduce_layoutSFA())>;
using LayoutB = cute::tuple<B_LAYOUT, decltype(Scales::deduce_layoutSFB())>;
#else
using LayoutA = A_LAYOUT;
using LayoutB = B_LAYOUT;
#endif

using Stages =
    std::conditional_t<STAGES == 0, cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
                       cutlass::gemm::collective::StageCount<STAGES>>;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<ARCH, OPERATION, A_TYPE, LayoutA, A_ALIGNMENT, B_TYPE,
                                                              LayoutB, B_ALIGNMENT, Sum, Tile, Cluster, Stages,
                                                              cutlass::gemm::SCHEDULE>::CollectiveOp;
using Kernel =
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue,
                                         std::conditional_t<STREAM_K, cutlass::gemm::StreamKScheduler, void>>;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

// A stride of 1 is part of the type, and has nothing to set.
template <class Stride>
void set_stride(Stride& stride, const int64_t (&given)[3]) {
  if constexpr (!cute::is_static_v<cute::tuple_element_t<0, Stride>>) cute::get<0>(stride) = given[0];
  if constexpr (!cute::is_static_v<cute::tuple_element_t<1, Stride>>) cute::get<1>(stride) = given[1];
  cute::get<2>(stride) = given[2];
}

template <class To, class From>
void set(To& field, From value) {
  field = static_cast<To>(value);
}

Gemm::Arguments make_arguments(const Call& call) {
  Gemm::Arguments arguments{};
  arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
  const auto shape = arguments.problem_shape = {int(call.m), int(call.n), int(call.k), int(call.batch)};
  auto& mainloop = arguments.mainloop;
  set(mainloop.ptr_A, call.a);
  set(mainloop.ptr_B, call.b);
  set_stride(mainloop.dA, call.strides[0]);
  set_stride(mainloop.dB, call.strides[1]);
#if defined(SCALE_K) || defined(BLOCK_SCALED)
#ifdef BLOCK_SCALED
  using Scales = Mainloop::Sm1xxBlkScaledConfig;
#endif
  set(mainloop.ptr_SFA, call.a_scale);
  set(mainloop.ptr_SFB, call.b_scale);
  mainloop.layout_SFA = Scales::tile_atom_to_shape_SFA(shape);
  mainloop.layout_SFB = Scales::tile_atom_to_shape_SFB(shape);
#endif

  auto& epilogue = arguments.epilogue;
  set(epilogue.ptr_C, call.c);
  set(epilogue.ptr_D, call.d);
  set_stride(epilogue.dC, call.strides[2]);
  set_stride(epilogue.dD, call.strides[3]);
  set(epilogue.thread.alpha, call.alpha);
  set(epilogue.thread.beta, call.beta);
#if BIAS != 0
  set(epilogue.thread.bias_ptr, call.bias);
#endif

  set(arguments.scheduler.raster_order, call.raster);
  set(arguments.scheduler.max_swizzle_size, call.swizzle);
#if STREAM_K
  set(arguments.scheduler.splits, call.splits);
  set(arguments.scheduler.decomposition_mode, call.decomposition);
  set(arguments.scheduler.reduction_mode, call.deterministic == 0);
#endif
  arguments.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count(0);
  return arguments;
}

}  // namespace gemm

extern "C" int run_gemm(const void* call, const char** message) {
  using namespace gemm;
  constexpr int kRefused = 1, kFailed = 2;
  const Gemm::Arguments arguments = make_arguments(*static_cast<const Call*>(call));
  *message = "the kernel needs more shared memory than there is";
  if (Kernel::SharedStorageSize > MOST_SHARED_BYTES) return kRefused;
  *message = "can_implement says no";
  if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess) return kRefused;

  void* workspace = nullptr;
  const size_t bytes = Gemm::get_workspace_size(arguments);
  *message = "there is no room for the workspace";
  if (bytes > 0 && cudaMalloc(&workspace, bytes) != cudaSuccess) return kRefused;
  if (bytes > 0) cudaMemset(workspace, 0xff, bytes);
  Gemm gemm;
  const cutlass::Status prepared = gemm.initialize(arguments, workspace);
  const cutlass::Status status = prepared == cutlass::Status::kSuccess ? gemm.run() : prepared;
  if (bytes > 0) cudaFree(workspace);
  cudaGetLastError();
  *message = prepared == status && status != cutlass::Status::kSuccess ? "initialize says no"
                                                                       : "can_implement says yes, and the launch fails";
  return status == cutlass::Status::kSuccess ? 0 : prepared == status ? kRefused : kFailed;
}
