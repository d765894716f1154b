// The host's side of the tiled GEMM in device/, which every family of matrix instructions shares.
// A family defines atom_m, atom_n, atom_k, lanes, row_padding, shared_limit and block_scaled, and then calls these.
#pragma once

#include "kernels/tiled/gemm_problem.h"

namespace tilefuzz::kernels {

// The choices of waves, repeats, stages and epilogue. A family with others must define the same names.
void declare_tiling(Declare& t);

void declare_tiled_gemm(Declare& t, std::span<const Embedded> files);
void build_tiled_gemm(Build& b, std::span<const Embedded> files);

// Which element of an atom's B a lane holds in one slot of its fragment.
struct AtomShape {
  int64_t n;
  int64_t k;
  int64_t element_bytes;
};
struct BElement {
  int64_t k;
  int64_t col;
};
using BLayout = BElement (*)(const AtomShape& atom, int64_t lane, int64_t slot);

// A family with no layout for B cannot have it preshuffled.
void run_tiled_gemm(Run& r, BLayout b_layout = nullptr);

}  // namespace tilefuzz::kernels
