// One GEMM, block-scaled GEMM or flatmm from Composable Kernel's ck_tile, called as its users call it. target.py gives
// the macros.
#include <hip/hip_runtime.h>

#include <cassert>
#include <ck_tile/core.hpp>
#include <ck_tile/host/kernel_launch.hpp>
#include <ck_tile/ops/epilogue.hpp>
#include <ck_tile/ops/flatmm.hpp>
#include <ck_tile/ops/gemm.hpp>
#ifdef SCALE_K
#include <ck_tile/ops/gemm_quant.hpp>
#endif

namespace gemm {

using namespace ck_tile;
using Row = tensor_layout::gemm::RowMajor;
using Col = tensor_layout::gemm::ColumnMajor;

struct Call {
  void *a, *b, *d;
  const float *a_scale, *b_scale;
  index_t m, n, k, lda, ldb, ldd, splits;
};

using Shape =
    TileGemmShape<sequence<TILE_M, TILE_N, TILE_K>, sequence<WAVES_M, WAVES_N, 1>, sequence<ATOM_M, ATOM_M, ATOM_K>>;
#ifdef SCALE_K
using Partitioner = GemmTile1DPartitioner<Shape>;
using ScaleBlock = QuantGroupShape<sequence<1, SCALE_N, SCALE_K>>;
constexpr QuantType kScaled = SCALES_A ? QuantType::AQuantGrouped : QuantType::BQuantGrouped;
using Traits = TileGemmQuantTraits<PADS, PADS, PADS, false, false, A_LAYOUT, B_LAYOUT, Row, kScaled, Row, Col>;
using Base = BASE_PIPELINE<GemmPipelineProblemBase<A_TYPE, B_TYPE, float, Shape, Traits, A_TYPE>>;
#else
using Partitioner = GemmSpatiallyLocalTilePartitioner<Shape, 8, 4>;
using Traits =
    TileGemmUniversalTraits<PADS, PADS, PADS, DOUBLE_BUFFER, A_LAYOUT, B_LAYOUT, Row, false, false, false, 1, FLATMM>;
using Base = BASE_PIPELINE<
    GemmPipelineProblem<A_TYPE, B_TYPE, float, Shape, TileGemmTraits<PADS, PADS, PADS, A_LAYOUT, B_LAYOUT, Row>>>;
#endif
constexpr auto kStore = ADDS ? memory_operation_enum::atomic_add : memory_operation_enum::set;

#if SHUFFLES
using Epilogue = CShuffleEpilogue<
    CShuffleEpilogueProblem<A_TYPE, B_TYPE, tuple<>, float, D_TYPE, tuple<>, Row, element_wise::PassThrough, TILE_M,
                            TILE_N, WAVES_M, WAVES_N, ATOM_M, ATOM_M, ATOM_K, false, kStore, 1, false, 1, PERMUTES_N>>;
#else
using Epilogue = DefaultGemm2DEpilogue<
    DefaultGemm2DEpilogueProblem<A_TYPE, B_TYPE, tuple<>, float, D_TYPE, tuple<>, Row, element_wise::PassThrough,
                                 TILE_M, TILE_N, PADS, PADS, ATOM_M, ATOM_M, ATOM_K, false, true, kStore>>;
#endif

// There is a kernel for each way in which the loop over K can end.
template <bool kHasHotLoop, TailNumber kTail>
bool launch(const Call& c) {
#if FLATMM
  using Problem =
      FlatmmPipelineProblem<A_TYPE, B_TYPE, float, Shape, Traits, GemmPipelineScheduler::Default, kHasHotLoop, kTail>;
  using Kernel = FlatmmKernel<Partitioner, PIPELINE<Problem>, Epilogue>;
  const auto arguments =
      Kernel::MakeKernelArgs(ScaleFlatmmHostArgs<FlatmmScalePointer<A_SCALE>, FlatmmScalePointer<B_SCALE>>(
          c.a, c.b, {}, c.d, c.splits, c.m, c.n, c.k, c.lda, c.ldb, {}, c.ldd, {c.a_scale, c.m}, {c.b_scale, c.n}));
  const dim3 grid = Kernel::GridSize(arguments);
#elif defined(SCALE_K)
#if SCALES_A
  using Problem = GemmAQuantPipelineProblem<A_TYPE, float, B_TYPE, float, Shape, Traits, ScaleBlock, false, B_TYPE,
                                            GemmPipelineScheduler::SCHEDULER, kHasHotLoop, kTail>;
#else
  using Problem = GemmBQuantPipelineProblem<A_TYPE, B_TYPE, float, float, Shape, Traits, ScaleBlock, A_TYPE,
                                            GemmPipelineScheduler::SCHEDULER, kHasHotLoop, kTail>;
#endif
  using Kernel = QuantGemmKernel<Partitioner, PIPELINE<Problem>, Epilogue, kScaled>;
  const index_t a_blocks = SCALES_A ? c.k / SCALE_K : 0;
  const index_t b_blocks = SCALES_A ? 0 : c.k / SCALE_K;
  const auto arguments =
      Kernel::MakeKernelArgs(QuantGemmHostArgs(c.a, c.b, c.d, c.a_scale, c.b_scale, c.splits, c.m, c.n, c.k, a_blocks,
                                               b_blocks, c.lda, c.ldb, c.ldd, a_blocks, b_blocks));
  const dim3 grid = Kernel::GridSize(c.m, c.n, c.splits);
#else
  using Problem = UniversalGemmPipelineProblem<A_TYPE, B_TYPE, float, Shape, Traits, GemmPipelineScheduler::SCHEDULER,
                                               kHasHotLoop, kTail>;
  using Kernel = GemmKernel<Partitioner, PIPELINE<Problem>, Epilogue>;
  const auto arguments =
      Kernel::MakeKernelArgs(GemmHostArgs(c.a, c.b, c.d, c.splits, c.m, c.n, c.k, c.lda, c.ldb, c.ldd));
  const dim3 grid = Kernel::GridSize(c.m, c.n, c.splits);
#endif
  if (!Kernel::IsSupportedArgument(arguments)) return false;
  launch_kernel(stream_config{}, make_kernel<1>(Kernel{}, grid, Kernel::BlockSize(), 0, arguments));
  return true;
}

}  // namespace gemm

extern "C" int run_gemm(const void* call, const char** message) {
  using namespace gemm;
  constexpr int kRefused = 1;
  const Call& c = *static_cast<const Call*>(call);
  const index_t loops = Partitioner::GetLoopNum(integer_divide_ceil(c.k, c.splits * TILE_K) * TILE_K);
  bool is_supported = false;
  *message = "IsSupportedArgument says no";
  try {
    Base::TailHandler(
        [&](auto hot, auto tail) { is_supported = launch<decltype(hot)::value, decltype(tail)::value>(c); },
        Base::BlockHasHotloop(loops), Base::GetBlockLoopTailNum(loops));
  } catch (const std::exception&) {
    *message = "the pipeline has no kernel for this number of K tiles";
  }
  return is_supported ? 0 : kRefused;
}
