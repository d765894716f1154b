// A GEMM on Hopper's wgmma.
#include "kernels/builtin.h"
#include "kernels/tiled/pipelined_gemm.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "wgmma_files.inc"
};

void declare(Declare& t) {
  t.name("wgmma");
  t.archs({"wgmma"});
  t.choice("a_type", {"f16", "f16", "bf16", "bf16", "tf32", "i8", "e4m3", "e5m2"});
  t.choice("b_type", {"f16", "bf16", "tf32", "i8", "e4m3", "e5m2"});
  t.define("is_fp8", "a_type in (e4m3, e5m2)");
  t.define("instruction_window", "is_fp8 ? 14 : 24");
  t.rule("a_type == b_type or (is_fp8 and b_type in (e4m3, e5m2))", "only the 8-bit floats mix");

  t.choice("warpgroups", {1, 1, 2, 2, 3, 4});
  t.choice("atom_n", {8, 16, 24, 32, 40, 48, 64, 64, 72, 96, 104, 128, 128, 136, 192, 224, 248, 256});
  t.choice("a_from", {"shared", "shared", "registers"});
  t.choice("promotes", {0, 0, 1});
  t.define("atom_m", 64);
  t.define("m_tiles", "warpgroups");
  t.define("ctas", 1);
  declare_pipeline(t);
  t.rule("a_type != i8 or atom_n <= 32 or atom_n % 16 == 0",
         "integer instructions have an N of 8, 24 or a multiple of 16");
  t.rule("bits(a_type) == 16 or (a_major == k_major and b_major == k_major)", "only 16-bit operands may be MN-major");
  t.rule("a_from == shared or a_major == k_major", "A is loaded into registers along K");
  t.rule(
      "atom_n / 2 * (1 + promotes) + (a_from == registers ? 4 * k_repeat : 0) + 40 <= 512 / (warpgroups + 1) / 8 * 8",
      "the sums must fit a thread's registers");

  t.choice("a_scale_type", {"f32", "f32", "f16", "e8m0"});
  for (const char* key : {"a_scale", "b_scale"}) {
    t.choice(key, {"none", "none", "tensor", "row", "1x32", "1x64", "1x128", "1x128", "32x32", "64x64", "128x128",
                   "128x128"});
    const std::string block = std::string("block_k(") + key + ")";
    t.rule(block + " == 0 or (promotes and " + block + " % tile_k == 0)",
           "scales along K are applied as whole tiles are promoted");
  }
  t.define("scale_bytes", "promotes ? 4 * (tile_m + tile_n) : 0");
  declare_pipelined_gemm(t, kFiles);
  t.rule("d_type != i32 or not promotes", "promoted sums are f32");
}

// The assembly's operands are the sums, whether to add to them, B, and then A.
void build(Build& b) {
  build_pipelined_gemm(b, kFiles);
  define_macros(b, {{"PROMOTES", "promotes"}, {"A_IN_REGISTERS", "a_from == registers"}});
  const bool is_integer = b.holds("a_type == i8");
  const bool in_registers = b.holds("a_from == registers");
  const std::string name = "wgmma.mma_async.sync.aligned.m64n" + b.text("atom_n") + "k" + b.text("atom_k") +
                           (is_integer ? ".s32.s8.s8" : ".f32." + b.text("a_type") + "." + b.text("b_type"));
  b.instruction(name);

  const int64_t count = b.integer("atom_n / 2");
  const auto operands = [](int64_t first, int64_t length) {
    std::string list;
    for (int64_t i = first; i < first + length; ++i) list += (i == first ? "%" : ", %") + std::to_string(i);
    return length == 1 ? list : "{" + list + "}";
  };
  std::string text = name + " " + operands(0, count) + ", " + operands(count + 2, in_registers ? 4 : 1) + ", " +
                     operands(count + 1, 1) + ", p";
  if (!is_integer) text += ", 1, 1";
  if (b.holds("bits(a_type) == 16"))
    text += (in_registers ? "" : ", " + b.text("a_major == mn_major")) + ", " + b.text("b_major == mn_major");
  b.define("INSTRUCTION", "\"{ .reg .pred p; setp.ne.b32 p, " + operands(count, 1) + ", 0; " + text + "; }\"");

  std::string sums;
  for (int64_t i = 0; i < count; ++i)
    sums += (i == 0 ? "SUM_CONSTRAINT(x[" : ", SUM_CONSTRAINT(x[") + std::to_string(i) + "])";
  b.define("SUMS(x)", sums);
  b.define("SUM_CONSTRAINT", is_integer ? R"("+r")" : R"("+f")");
}

void run(Run& r) { run_pipelined_gemm(r, r.integer("128 * warpgroups + 32")); }

}  // namespace

const tf_target kWgmma = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
