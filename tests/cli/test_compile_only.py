"""The compile check, by itself."""

from conftest import ROOT

TARGET = """
#include <tilefuzz/target.hpp>
void declare(tilefuzz::Declare& t) {
  t.archs({"gfx90a"});
  t.choice("a_type", {"f32"});
  t.choice("form", {"plain", "spills", "scalar"});
}
void build(tilefuzz::Build& b) {
  b.source("k.hip", R"(
    enum { plain, spills, scalar };
    extern "C" __attribute__((global)) void k(float __attribute__((ext_vector_type(4)))* d, int i) {
      volatile float own[100];
      if (FORM == spills) own[i] = 1;
      if (FORM != scalar) *d = __builtin_amdgcn_mfma_f32_16x16x4f32(i, i, *d, 0, 0, 0);
    })");
  b.define("FORM", b.text("form"));
  b.instruction("v_mfma_f32_16x16x4f32");
}
void run(tilefuzz::Run& r) { r.fail("nothing should run"); }
TILEFUZZ_TARGET(declare, build, run)
"""


def test_every_architecture_is_built_and_nothing_counts_as_judged(tilefuzz):
    run = tilefuzz("fuzz", "wmma", "--compile-only", "--cases", 18, "--seed", 1)
    assert (run.code, run.summary["cases"], run.summary["compile_only"]) == (0, 0, True)
    archs = ["gfx1100", "gfx1101", "gfx1102", "gfx1151", "gfx1200", "gfx1201"]
    assert [(t["arch"], t["execution"]) for t in run.summary["targets"]] == [(arch, "none") for arch in archs]
    assert all(t["code"]["instruction_found"] == t["configs"] > 1 for t in run.summary["targets"])
    assert "--compile-only runs no kernel" in run.stdout


def test_an_architecture_with_no_emulator(tilefuzz, tmp_path):
    (tmp_path / "target.cpp").write_text(TARGET)
    run = tilefuzz("fuzz", "target.cpp", "--compile-only", "--device", "emu:gfx90a", "--cases", 40, "--seed", 1)
    assert [(f["kind"], f["reason"], f["signature"]["conditions"]) for f in run.findings] == [
        ("compile-error", "the compiled code does not hold v_mfma_f32_16x16x4f32", ["form == 'scalar'"])
    ]
    code = run.summary["targets"][0]["code"]
    assert (code["instruction_found"], code["use_scratch"], code["most_scratch_in"]) == (2, 1, "form=spills")
    assert code["most_scratch_bytes"] >= 400


def test_nothing_is_said_of_code_that_was_not_seen(tilefuzz, tmp_path):
    lines = ["def declare(t):", '    t.archs("sm_90a")', "    t.needs_gpu()", '    t.choice("a_type", ["f16"])']
    (tmp_path / "jit.py").write_text("\n".join([*lines, "def build(b): pass", "def matmul(a, b, out): pass", ""]))
    run = tilefuzz("fuzz", "jit.py", "--compile-only", "--device", "emu:sm_90a", "--cases", 3)
    assert (run.code, run.summary["targets"][0]["code"]["inspected"]) == (0, False)
    assert "not inspected" in run.stdout
    assert "scratch" not in run.stdout
    assert "instruction" not in run.stdout


def test_what_cannot_be_compiled_is_no_success(tilefuzz):
    tilefuzz("fuzz", ROOT / "examples/library_gemm.cpp", "--compile-only").assert_error(3, "nothing to compile")
    tilefuzz("fuzz", "mfma", "--compile-only", "--device", "emu:gfx1100").assert_error(
        3, "it needs gfx90a, gfx942 or gfx950"
    )
    tilefuzz("fuzz", "mfma", "--compile-only", "--device", "emu:x86").assert_error(2, "no GPU architecture")
