#include "kernels/tiled/pipelined_gemm.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tilefuzz::kernels {
namespace {

// CUtensorMap, and cuTensorMapEncodeTiled with its enumerations as integers.
struct alignas(64) TensorMap {
  std::array<uint64_t, 16> opaque;
};
using Encode = int(TensorMap* map, int type, uint32_t rank, void* address, const uint64_t* extents,
                   const uint64_t* strides, const uint32_t* box, const uint32_t* steps, int interleave, int swizzle,
                   int promotion, int fill);

// Elements narrower than a byte are handled as the bytes that hold them.
TensorMap make_tensor_map(const Run& r, const std::string& name) {
  const Tensor t = r.tensor(name);
  const int64_t element_bits = std::max<int64_t>(t.bits, 8);
  const bool is_k_major = r.holds(name + "_major == k_major");
  const bool runs_along_rows = is_k_major == (name == "a");
  const int64_t inner = runs_along_rows ? t.cols : t.rows;
  const int64_t outer = runs_along_rows ? t.rows : t.cols;
  const auto line_bytes = static_cast<uint64_t>(r.integer("ld" + name) * t.bits / 8);
  const int64_t swizzle = r.integer("swizzle_bytes");

  const std::array extents{static_cast<uint64_t>(inner * t.bits / element_bits), static_cast<uint64_t>(outer),
                           static_cast<uint64_t>(t.matrices)};
  const std::array strides{line_bytes,
                           t.matrices > 1 ? static_cast<uint64_t>(t.matrix_stride * t.bits / 8) : line_bytes * outer};
  const std::array box{static_cast<uint32_t>(8 * swizzle / element_bits),
                       static_cast<uint32_t>(r.integer(is_k_major ? name + "_lines" : "tile_k")), 1U};
  constexpr std::array kSteps{1U, 1U, 1U};
  constexpr int kAtomsOf32 = 4;
  const int mode = !is_k_major && t.bits == 32 ? kAtomsOf32 : std::countr_zero(static_cast<uint64_t>(swizzle / 16));
  TensorMap map{};
  const int error = r.symbol<Encode>("cuTensorMapEncodeTiled")(
      &map, std::countr_zero(static_cast<uint64_t>(element_bits / 8)), 3, t.data, extents.data(), strides.data(),
      box.data(), kSteps.data(), 0, mode, 0, 0);
  if (error != 0) r.fail("cuTensorMapEncodeTiled gave error " + std::to_string(error) + " for " + name);
  return map;
}

}  // namespace

void declare_pipeline(Declare& t) {
  t.choice("loads", {"cp_async", "tma"});
  t.choice("swizzle", {0, 32, 64, 128, 128});
  t.choice("a_major", {"k_major", "k_major", "mn_major"});
  t.choice("b_major", {"k_major", "k_major", "mn_major"});
  t.choice("k_repeat", {1, 2, 3, 4, 4, 8});
  t.choice("stages", {1, 2, 3, 4});
  t.choice("split_k", {1, 1, 1, 1, 2, 3, 7});
  t.define("tile_m", "atom_m * m_tiles");
  t.define("tile_n", "atom_n");
  t.define("atom_k", "256 / bits(a_type)");
  t.define("tile_k", "atom_k * k_repeat");
  t.define("swizzle_bytes", "max(swizzle, 16)");
  t.define("a_lines", "atom_m / ctas");
  t.define("b_lines", "atom_n / ctas");
  for (const std::string x : {"a", "b"}) {
    t.rule("(" + x + "_major == k_major ? 32 * k_repeat : " + x + "_lines * bits(a_type) / 8) % swizzle_bytes == 0",
           "a tile holds whole swizzles along its major axis");
    t.define(x + "_stage_bytes", "ceil_div(" + x + "_lines * 32 * k_repeat, 1024) * 1024");
  }
}

void declare_pipelined_gemm(Declare& t, std::span<const Embedded> files) {
  t.define("shared_bytes",
           "stages * (m_tiles * a_stage_bytes + b_stage_bytes + (scale_bytes / 1024 + 1) * 1024) + 1024");
  t.rule("shared_bytes <= gpu.shared_bytes", "the stages must fit in shared memory");
  declare_gemm(t, files);
  t.alignment(64);  // For the tensor maps.

  t.rule("loads == cp_async or (a_layout == row) == (a_major == k_major)", "TMA does not transpose");
  t.rule("loads == cp_async or (b_layout == col) == (b_major == k_major)", "TMA does not transpose");
  t.rule("loads == cp_async or groups == 0 or a_major == k_major", "a box starts at a multiple of 16 bytes");
  t.rule("loads == cp_async or k > 0", "a tensor map has no empty axis");
  for (const std::string x : {"a", "b"}) {
    t.rule("loads == cp_async or ld" + x + " * bits(a_type) % 128 == 0", "TMA's lines start at multiples of 16 bytes");
    t.rule("loads == cp_async or " + x + "_offset * bits(a_type) % 128 == 0",
           "TMA's tensors start at multiples of 16 bytes");
  }
}

void build_pipelined_gemm(Build& b, std::span<const Embedded> files) {
  build_gemm(b, files);
  b.flag(kNoContraction);
  define_macros(b, {{"ATOM_M", "atom_m"},
                    {"ATOM_N", "atom_n"},
                    {"M_TILES", "m_tiles"},
                    {"CTAS", "ctas"},
                    {"K_REPEAT", "k_repeat"},
                    {"STAGES", "stages"},
                    {"USES_TMA", "loads == tma"},
                    {"SWIZZLE_BYTES", "swizzle_bytes"},
                    {"A_K_MAJOR", "a_major == k_major"},
                    {"B_K_MAJOR", "b_major == k_major"},
                    {"SHARED_BYTES", "shared_bytes"}});
}

void run_pipelined_gemm(Run& r, int64_t threads) {
  tiled::Arguments p = gemm_arguments(r);
  if (r.holds("loads == tma"))
    p.tensor_maps = r.upload("the tensor maps", std::vector{make_tensor_map(r, "a"), make_tensor_map(r, "b")});
  launch_gemm(r, p, {.threads = threads, .shared_bytes = r.integer("shared_bytes"), .workgroups = r.integer("ctas")});
}

}  // namespace tilefuzz::kernels
