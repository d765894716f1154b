// The host's side of the tiled GEMM in device/, which every family of matrix instructions shares.
// A family defines atom_m, atom_n, atom_k, lanes and shared_limit, and then calls these.
#pragma once

#include <span>
#include <string_view>
#include <tilefuzz/target.hpp>

namespace tilefuzz::kernels {

// A file that is compiled into the binary.
struct Embedded {
  std::string_view name;
  std::string_view text;
};

// `files` are the family's own: its device source, and a .patch for each seeded fault.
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

void run_tiled_gemm(Run& r, BLayout b_layout);

}  // namespace tilefuzz::kernels
