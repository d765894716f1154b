// A quantised matmul of the kind that llama.cpp runs on RDNA. A is the weights: i8 is q8_0, i4 is q4_0, u4 is q4_K
// and u6 is q6_K.
#include "kernels/builtin.h"
#include "kernels/tiled/tiled_gemm.h"
#include "kernels/wmma/wmma.h"
#include "kernels/wmma_mmq/device/blocks.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "wmma_mmq_files.inc"
};

void declare(Declare& t) {
  t.name("wmma-mmq");
  declare_wmma_tile(t);
  t.define("tile_m", "16 * reg_m * waves_m");
  t.define("tile_n", "16 * reg_n * waves_n");
  t.define("tile_k", "32 * reg_k");
  t.rule("waves_m * waves_n <= 8", "a workgroup has at most 8 waves");
  t.rule("reg_m * reg_n <= 12", "a lane's sums must fit its registers");
  t.rule("(tile_m + tile_n) * (tile_k + 16 + 4 * reg_k) <= gpu.static_shared_bytes", "the tiles must fit in LDS");

  t.choice("a_type", {"i8", "i4", "u4", "u6"});
  t.choice("b_type", {"i8"});
  t.choice("d_type", {"f32"});
  t.choice("a_layout", {"row"});
  t.choice("b_layout", {"col"});
  t.choice("d_layout", {"col", "row"});
  t.choice("b_scale", {"1x32"});
  t.choice("b_scale_type", {"f16"});
  t.choice("a_scale", {"1x32", "1x16"});
  t.choice("a_scale_type", {"f16", "u6", "i8"});
  t.choice("a_zero", {"none", "offset", "midpoint"});
  t.choice("a_super_scale", {"none", "1x256"});
  t.choice("a_super_scale_type", {"f32", "f16"});
  t.define("is_k_quant", "is_unsigned(a_type)");
  t.rule("a_scale == (a_type == u6 ? 1x16 : 1x32) and a_scale_type == (a_type == u4 ? u6 : a_type == u6 ? i8 : f16)",
         "each type has ggml's scales");
  t.rule("a_zero == (a_type == u4 ? offset : a_type == u6 ? midpoint : none)", "each type has ggml's zero");
  t.rule("(a_super_scale != none) == is_k_quant and (a_super_scale_type == f16) == is_k_quant",
         "K-quants have an f16 for each 256");
  t.rule(
      "not is_k_quant or (k % 256 == 0 and (tile_m + tile_n) * (tile_k + 16 + 4 * reg_k) + 8 * reg_k * tile_m <= "
      "gpu.static_shared_bytes)",
      "a K-quant's row is whole blocks of 256, and its further scales must fit in LDS");
  t.range("k", 0, 131072);
  t.range("batch", 1, 65535);
  t.range("d_pad", 0, 1 << 30);
  t.rule("k % 32 == 0", "a row is whole blocks");
  t.build_keys({"a_type"});
  t.alignment(4);

  t.numerics("window", 24);
  t.numerics("range", "f32");
  t.numerics("exact_sums", 1);  // Only gfx11's floating-point WMMA is not.
  t.numerics("folds_scales", 0);
  t.numerics("divides", 0);
  t.numerics("rounds_to_nearest", 1);
  t.numerics("overflow", "'infinity'");
  declare_faults(t, kFiles);
}

void build(Build& b) {
  add_sources(b, kFiles);
  add_tiled_headers(b);
  choose_wmma(b, "i8", "i8");
  define_macros(b, {{"REG_M", "reg_m"},
                    {"REG_N", "reg_n"},
                    {"REG_K", "reg_k"},
                    {"WAVES_M", "waves_m"},
                    {"WAVES_N", "waves_n"},
                    {"ELEMENT_TYPE", "'char'"},
                    {"SUM_TYPE", "i32"},
                    {"WEIGHT_BLOCK",
                     "a_type == i8 ? 'BlockQ8' : a_type == i4 ? 'BlockQ4' : a_type == u4 ? 'BlockQ4K' : 'BlockQ6K'"}});
}

void run(Run& r) {
  const Tensor d = r.tensor("d");
  const mmq::Arguments p{
      .weights =
          r.data(r.text("a_type == i8 ? 'a:q8_0' : a_type == i4 ? 'a:q4_0' : a_type == u4 ? 'a:q4_K' : 'a:q6_K'")),
      .activations = r.data("b:q8_0"),
      .d = d.data,
      .d_batch_stride = d.matrix_stride,
      .d_row_stride = d.row_stride,
      .d_col_stride = d.col_stride,
      .m = static_cast<int>(d.rows),
      .n = static_cast<int>(d.cols),
      .blocks = static_cast<int>(r.integer("k / 32"))};
  r.launch("multiply", {r.integer("ceil_div(m, tile_m) * ceil_div(n, tile_n)"), d.matrices},
           r.integer("32 * waves_m * waves_n"), 0, p);
}

}  // namespace

const tf_target kWmmaMmq = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
