// What all our GEMM kernels share on the host: the problem that they take, its arguments, and their launch.
// A kernel declares its operand types and scales, and defines tile_m, tile_n, split_k and instruction_window.
#pragma once

#include "kernels/embedded.h"
#include "kernels/tiled/device/arguments.h"

namespace tilefuzz::kernels {

// NVRTC's flag against fusing a product with a sum. With it, the emulator and a GPU round alike.
inline constexpr const char* kNoContraction = "--fmad=false";

// The headers in device/, for a kernel that uses only some of them.
void add_tiled_headers(Build& b);

// `files` are the kernel's own: its device source, and a .patch for each seeded fault.
void declare_gemm(Declare& t, std::span<const Embedded> files);
void build_gemm(Build& b, std::span<const Embedded> files);

tiled::Arguments gemm_arguments(const Run& r);

// What one tile takes.
struct TileLaunch {
  int64_t threads;
  int64_t shared_bytes = 0;
  int64_t workgroups = 1;
};
void launch_gemm(Run& r, tiled::Arguments p, const TileLaunch& tile);

}  // namespace tilefuzz::kernels
