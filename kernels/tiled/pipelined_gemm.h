// The host's side of device/pipeline.h, which the wgmma and tcgen05 kernels share.
#pragma once

#include "kernels/tiled/gemm_problem.h"

namespace tilefuzz::kernels {

// After the kernel's operand types, atom_m, atom_n, m_tiles and ctas.
void declare_pipeline(Declare& t);
// After its scales, and scale_bytes: what a stage holds of them.
void declare_pipelined_gemm(Declare& t, std::span<const Embedded> files);
void build_pipelined_gemm(Build& b, std::span<const Embedded> files);
void run_pipelined_gemm(Run& r, int64_t threads);

}  // namespace tilefuzz::kernels
