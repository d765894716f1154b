// A GEMM on Blackwell's tcgen05. Its shapes are those that both the PTX ISA and CUTLASS allow.
#include <map>

#include "kernels/builtin.h"
#include "kernels/tiled/pipelined_gemm.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "tcgen05_files.inc"
};

void declare_types(Declare& t) {
  t.choice("a_type", {"f16", "bf16", "tf32", "i8", "e4m3", "e4m3", "e5m2", "e2m1", "e2m1"});
  t.choice("b_type", {"f16", "bf16", "tf32", "i8", "e4m3", "e5m2", "e2m1"});
  t.choice("scale_block", {0, 0, 32, 16});
  t.define("is_fp8", "a_type in (e4m3, e5m2)");
  t.define("instruction_window", 24);
  t.define("scales_per_step", "scale_block == 0 ? 0 : 256 / bits(a_type) / scale_block");
  t.rule("a_type == b_type or (is_fp8 and b_type in (e4m3, e5m2))", "only the 8-bit floats mix");
  t.rule("a_type == e2m1 ? scale_block != 0 : scale_block == 0 or (is_fp8 and scale_block == 32)",
         "block scales are for MXFP8, MXFP4 and NVFP4");
}

void declare_tile(Declare& t) {
  t.choice("ctas", {1, 1, 2});
  t.choice("atom_m", {64, 128, 128, 256});
  t.choice("atom_n", {8, 16, 24, 32, 48, 64, 64, 72, 96, 128, 128, 144, 192, 248, 256});
  t.choice("m_tiles", {1, 1, 2, 2, 3, 4});
  t.choice("a_from", {"shared", "shared", "shared", "tensor_memory"});
  t.choice("load_shape", {"32x32b", "16x32bx2", "16x64b", "16x128b", "16x256b"});
  declare_pipeline(t);
  t.rule("a_type != i8 or gpu.tcgen05_i8", "this GPU's tcgen05 takes no integers");
  t.rule("a_lines in (64, 128)", "a CTA has 64 or 128 of an instruction's rows");
  t.rule("a_lines == 128 or (scale_block == 0 and a_from == shared)", "tcgen05.cp fills all 128 lanes");
  t.define("n_step",
           "ctas == 2 and (a_type == i8 or a_from == tensor_memory) ? 32 : atom_m > 64 or (a_type == i8 and atom_n > "
           "8) ? 16 : 8");
  t.rule("atom_n % n_step == 0", "N is a multiple of 8, 16 or 32, by the instruction's form");
  t.rule("a_from == shared or a_major == k_major", "an A in tensor memory is K-major");
  t.define("is_k_major", "a_major == k_major and b_major == k_major");
  t.rule("is_k_major or a_type != e2m1", "4-bit operands are K-major");
  t.rule("is_k_major or a_type != tf32 or swizzle == 128", "MN-major tf32 has one swizzle");

  t.define("scale_columns", "4 * ceil_div(k_repeat * scales_per_step, 4) * (m_tiles + ceil_div(atom_n, 128))");
  t.define("scale_bytes", "128 * scale_columns");
  t.define("sum_columns",
           "a_lines == 128 ? m_tiles * atom_n : ctas == 2 ? m_tiles * atom_n / 2 : ceil_div(m_tiles, 2) * atom_n");
  t.rule(
      "sum_columns + stages * (scale_columns + (a_from == shared ? 0 : 8 * k_repeat * m_tiles)) <= "
      "gpu.tensor_memory_columns",
      "tensor memory has 512 columns");
}

void declare(Declare& t) {
  t.name("tcgen05");
  t.archs({"tcgen05"});
  declare_types(t);
  declare_tile(t);

  t.choice("a_scale_type", {"f32", "f16", "e8m0", "e4m3"});
  t.rule("scale_block == 0 or a_scale_type == e8m0 or (a_scale_type == e4m3 and scale_block == 16)",
         "block scales are e8m0, or for blocks of 16 also e4m3");
  for (const std::string key : {"a_scale", "b_scale"}) {
    t.choice(key, {"none", "none", "tensor", "row", "1x32", "1x16"});
    t.rule("block_k(" + key + ") == scale_block", "the instruction applies the scales that vary along K");
  }
  declare_pipelined_gemm(t, kFiles);
  t.rule("a_type != e2m1 or (a_layout == row and b_layout == col)", "4-bit operands run along K");
  for (const char* key : {"k", "a_pad", "b_pad", "a_offset", "b_offset"}) {
    t.rule(std::string("a_type != e2m1 or ") + key + " % 2 == 0", "4-bit elements come in pairs");
  }
}

std::string instruction_of(const Build& b) {
  const std::string kind = b.text(
      "a_type == e2m1 ? (scale_block == 16 ? 'mxf4nvf4' : 'mxf4') : scale_block != 0 ? 'mxf8f6f4' : is_fp8 ? 'f8f6f4' "
      ": a_type == bf16 ? f16 : a_type");
  const std::string scales =
      b.holds("scale_block == 0") ? "" : ".block_scale.scale_vec::" + b.text("scales_per_step") + "X";
  return "tcgen05.mma.cta_group::" + b.text("ctas") + ".kind::" + kind + scales;
}

void build(Build& b) {
  build_pipelined_gemm(b, kFiles);
  b.instruction(instruction_of(b));
  b.define("INSTRUCTION", '"' + instruction_of(b) + '"');
  // The codes of the instruction descriptor.
  define_macros(b, {{"A_FORMAT", "a_type == tf32 ? 2 : a_type in (f16, e4m3) ? 0 : 1"},
                    {"B_FORMAT", "b_type == tf32 ? 2 : b_type in (f16, e4m3) ? 0 : 1"},
                    {"D_FORMAT", "a_type == i8 ? 2 : 1"},
                    {"SCALE_FORMAT", "a_scale_type == e8m0"},
                    {"SCALES_PER_STEP", "scales_per_step"},
                    {"A_IN_TENSOR_MEMORY", "a_from == tensor_memory"}});
  // Each shape is repeated until it fills four registers.
  const std::map<std::string, std::string> repeats{
      {"32x32b", "x4"}, {"16x32bx2", "x4"}, {"16x64b", "x4"}, {"16x128b", "x2"}, {"16x256b", "x1"}};
  const std::string shape = b.text("load_shape");
  b.define("LOAD_SHAPE", "k" + shape);
  b.define("LOAD", "\"tcgen05.ld.sync.aligned." + shape + "." + repeats.at(shape) + ".b32 {%0, %1, %2, %3}, [%4]" +
                       (shape == "16x32bx2" ? ", 4\"" : "\""));
}

void run(Run& r) { run_pipelined_gemm(r, 192); }

}  // namespace

const tf_target kTcgen05 = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
