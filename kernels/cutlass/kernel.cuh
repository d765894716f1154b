// The kernel's type, from CUTLASS's collective builders. target.py gives the macros.
#pragma once

#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace gemm_config {

using Tile = cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::Int<TILE_K>>;
using Cluster = cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;
using Sum = SUM_TYPE;
using Compute = COMPUTE_TYPE;

// A grouped GEMM has a layout for each group.
template <class Layout>
using Each = std::conditional_t<GROUPED, Layout*, Layout>;
using ProblemShape = std::conditional_t<GROUPED, cutlass::gemm::GroupProblemShape<cute::Shape<int, int, int>>,
                                        cute::Shape<int, int, int, int>>;

#if BIAS == 0
using Fusion = cutlass::epilogue::fusion::LinearCombination<D_TYPE, Compute, C_TYPE, Compute>;
#elif BIAS == 1
using Fusion = cutlass::epilogue::fusion::LinCombPerRowBias<D_TYPE, Compute, BIAS_TYPE, C_TYPE, Compute>;
#else
using Fusion = cutlass::epilogue::fusion::LinCombPerColBias<D_TYPE, Compute, BIAS_TYPE, C_TYPE, Compute>;
#endif

using Epilogue =
    cutlass::epilogue::collective::CollectiveBuilder<ARCH, cutlass::arch::OpClassTensorOp, Tile, Cluster,
                                                     cutlass::epilogue::collective::EpilogueTileAuto, Sum, Compute,
                                                     C_TYPE, Each<C_LAYOUT>, C_ALIGNMENT, D_TYPE, Each<D_LAYOUT>,
                                                     D_ALIGNMENT, cutlass::epilogue::EPILOGUE, Fusion>::CollectiveOp;

#if defined(BLOCKWISE)
using Scales = cutlass::detail::Sm1xxBlockwiseScaleConfig<SCALE_M, SCALE_N, SCALE_K, cute::UMMA::Major::A_SCALE_MAJOR,
                                                          cute::UMMA::Major::B_SCALE_MAJOR>;
using LayoutA = cute::tuple<Each<A_LAYOUT>, Each<decltype(Scales::deduce_layoutSFA())>>;
using LayoutB = cute::tuple<Each<B_LAYOUT>, Each<decltype(Scales::deduce_layoutSFB())>>;
#elif defined(MIXED_SCALE_K)
using Scales = cutlass::detail::Sm100MixedInputBlockwiseScaleConfig<1, MIXED_SCALE_K>;
using LayoutA = cute::tuple<A_LAYOUT, decltype(Scales::deduce_layout_scale())>;
using LayoutB = B_LAYOUT;
#else
using LayoutA = Each<A_LAYOUT>;
using LayoutB = Each<B_LAYOUT>;
#endif

// In a mixed-input GEMM, A is a tuple of its codes, its scales and its zeros.
#if !defined(MIXED)
using ElementA = A_TYPE;
#elif MIXED == 0
using ElementA = cute::tuple<A_TYPE>;
#elif MIXED == 1
using ElementA = cute::tuple<A_TYPE, B_TYPE>;
#else
using ElementA = cute::tuple<A_TYPE, B_TYPE, B_TYPE>;
#endif

using Stages =
    std::conditional_t<STAGES == 0, cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
                       cutlass::gemm::collective::StageCount<STAGES>>;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<ARCH, OPERATION, ElementA, LayoutA, A_ALIGNMENT, B_TYPE,
                                                              LayoutB, B_ALIGNMENT, Sum, Tile, Cluster, Stages,
                                                              cutlass::gemm::SCHEDULE>::CollectiveOp;
// With a name of its own, as in CUTLASS's library.
struct Kernel
    : cutlass::gemm::kernel::GemmUniversal<ProblemShape, Mainloop, Epilogue,
                                           std::conditional_t<STREAM_K, cutlass::gemm::StreamKScheduler, void>> {};
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

#ifdef BLOCK_SCALED
using Scales = Mainloop::Sm1xxBlkScaledConfig;
#endif

}  // namespace gemm_config
