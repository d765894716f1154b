// The tiled GEMM on NVIDIA's mma.sync, or on its WMMA instructions.
#include "kernels/builtin.h"
#include "kernels/tiled/tiled_gemm.h"

namespace tilefuzz::kernels {
namespace {

const std::initializer_list<Embedded> kFiles{
#include "mma_files.inc"
};

void declare(Declare& t) {
  t.name("mma");
  t.archs({"sm_80+"});
  t.choice("a_type", {"f16", "f16", "bf16", "bf16", "tf32", "i8", "i8", "e4m3", "e5m2"});
  t.choice("b_type", {"f16", "bf16", "tf32", "i8", "e4m3", "e5m2"});
  t.choice("api", {"mma_sync", "mma_sync", "mma_sync", "wmma"});
  t.choice("double_k", {0, 1, 1});

  t.define("lanes", "gpu.lanes");
  t.define("atom_m", 16);
  t.define("atom_n", "api == wmma ? 16 : 8");
  t.define("row_padding", "api == wmma ? 32 : 16");  // A WMMA fragment's rows are aligned to 32 bytes.
  t.define("atom_k", "(double_k ? 256 : 128) / bits(a_type)");
  t.define("shared_limit", "gpu.static_shared_bytes");
  t.define("is_fp8", "a_type in (e4m3, e5m2)");
  t.define("instruction_window", "is_fp8 ? gpu.fp8_sum_bits : 24");

  t.rule("a_type == b_type or (is_fp8 and b_type in (e4m3, e5m2))", "only the 8-bit floats mix");
  t.rule("not is_fp8 or gpu.fp8 == 'ocp'", "fp8 needs sm_89");
  t.rule("not is_fp8 or double_k", "fp8 has m16n8k32 in every version of CUDA, and m16n8k16 only in some");
  t.rule("api == mma_sync or not is_fp8", "WMMA has no fp8");
  t.rule("api == mma_sync or double_k == (a_type != i8)", "WMMA has one K for each type");
  t.define("block_scaled", 0);
  declare_tiling(t);
  t.rule("api == mma_sync or not b_preshuffled", "WMMA's fragments are opaque");
  t.rule("api == mma_sync or k_repeat * atom_k * bits(a_type) % 256 == 0", "WMMA's rows are aligned to 32 bytes");
  declare_tiled_gemm(t, kFiles);
}

void build(Build& b) {
  build_tiled_gemm(b, kFiles);
  const bool integer = b.holds("a_type == i8");
  const std::string sum = integer ? "s32" : "f32";
  const std::string operands = integer ? "s8.s8" : b.text("a_type") + "." + b.text("b_type");
  const std::string shape = "m16n" + b.text("atom_n") + "k" + b.text("atom_k");
  std::string instruction = "mma.sync.aligned." + shape + ".row.col." + sum + "." + operands + "." + sum;
  if (b.holds("api == wmma")) {
    instruction = "wmma.mma.sync.aligned.row.col." + shape + "." + sum +
                  (b.holds("a_type == f16") ? "" : "." + operands) + "." + sum;
    b.define("FRAGMENT", '"' + shape + ".shared." + (integer ? "s8" : b.text("a_type")) + '"');
    b.define("FRAGMENT_WORDS", b.integer("a_type == f16 ? 8 : a_type == i8 ? 2 : 4"));
  }
  b.instruction(instruction);
  b.define("INSTRUCTION", '"' + instruction + '"');
  b.define("SUM_CONSTRAINT", integer ? R"("+r")" : R"("+f")");
  define_macros(b, {{"DOUBLE_K", "double_k"}, {"USES_WMMA", "api == wmma"}});
  b.flag(kNoContraction);
}

void run(Run& r) {
  run_tiled_gemm(r, [](const AtomShape& atom, int64_t lane, int64_t slot) {
    const int64_t per_register = 4 / atom.element_bytes;
    return BElement{.k = (slot / per_register * 4 + lane % 4) * per_register + slot % per_register, .col = lane / 4};
  });
}

}  // namespace

const tf_target kMma = make_target<declare, build, run>();

}  // namespace tilefuzz::kernels
