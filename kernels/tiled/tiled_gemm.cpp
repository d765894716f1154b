#include "kernels/tiled/tiled_gemm.h"

namespace tilefuzz::kernels {
namespace {

constexpr const char* kWholeInstructions = "block_k(a_scale) % scale_k == 0 and block_k(b_scale) % scale_k == 0";
constexpr const char* kWholeInstructionsReason = "a scale block holds whole instructions along K";

void declare_tile(Declare& t) {
  t.define("tile_m", "atom_m * m_repeat * waves_m");
  t.define("tile_n", "atom_n * n_repeat * waves_n");
  t.define("tile_k", "atom_k * k_repeat");
  t.define("a_stage_bytes", "tile_m * (tile_k * bits(a_type) / 8 + row_padding)");
  t.define("b_stage_bytes", "b_preshuffled ? 16 : tile_n * (tile_k * bits(b_type) / 8 + row_padding)");
  t.define("scale_k", "block_scaled ? 32 : atom_k");
  t.define("stage_bytes", "a_stage_bytes + b_stage_bytes + 4 * tile_k / scale_k * (tile_m + tile_n) + row_padding");
  t.rule("tile_k * max(bits(a_type), 8) % 128 == 0", "a tile's rows are staged 16 bytes at a time");
  t.rule("waves_m * waves_n <= 8", "a workgroup has at most 8 waves");
  t.rule("m_repeat * n_repeat * atom_m * atom_n / lanes <= 96",
         "a lane's sums, raw and scaled, must fit its registers");
  t.rule("stages * stage_bytes <= shared_limit", "the stages must fit in shared memory");
}

// Lays B out as load_b reads it: each lane's fragment of each atom in turn, with zeros to fill whole tiles.
tiled::Matrix preshuffle(Run& r, const Tensor& b, BLayout layout) {
  const AtomShape atom{.n = r.integer("atom_n"), .k = r.integer("atom_k"), .element_bytes = b.bits / 8};
  const int64_t repeats = r.integer("n_repeat");
  const int64_t lanes = r.integer("lanes");
  const int64_t atoms_n = r.integer("ceil_div(n, tile_n) * tile_n / atom_n");
  const int64_t steps = r.integer("ceil_div(k, tile_k) * k_repeat");
  const bool permuted = r.holds("epilogue == permuted_n");

  std::vector<BElement> elements;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    for (int64_t slot = 0; slot < atom.n * atom.k / lanes; ++slot) elements.push_back(layout(atom, lane, slot));
  }
  const int64_t matrix_stride = atoms_n * steps * atom.n * atom.k;
  std::vector<char> bytes(b.matrices * matrix_stride * atom.element_bytes);
  char* to = bytes.data();
  for (int64_t i = 0; i < b.matrices * atoms_n * steps; ++i) {
    const int64_t atom_col = i / steps % atoms_n;
    const int64_t first_col = permuted ? atom_col / repeats * repeats * atom.n + atom_col % repeats : atom_col * atom.n;
    const int64_t first_k = i % steps * atom.k;
    const char* matrix = static_cast<const char*>(b.host) + i / steps / atoms_n * b.matrix_stride * atom.element_bytes;
    for (const BElement& element : elements) {
      const int64_t k = first_k + element.k;
      const int64_t col = first_col + element.col * (permuted ? repeats : 1);
      if (k < b.rows && col < b.cols)
        std::memcpy(to, matrix + (k * b.row_stride + col * b.col_stride) * atom.element_bytes, atom.element_bytes);
      to += atom.element_bytes;
    }
  }
  return {r.upload("the preshuffled B", bytes), matrix_stride, 0, 0};
}

}  // namespace

void declare_tiling(Declare& t) {
  t.choice("waves_m", {1, 1, 2, 2, 3, 4});
  t.choice("waves_n", {1, 1, 2, 2, 3, 4});
  t.choice("m_repeat", {1, 2, 2, 3, 4, 5});
  t.choice("n_repeat", {1, 2, 2, 3, 4, 5});
  t.choice("k_repeat", {1, 2, 3, 4, 8});
  t.choice("stages", {1, 2, 3});
  t.choice("split_k", {1, 1, 1, 1, 2, 3, 4, 7});
  t.choice("epilogue", {"direct", "permuted_n"});
  t.choice("b_preshuffled", {0, 0, 1});
}

void declare_tiled_gemm(Declare& t, std::span<const Embedded> files) {
  declare_tile(t);
  t.choice("a_scale_type", {"f32", "f32", "f16", "e8m0", "e4m3"});
  t.choice("b_scale_type", {"f32", "f32", "f16", "e8m0", "e4m3"});
  for (const char* key : {"a_scale", "b_scale"}) {
    t.choice(key, {"none", "tensor", "row", "1x16", "1x32", "1x64", "1x128", "1x256", "16x16", "32x32", "64x64",
                   "16x128", "128x32", "128x128"});
  }
  declare_gemm(t, files);
  t.alignment(16);
  t.checked_rule(kWholeInstructions, kWholeInstructionsReason);
}

void build_tiled_gemm(Build& b, std::span<const Embedded> files) {
  build_gemm(b, files);
  define_macros(b, {{"ROW_PADDING", "row_padding"},
                    {"SCALE_K", "scale_k"},
                    {"BLOCK_SCALED", "block_scaled"},
                    {"ATOM_K", "atom_k"},
                    {"WAVES_M", "waves_m"},
                    {"WAVES_N", "waves_n"},
                    {"M_REPEAT", "m_repeat"},
                    {"N_REPEAT", "n_repeat"},
                    {"K_REPEAT", "k_repeat"},
                    {"STAGES", "stages"},
                    {"PERMUTED_N", "epilogue == permuted_n"},
                    {"PRESHUFFLED_B", "b_preshuffled"}});
}

void run_tiled_gemm(Run& r, BLayout b_layout) {
  if (!r.holds(kWholeInstructions)) r.refuse(kWholeInstructionsReason);

  tiled::Arguments p = gemm_arguments(r);
  if (r.holds("b_preshuffled")) p.b = preshuffle(r, r.tensor("b"), b_layout);
  launch_gemm(r, p, {.threads = r.integer("lanes * waves_m * waves_n")});
}

}  // namespace tilefuzz::kernels
