// The tiled GEMM on AMD's WMMA instructions.
#include "kernels/builtin.h"
#include "kernels/tiled/tiled_gemm.h"
#include "kernels/wmma/wmma.h"

namespace tilefuzz::kernels {
namespace {

// As wmma_atom.h takes it.
struct Layout {
  int k_run;
  int half_stride;
  int sum_stride;
  const char* builtin_suffix;
};
constexpr Layout k256Bit{.k_run = 16, .half_stride = 1, .sum_stride = 2, .builtin_suffix = "_w32"};
constexpr Layout k128Bit{.k_run = 8, .half_stride = 8, .sum_stride = 1, .builtin_suffix = "_w32_gfx12"};

}  // namespace

void declare_wmma_tile(Declare& t) {
  t.archs({"wmma"});
  t.choice("reg_m", {1, 1, 2, 2, 3, 4, 5});
  t.choice("reg_n", {1, 1, 2, 2, 3, 4, 5});
  t.choice("reg_k", {1, 2, 2, 3, 4, 8});
  t.choice("waves_m", {1, 1, 2, 2, 3, 4});
  t.choice("waves_n", {1, 1, 2, 2, 3, 4});
}

void choose_wmma(Build& b, const std::string& a_type, const std::string& b_type) {
  const bool integer = a_type == "i8";
  const auto fp8_name = [](const std::string& type) { return std::string(type == "e4m3" ? "fp8" : "bf8"); };
  std::string operands = integer ? "iu8" : a_type;
  if (a_type.starts_with('e')) operands = fp8_name(a_type) + "_" + fp8_name(b_type);
  const std::string name = (integer ? "wmma_i32_16x16x16_" : "wmma_f32_16x16x16_") + operands;
  b.instruction("v_" + name);
  const Layout layout = b.holds("gpu.wmma_128b") ? k128Bit : k256Bit;
  b.define("BUILTIN", "__builtin_amdgcn_" + name + layout.builtin_suffix);
  b.define("K_RUN", layout.k_run);
  b.define("HALF_STRIDE", layout.half_stride);
  b.define("SUM_STRIDE", layout.sum_stride);
  b.define("INTEGER", static_cast<int>(integer));
  b.define("WORD_TYPE", a_type == "f16" ? "f16" : (a_type == "bf16" ? "short" : "int"));
}

namespace {

const std::initializer_list<Embedded> kFiles{
#include "wmma_files.inc"
};

void declare(Declare& t) {
  t.name("wmma");
  t.choice("a_type", {"f16", "f16", "bf16", "bf16", "i8", "i8", "e4m3", "e5m2"});
  t.choice("b_type", {"f16", "bf16", "i8", "e4m3", "e5m2"});
  declare_wmma_tile(t);
  t.choice("stages", {1, 2, 3});
  t.choice("split_k", {1, 1, 1, 1, 2, 3, 4, 7});
  t.choice("epilogue", {"direct", "permuted_n"});

  for (const std::string axis : {"m", "n", "k"}) {
    t.define("atom_" + axis, 16);
    t.define(axis + "_repeat", "reg_" + axis);
  }
  t.define("lanes", "gpu.lanes");
  t.define("row_padding", 16);
  t.define("b_preshuffled", 0);
  t.define("block_scaled", 0);
  t.define("shared_limit", "gpu.static_shared_bytes");
  t.define("is_fp8", "a_type in (e4m3, e5m2)");
  t.define("instruction_window", "is_fp8 ? gpu.fp8_sum_bits : 24");

  t.rule("a_type == b_type or (is_fp8 and b_type in (e4m3, e5m2))", "only the 8-bit floats mix");
  t.rule("not is_fp8 or gpu.fp8 == 'ocp'", "fp8 is RDNA4's");
  declare_tiled_gemm(t, kFiles);
  t.numerics("exact_sums", "a_type == i8 or not gpu.inexact_sums");
}

void build(Build& b) {
  build_tiled_gemm(b, kFiles);
  choose_wmma(b, b.text("a_type"), b.text("b_type"));
}

void run(Run& r) { run_tiled_gemm(r); }

}  // namespace

const tf_target kWmma = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
