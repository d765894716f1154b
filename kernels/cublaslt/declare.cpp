// The space that the cuBLAS manual documents for cublasLtMatmul, and for "Narrow Precision Data Types Usage".
// The library checks most of it, and then the rule is a checked one. A plain rule is one that it need not check.
#include "kernels/cublaslt/cublaslt.h"

namespace tilefuzz::kernels {
namespace {

void declare_config(Declare& t) {
  t.choice("workspace", {0, 4096, 1 << 20, 32 << 20, 32 << 20});
  // A rank among the heuristic's answers. It wraps around where there are fewer.
  t.choice("algorithm", {0, 0, 1, 2, 3, 4, 5, 6, 7});
  // `fast` is f16 sums for f16, TF32 for f32, and fast accumulation for fp8.
  t.choice("compute", {"full", "full", "fast"});
  // Whether split-K may pass its partial sums through D's type.
  t.choice("reduction", {"compute_type", "any"});
  // A row-major matrix is a transposed column-major one, or is described as it is.
  t.choice("row_major", {"transposed", "transposed", "transposed", "order_row"});
  t.choice("pointer_mode", {"host", "host", "device"});
}

void declare_types(Declare& t) {
  t.choice("a_type", {"f16", "f16", "bf16", "bf16", "f32", "i8", "e4m3", "e4m3", "e4m3", "e5m2", "e2m1"});
  t.choice("b_type", {"f16", "bf16", "f32", "i8", "e4m3", "e5m2", "e2m1"});
  t.choice("d_type", {"f32", "f16", "bf16", "i32", "i8", "e4m3", "e5m2"});
  t.choice("c_type", {"f32", "f16", "bf16", "i32", "i8"});
  t.choice("bias_type", {"f32", "f16", "bf16"});
  t.define("is_fp8", "a_type in (e4m3, e5m2)");
  t.define("is_narrow", "is_fp8 or a_type == e2m1");
  t.define("sums_in_f16", "compute == fast and a_type == f16 and d_type == f16");
  // Whatever the reduction mask says, some algorithms round the product to D's type before they add C or the bias.
  t.define("sums_in_d_type", "(reduction == any or bias != none or beta != 0) and bits(d_type) == 16");

  t.rule("a_type == b_type or (is_fp8 and b_type in (e4m3, e5m2))", "only the 8-bit floats mix");
  t.rule("a_type != e5m2 or b_type != e5m2", "e5m2 does not multiply e5m2");
  t.rule("(not is_fp8 or gpu.fp8 == 'ocp') and (a_type != e2m1 or gpu.block_scales)",
         "fp8 needs sm_89, and fp4 sm_100");
  t.rule(
      "is_narrow ? d_type in (f32, f16, bf16, a_type, b_type) : a_type == i8 ? d_type in (f32, i32, i8) : d_type in "
      "(f32, a_type)",
      "D is f32 or of an operand's type; also i32 for i8, and 16-bit for narrower floats");
  t.rule("d_type in (e4m3, e5m2) ? c_type in (f16, bf16) : c_type == d_type",
         "C has D's type, or 16 bits where D is fp8");
  t.rule("bias_type == (is_narrow ? (c_type == f16 ? f16 : bf16) : is_integer(d_type) ? f32 : d_type)",
         "the bias has D's type; 16 bits for narrow operands, and f32 for integers");
}

void declare_scales(Declare& t) {
  t.choice("a_scale_type", {"f32", "e8m0", "e4m3"});
  for (const char* key : {"a_scale", "b_scale"})
    t.choice(key, {"none", "tensor", "row", "1x128", "128x128", "1x32", "1x16"});
  t.choice("d_scale", {"none", "tensor"});
  t.define("tensorwide", "a_scale in (none, tensor)");

  t.rule("a_scale_type == f32 or (gpu.block_scales and is_narrow)",
         "scales other than f32 need narrow operands and sm_100");
  t.rule("(a_scale_type == e4m3) == (a_type == e2m1)", "fp4, and only fp4, has e4m3 scales");
  t.rule("(a_scale == 1x16) == (a_scale_type == e4m3) and (a_scale == 1x32) == (a_scale_type == e8m0)",
         "1x16 scales are e4m3, and 1x32 e8m0");
  t.rule("is_narrow or a_scale == none", "only narrow operands are scaled");
  t.rule("is_narrow or b_scale == none", "only narrow operands are scaled");
  t.rule("gpu.family == 'hopper' or (a_scale != row and block_k(a_scale) != 128)",
         "row and 128-wide scales are Hopper's");
  t.rule(
      "tensorwide ? b_scale in (none, tensor) : block_k(a_scale) == 128 ? block_k(b_scale) == 128 : b_scale == a_scale",
      "A and B are scaled in the same way");
  t.checked_rule("a_scale != 128x128 or b_scale != 128x128", "at most one operand has 128x128 scales");
  t.rule("tensorwide or bits(d_type) > 8", "an fp8 output takes tensor scales");
  t.rule("d_scale == none or d_type in (e4m3, e5m2)", "only an fp8 output is scaled");
  t.rule("tensorwide or batch == 1", "the manual gives no layout for a batch's scales");
  t.rule("tensorwide or row_major == transposed", "the manual lays scales out for column-major matrices");
  t.rule("block_k(a_scale) != 128 or m % 4 == 0", "under 128-wide scales, M and N are multiples of 4");
  t.rule("block_k(a_scale) != 128 or n % 4 == 0", "under 128-wide scales, M and N are multiples of 4");
}

void declare_epilogue(Declare& t) {
  t.choice("alpha", {1, 1, 1, 1, 1, -1, 2, 3, 0.5, 0});
  t.choice("beta", {0, 0, 0, 0, 1, 1, -1, 2, 0.5});
  t.choice("c", {"none", "separate", "in_place"});
  t.choice("bias", {"none", "none", "row", "col"});
  t.rule("d_type != i32 or (alpha % 1 == 0 and beta % 1 == 0)", "an i32 output takes a whole alpha and beta");
  t.rule("bias in (none, d_layout == row and row_major == transposed ? col : row)",
         "the bias has a value for each row of what the library is told is D");
  t.checked_rule("bias == none or a_type != i8 or d_type == i8",
                 "of the integer kernels, only those with an i8 output have a bias");
}

void declare_shapes(Declare& t) {
  t.choice("a_layout", {"row", "col"});
  t.choice("b_layout", {"col", "row"});
  t.choice("d_layout", {"col", "row"});
  t.range("batch", 1, 1 << 17);
  for (const char* key : {"m", "n", "k"}) t.range(key, 1, 1 << 24);
  t.checked_rule("not is_narrow or (is_fp8 and gpu.tcgen05) or (a_layout == row and b_layout == col)",
                 "narrow floats run along K, but for fp8 on sm_100");
  t.checked_rule("not is_integer(d_type) or (a_layout == row and b_layout == col)", "integer operands run along K");
  t.checked_rule("(bits(a_type) > 8 or d_type == f32 and a_type == i8) or d_layout == col or row_major == transposed",
                 "8-bit kernels need a column-major D");

  t.define("granule", "is_narrow ? 128 : a_type == i8 ? 32 : 8");  // In bits.
  const char* reason = "narrow floats are aligned to 16 bytes, and integers to 4";
  t.checked_rule("bits(a_type) > 8 or k * bits(a_type) % granule == 0", reason);
  t.checked_rule("bits(a_type) > 8 or d_layout == row or m * bits(d_type) % granule == 0", reason);
  t.checked_rule("bits(a_type) > 8 or d_layout == col or n * bits(d_type) % granule == 0", reason);
  for (const std::string x : {"a", "b", "c", "d"}) {
    t.range(x + "_pad", 0, 1 << 30);
    t.range(x + "_offset", 0, 256);
    t.checked_rule("ld" + x + " * bits(" + x + "_type) % granule == 0", reason);
    t.checked_rule(x + "_offset * bits(" + x + "_type) % granule == 0", reason);
  }
}

}  // namespace

void declare_cublaslt(Declare& t) {
  t.name("cublaslt");
  t.archs({"sm_75+"});
  t.library("libcublasLt.so.13,libcublasLt.so.12");
  t.alignment(16);
  t.keeps_to_stream();
  t.host_bound(4);
  declare_config(t);
  declare_types(t);
  declare_scales(t);
  declare_epilogue(t);
  declare_shapes(t);

  t.numerics("window",
             "d_type == i32 ? 31 : sums_in_d_type and d_type == bf16 ? 8 : sums_in_d_type or sums_in_f16 ? 11 : is_fp8 "
             "? 14 : 24");
  t.numerics("range", "d_type == i32 ? i32 : d_type == f16 and (sums_in_d_type or sums_in_f16) ? f16 : f32");
  t.numerics("operand_bits", "compute == fast ? 11 : 24");
  t.numerics("folds_scales", 0);
  t.numerics("divides", 0);
}

}  // namespace tilefuzz::kernels
