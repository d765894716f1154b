#include "kernels/tiled/gemm_problem.h"

#include <bit>
#include <numeric>

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kHeaders{
#include "tiled_files.inc"
};

int64_t ceil_div(int64_t x, int64_t y) { return (x + y - 1) / y; }

void declare_problem(Declare& t) {
  t.choice("d_type", {"f32", "f16", "bf16", "i32", "i32", "i32"});  // Only i8 can take the last.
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
    t.range(operand + "_pad", 0, 1 << 30);
    t.range(operand + "_offset", 0, 256);
  }
  t.build_keys({"a_type", "b_type", "d_type", "a_scale_type", "b_scale_type"});

  t.rule("d_type != i32 or a_type == i8", "only integers sum to i32");
  t.rule("d_type != i32 or (a_scale == none and b_scale == none and d_scale == none)", "an i32 output is not scaled");
  t.rule("d_type != i32 or (alpha % 1 == 0 and beta % 1 == 0)", "an i32 output takes a whole alpha and beta");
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

}  // namespace

void add_tiled_headers(Build& b) { add_sources(b, kHeaders); }

void declare_gemm(Declare& t, std::span<const Embedded> files) {
  declare_problem(t);

  t.numerics("window", "d_type == i32 ? 31 : instruction_window");
  t.numerics("range", "d_type == i32 ? i32 : f32");
  t.numerics("folds_scales", 0);
  t.numerics("divides", 0);
  t.numerics("rounds_to_nearest", 1);
  t.numerics("overflow", "'infinity'");
  t.numerics("reads_unused_c", 0);

  declare_faults(t, files);
}

void build_gemm(Build& b, std::span<const Embedded> files) {
  add_sources(b, files);
  add_tiled_headers(b);
  define_macros(b, {{"A_BITS", "bits(a_type)"},
                    {"B_BITS", "bits(b_type)"},
                    {"SPLIT_K", "split_k > 1"},
                    {"ELEMENT_TYPE", "bits(a_type) <= 8 ? 'char' : bits(a_type) == 16 ? 'short' : 'int'"},
                    {"SUM_TYPE", "a_type == i8 ? i32 : f32"},
                    {"TOTAL_TYPE", "d_type == i32 ? i32 : f32"},
                    {"D_TYPE", "d_type"},
                    {"A_SCALE_TYPE", "a_scale_type"},
                    {"B_SCALE_TYPE", "b_scale_type"}});
}

tiled::Arguments gemm_arguments(const Run& r) {
  const auto count = [&](const char* key) { return static_cast<int>(r.integer(key)); };
  return {.a = to_matrix(r.tensor("a")),
          .b = to_matrix(transposed(r.tensor("b"))),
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
}

void launch_gemm(Run& r, tiled::Arguments p, const TileLaunch& tile) {
  const int64_t tile_m = r.integer("tile_m");
  int64_t tiles_m = ceil_div(p.m, tile_m);
  if (p.groups > 0) {
    const Tensor groups = r.tensor("groups");
    const std::span<const int32_t> rows(static_cast<const int32_t*>(groups.host), p.groups);
    std::vector<int32_t> ends(rows.size());
    std::inclusive_scan(rows.begin(), rows.end(), ends.begin());
    p.group_ends = r.upload("the groups' ends", ends);
    tiles_m = std::accumulate(rows.begin(), rows.end(), int64_t{0},
                              [&](int64_t sum, int32_t m) { return sum + ceil_div(m, tile_m); });
  }
  if (p.splits > 1) p.partials = r.workspace(r.integer("4 * split_k * batch * m * n"));

  r.launch("gemm", {tiles_m * r.integer("ceil_div(n, tile_n)") * tile.workgroups, p.batch, p.splits}, tile.threads,
           tile.shared_bytes, p);
  if (p.splits > 1)
    r.launch("reduce_splits", {ceil_div(int64_t{p.m} * p.n, tiled::kReduceThreads), p.batch}, tiled::kReduceThreads, 0,
             p);
}

}  // namespace tilefuzz::kernels
