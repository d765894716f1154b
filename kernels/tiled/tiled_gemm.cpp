#include "kernels/tiled/tiled_gemm.h"

#include <bit>
#include <numeric>

#include "kernels/tiled/device/arguments.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kHeaders{
#include "tiled_files.inc"
};

constexpr const char* kWholeInstructions = "block_k(a_scale) % scale_k == 0 and block_k(b_scale) % scale_k == 0";
constexpr const char* kWholeInstructionsReason = "a scale block holds whole instructions along K";

int64_t ceil_div(int64_t x, int64_t y) { return (x + y - 1) / y; }

void declare_tile(Declare& t) {
  t.define("tile_m", "atom_m * m_repeat * waves_m");
  t.define("tile_n", "atom_n * n_repeat * waves_n");
  t.define("tile_k", "atom_k * k_repeat");
  t.define("a_stage_bytes", "tile_m * (tile_k * bits(a_type) / 8 + 16)");
  t.define("b_stage_bytes", "b_preshuffled ? 16 : tile_n * (tile_k * bits(b_type) / 8 + 16)");
  t.define("scale_k", "block_scaled ? 32 : atom_k");
  t.define("stage_bytes", "a_stage_bytes + b_stage_bytes + 4 * tile_k / scale_k * (tile_m + tile_n) + 16");
  t.rule("waves_m * waves_n <= 8", "a workgroup has at most 8 waves");
  t.rule("m_repeat * n_repeat * atom_m * atom_n / lanes <= 96",
         "a lane's sums, raw and scaled, must fit its registers");
  t.rule("stages * stage_bytes <= shared_limit", "the stages must fit in shared memory");
}

void declare_problem(Declare& t) {
  t.choice("d_type", {"f32", "f16", "bf16", "i32"});
  t.choice("a_scale_type", {"f32", "f32", "f16", "e8m0", "e4m3"});
  t.choice("b_scale_type", {"f32", "f32", "f16", "e8m0", "e4m3"});
  for (const char* key : {"a_scale", "b_scale"}) {
    t.choice(key, {"none", "tensor", "row", "1x16", "1x32", "1x64", "1x128", "1x256", "16x16", "32x32", "64x64",
                   "16x128", "128x32", "128x128"});
  }
  t.choice("d_scale", {"none", "none", "tensor"});
  t.choice("alpha", {1, 1, 1, 1, 1, -1, 2, 3, 0.5});
  t.choice("beta", {0, 0, 0, 0, 1, 1, -1, 2, 0.5});
  t.choice("c", {"none", "none", "separate", "in_place"});
  t.choice("bias", {"none", "none", "row", "col"});
  t.choice("a_layout", {"row", "row", "col"});
  t.choice("b_layout", {"col", "col", "row"});
  t.choice("c_layout", {"row", "col"});
  t.choice("d_layout", {"row", "col"});
  t.range("batch", 1, 65535);
  t.range("groups", 0, 256);
  t.range("k", 0, 131072);  // Beyond this, full-range i8 overflows its i32 sum.
  for (const std::string operand : {"a", "b", "c", "d"}) {
    t.range(operand + "_pad", 0, 4096);
    t.range(operand + "_offset", 0, 256);
  }
  t.build_keys({"a_type", "b_type", "d_type", "a_scale_type", "b_scale_type"});
  t.alignment(16);

  t.rule("d_type != i32 or a_type == i8", "only integers sum to i32");
  t.rule("d_type != i32 or (a_scale == none and b_scale == none and d_scale == none)", "an i32 output is not scaled");
  t.rule("d_type != i32 or (alpha % 1 == 0 and beta % 1 == 0)", "an i32 output takes a whole alpha and beta");
  t.checked_rule(kWholeInstructions, kWholeInstructionsReason);
}

// Elements narrower than a byte run along rows, and are staged as bytes.
tiled::Matrix to_matrix(const Tensor& t) {
  if (t.bits < 8) return {t.data, t.matrix_stride * t.bits / 8, t.row_stride * t.bits / 8, 1};
  return {t.data, t.matrix_stride, t.row_stride, t.col_stride};
}

Tensor transposed(Tensor t) {
  std::swap(t.rows, t.cols);
  std::swap(t.row_stride, t.col_stride);
  return t;
}

tiled::Scales to_scales(const Tensor& t) {
  const auto shift = [](int64_t block) {
    return block == 0 ? tiled::kWhole : std::countr_zero(static_cast<uint64_t>(block));
  };
  return {t.data, t.matrix_stride, static_cast<int>(t.row_stride), shift(t.block_rows), shift(t.block_k), 0};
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

void add_tiled_headers(Build& b) { add_sources(b, kHeaders); }

void declare_tiled_gemm(Declare& t, std::span<const Embedded> files) {
  declare_tile(t);
  declare_problem(t);

  t.numerics("window", "d_type == i32 ? 31 : instruction_window");
  t.numerics("range", "d_type == i32 ? i32 : f32");
  t.numerics("folds_scales", 0);
  t.numerics("rounds_to_nearest", 1);
  t.numerics("overflow", "'infinity'");
  t.numerics("reads_unused_c", 0);

  declare_faults(t, files);
}

void build_tiled_gemm(Build& b, std::span<const Embedded> files) {
  add_sources(b, files);
  add_tiled_headers(b);
  define_macros(b, {{"A_BITS", "bits(a_type)"},
                    {"B_BITS", "bits(b_type)"},
                    {"SCALE_K", "scale_k"},
                    {"BLOCK_SCALED", "block_scaled"},
                    {"ATOM_K", "atom_k"},
                    {"WAVES_M", "waves_m"},
                    {"WAVES_N", "waves_n"},
                    {"M_REPEAT", "m_repeat"},
                    {"N_REPEAT", "n_repeat"},
                    {"K_REPEAT", "k_repeat"},
                    {"STAGES", "stages"},
                    {"SPLIT_K", "split_k > 1"},
                    {"PERMUTED_N", "epilogue == permuted_n"},
                    {"PRESHUFFLED_B", "b_preshuffled"},
                    {"ELEMENT_TYPE", "bits(a_type) <= 8 ? 'char' : bits(a_type) == 16 ? 'short' : 'int'"},
                    {"SUM_TYPE", "a_type == i8 ? i32 : f32"},
                    {"TOTAL_TYPE", "d_type == i32 ? i32 : f32"},
                    {"D_TYPE", "d_type"},
                    {"A_SCALE_TYPE", "a_scale_type"},
                    {"B_SCALE_TYPE", "b_scale_type"}});
}

void run_tiled_gemm(Run& r, BLayout b_layout) {
  if (!r.holds(kWholeInstructions)) r.refuse(kWholeInstructionsReason);

  const Tensor b = r.tensor("b");
  const Tensor groups = r.tensor("groups");
  const auto count = [&](const char* key) { return static_cast<int>(r.integer(key)); };
  tiled::Arguments p{.a = to_matrix(r.tensor("a")),
                     .b = r.holds("b_preshuffled") ? preshuffle(r, b, b_layout) : to_matrix(transposed(b)),
                     .c = to_matrix(r.tensor("c")),
                     .d = to_matrix(r.tensor("d")),
                     .bias = to_matrix(r.tensor("bias")),
                     .a_scale = to_scales(r.tensor("a_scale")),
                     .b_scale = to_scales(r.tensor("b_scale")),
                     .d_scale = r.data("d_scale"),
                     .m = count("m"),
                     .n = count("n"),
                     .k = count("k"),
                     .batch = count("batch"),
                     .groups = count("groups"),
                     .splits = count("split_k"),
                     .alpha = static_cast<float>(r.real("alpha")),
                     .beta = static_cast<float>(r.real("beta"))};

  const int64_t tile_m = r.integer("tile_m");
  int64_t tiles_m = ceil_div(p.m, tile_m);
  if (p.groups > 0) {
    const std::span<const int32_t> rows(static_cast<const int32_t*>(groups.host), p.groups);
    std::vector<int32_t> ends(rows.size());
    std::inclusive_scan(rows.begin(), rows.end(), ends.begin());
    p.group_ends = r.upload("the groups' ends", ends);
    tiles_m = std::accumulate(rows.begin(), rows.end(), int64_t{0},
                              [&](int64_t sum, int32_t m) { return sum + ceil_div(m, tile_m); });
  }
  if (p.splits > 1) p.partials = r.workspace(r.integer("4 * split_k * batch * m * n"));

  r.launch("gemm", {tiles_m * r.integer("ceil_div(n, tile_n)"), p.batch, p.splits},
           r.integer("lanes * waves_m * waves_n"), 0, p);
  if (p.splits > 1)
    r.launch("reduce_splits", {ceil_div(int64_t{p.m} * p.n, tiled::kReduceThreads), p.batch}, tiled::kReduceThreads, 0,
             p);
}

}  // namespace tilefuzz::kernels
