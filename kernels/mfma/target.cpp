// The tiled GEMM on AMD's MFMA instructions.
#include "kernels/builtin.h"
#include "kernels/tiled/tiled_gemm.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "mfma_files.inc"
};

void declare_block_scales(Declare& t) {
  t.rule("not block_scaled or (gpu.block_scales and is_narrow)", "block scales are gfx950's, for fp8, fp6 and fp4");
  t.rule("block_scaled or min(bits(a_type), bits(b_type)) >= 8", "only the block-scaled instructions take fp6 and fp4");
  t.rule("not block_scaled or not (double_k or b_preshuffled)", "the block-scaled kernel has one form");
  t.rule("not block_scaled or (a_layout == row and b_layout == col)", "microscaled operands run along K");
  t.rule("not block_scaled or k % 32 == 0", "microscaling has whole blocks");
  for (const std::string x : {"a", "b"}) {
    t.rule("not block_scaled or (" + x + "_scale == 1x32 and " + x + "_scale_type == e8m0)",
           "microscaling has an e8m0 for each 32");
    t.rule(x + "_pad * bits(" + x + "_type) % 8 == 0", "a line starts at a byte");
    t.rule(x + "_offset * bits(" + x + "_type) % 8 == 0", "a matrix starts at a byte");
  }
}

void declare(Declare& t) {
  t.name("mfma");
  t.archs({"mfma"});
  t.choice("a_type",
           {"f16", "f16", "bf16", "bf16", "i8", "i8", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m3", "e3m2", "e2m1"});
  t.choice("b_type", {"f16", "bf16", "i8", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m3", "e3m2", "e2m1"});
  t.choice("atom", {"16x16", "32x32"});
  t.choice("block_scaled", {0, 0, 0, 0, 1});
  t.choice("double_k", {0, 1});

  t.define("lanes", "gpu.lanes");
  t.define("row_padding", 16);
  t.define("atom_m", "atom == 16x16 ? 16 : 32");
  t.define("atom_n", "atom_m");
  t.define("run", "block_scaled ? 32 : gpu.mfma_short_k ? 4 : (double_k ? 128 : 64) / max(bits(a_type), 8)");
  t.define("atom_k", "run * lanes / atom_m");
  t.define("shared_limit", "gpu.static_shared_bytes");
  t.define("is_narrow", "bits(a_type) <= 8 and a_type != i8");
  t.define("instruction_window", "is_narrow ? gpu.fp8_sum_bits : 24");

  t.rule("not is_narrow or gpu.fp8 != 'none'", "fp8 needs gfx942");
  t.rule("a_type == b_type or (is_narrow and bits(b_type) <= 8 and b_type != i8)", "only the narrow floats mix");
  for (const std::string type : {"a_type", "b_type"}) {
    t.rule("gpu.fp8 == 'fnuz' ? " + type + " not in (e4m3, e5m2) : " + type + " not in (e4m3fnuz, e5m2fnuz)",
           "fp8 is FNUZ on gfx942, and OCP's on gfx950");
  }
  t.rule("not double_k or (gpu.mfma_double_k and not is_narrow)",
         "the doubled shapes are gfx950's, for f16, bf16 and i8");
  declare_tiling(t);
  declare_tiled_gemm(t, kFiles);
  declare_block_scales(t);
}

void build_block_scaled(Build& b, const std::string& shape) {
  const auto format = [&](const std::string& key) {
    return b.integer(key + " == e4m3 ? 0 : " + key + " == e5m2 ? 1 : " + key + " == e2m3 ? 2 : " + key +
                     " == e3m2 ? 3 : 4");
  };
  b.instruction("v_mfma_scale_" + shape + "_f8f6f4");
  b.define("BUILTIN", "__builtin_amdgcn_mfma_scale_" + shape + "_f8f6f4");
  b.define("FRAGMENT_TYPE", "Vector<int,8>");
  b.define("A_FORMAT", format("a_type"));
  b.define("B_FORMAT", format("b_type"));
}

void build(Build& b) {
  build_tiled_gemm(b, kFiles);
  const bool doubled = b.holds("double_k");
  const std::string type = b.text("a_type");
  const std::string shape = b.text("a_type == i8 ? i32 : f32") + "_" + b.text("atom") + "x" + b.text("atom_k");
  b.define("ATOM_M", b.integer("atom_m"));
  if (b.holds("block_scaled")) {
    build_block_scaled(b, shape);
    return;
  }
  const auto fp8_name = [&](const std::string& key) { return b.text(key + " in (e4m3, e4m3fnuz) ? 'fp8' : 'bf8'"); };
  const std::string types = b.holds("is_narrow") ? fp8_name("a_type") + "_" + fp8_name("b_type") : type;

  // The builtins that predate gfx942 keep their older names and operand types.
  std::string suffix = "_" + types;
  std::string fragment = doubled ? "Vector<int,4>" : "long";
  if (b.holds("bits(a_type) == 16")) {
    if (!doubled) suffix = type == "f16" ? "f16" : "bf16_1k";
    fragment = doubled ? "Vector<" + type + ",8>" : b.text("a_type == f16 ? 'Vector<f16,4>' : 'Vector<short,4>'");
  }
  const bool has_old_names = b.holds("gpu.mfma_short_k");
  if (has_old_names && type == "i8") {
    suffix = type;
    fragment = "int";
  }
  b.instruction("v_mfma_" + shape + (has_old_names ? suffix : "_" + types));
  b.define("BUILTIN", "__builtin_amdgcn_mfma_" + shape + suffix);
  b.define("FRAGMENT_TYPE", fragment);
}

void run(Run& r) {
  run_tiled_gemm(r, [](const AtomShape& atom, int64_t lane, int64_t slot) {
    const int64_t run = atom.n * atom.k / 64;
    return BElement{.k = lane / atom.n * run + slot, .col = lane % atom.n};
  });
}

}  // namespace

const tf_target kMfma = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
