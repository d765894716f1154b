"""A user's own targets: the guides' examples, slips planted in them, and a target's own mistakes."""

import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT

QUICK = ["--cases", 96, "--seed", 1, "--jobs", 1]
EMULATED = ["--device", "emu:gfx942", *QUICK]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix with spaces")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True)
    return prefix / "bin/tilefuzz"


@pytest.mark.parametrize(
    ("target", "source", "right", "slip", "shape"),
    [
        ("hip_gemm.cpp", "hip_gemm.hip", "* b_tile[i][x]", "* b_tile[i][x / 2]", [1, 2, 1]),
        ("triton_gemm.py", "triton_gemm.py", "a + rows * k +", "a + rows // 2 * k +", [2, 1, 1]),
    ],
)
def test_a_slip_is_caught_and_passes_once_mended(tilefuzz, installed, edit, target, source, right, slip, shape):
    edit(source, right, slip)
    run = tilefuzz("fuzz", target, *EMULATED, "--max-findings", 1, program=installed)
    assert (run.code, run.findings[0]["kind"], run.findings[0]["shrunk"]) == (1, "mismatch", True)
    assert [run.case()["problem"][axis] for axis in "mnk"] == shape
    assert tilefuzz("replay", run.case_path(), program=installed, cwd="/").code == 1
    edit(source, slip, right)
    assert tilefuzz("replay", run.case_path(), program=installed).code == 0
    assert tilefuzz("fuzz", target, *EMULATED, program=installed).code == 0


@pytest.mark.parametrize("target", ["library_gemm.cpp", "function_gemm.py"])
def test_library_examples(tilefuzz, target):
    run = tilefuzz("fuzz", ROOT / "examples" / target, "--device", "emu:cpu", *QUICK)
    assert (run.code, run.summary["cases"]) == (0, 96)
    assert tilefuzz("fuzz", ROOT / "examples" / target, "--device", "emu:gfx942", "--time", "2s").code == 3


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_a_widened_atomic_may_straddle_the_end_of_d(tilefuzz, edit, write_case, arch):
    edit("hip_gemm.cpp", '"gfx950"});', '"gfx1201"});\n  t.choice("d_type", {"f16"});')
    edit("hip_gemm.cpp", "  t.archs(", '  t.numerics("needs_zeroed_output", 1);\n  t.archs(')
    edit("hip_gemm.hip", "float* d,", "_Float16* d,")
    edit("hip_gemm.hip", "d[row * n + col] = sum;", "atomicAdd(d + row * n + col, sum);")
    case = write_case("hip_gemm.cpp", arch, a_type="f32", d_type="f16")
    assert tilefuzz("replay", case).code == 0
    edit("hip_gemm.hip", "row * n + col, sum", "row * n + col + 1, sum")
    assert "out-of-bounds" in [finding["kind"] for finding in tilefuzz("replay", case).findings]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA toolkit")
def test_the_toolkits_standard_library(tilefuzz, edit, write_case):
    edit("hip_gemm.cpp", '"gfx950"', '"sm_80"')
    edit("hip_gemm.hip", "<hip/hip_runtime.h>", "<cuda/std/array>")
    assert tilefuzz("replay", write_case("hip_gemm.cpp", "sm_80", a_type="f32")).code == 0


def test_a_ready_code_object(tilefuzz, edit, tmp_path):
    headers = tmp_path / "hip"
    shutil.copytree(ROOT / "harness/compile/hip", headers)
    clang = next(filter(None, (shutil.which(f"clang++-{major}") for major in (22, 21, 20))))
    flags = "-x hip -O2 --offload-arch=gfx942 --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib"
    subprocess.run(
        [clang, *flags.split(), "-I.", "-DTILE=8", "hip_gemm.hip", "-o", "k.hsaco"], cwd=tmp_path, check=True
    )
    edit("hip_gemm.cpp", '"hip_gemm.hip");', '"k.hsaco");')
    edit("hip_gemm.cpp", "{4, 8, 12, 16}", "{8}")
    assert tilefuzz("fuzz", "hip_gemm.cpp", *EMULATED).code == 0
    run = tilefuzz("fuzz", "hip_gemm.cpp", "--device", "emu:gfx950")
    run.assert_error(2, "its code object is for gfx942, not for gfx950")


@pytest.mark.parametrize(
    ("name", "old", "new", "phrase"),
    [
        ("hip_gemm.cpp", "t.archs(", "t.arches(", "it does not compile"),
        ("hip_gemm.hip", "float sum = 0;", "float sum = 0", "compiles in none of 8 configs"),
        ("hip_gemm.hip", 'extern "C" ', "", 'Is it extern "C"?'),
        ("hip_gemm.cpp", "t.archs(", "std::vector<int>().at(1); t.archs(", "while declaring itself, it threw"),
        (
            "hip_gemm.cpp",
            "t.archs(",
            't.rule("tile > 99", "too small"); t.archs(',
            "no legal case on gfx942: too small",
        ),
        ("hip_gemm.cpp", "t.archs(", "__builtin_exit(0); t.archs(", "exited with code 0 while it was loading"),
        ("hip_gemm.cpp", "r.launch(", "__builtin_exit(0); r.launch(", "it called exit(0)"),
        ("hip_gemm.cpp", 'b.integer("tile")', 'b.integer("m")', "must then declare as a build key"),
        ("hip_gemm.cpp", 'r.integer("tile")', 'r.integer("tlie")', "Did you mean 'tile'?"),
        ("hip_gemm.cpp", "m, n, k);", "m, n);", "bytes of arguments"),
        ("hip_gemm.cpp", "TILEFUZZ_TARGET(declare, build, run)", "", "does not export tilefuzz_target"),
        (
            "hip_gemm.cpp",
            "TILEFUZZ_TARGET(declare, build, run)",
            'extern "C" const tf_target* tilefuzz_target() { static tf_target t{99}; return &t; }',
            "built for ABI version 99",
        ),
        ("function_gemm.py", "def declare(", "def declare((", "SyntaxError"),
        ("function_gemm.py", "from typing", "import absent_module\nfrom typing", "No module named 'absent_module'"),
        ("function_gemm.py", "def matmul(", "def gemm(", "one of matmul, launch and run"),
        ("function_gemm.py", "tile_k: int)", "tile_k: int, depth: int)", "'depth' is no key"),
        ("function_gemm.py", "    if a.shape[1] >", "    raise SystemExit(0)\n    if a.shape[1] >", "called exit(0)"),
        ("function_gemm.py", "return sum(", "return a[:, :0], sum(", "matmul returned tuple"),
        ("triton_gemm.py", "tl.dot(x, y, sums)", "tl.dot(x, z, sums)", "compiles in none of 8 configs"),
    ],
    ids=range(19),
)
def test_a_targets_own_mistake(tilefuzz, edit, name, old, new, phrase):
    edit(name, old, new)
    device = "emu:cpu" if name == "function_gemm.py" else "emu:gfx942"
    run = tilefuzz("fuzz", name.replace(".hip", ".cpp"), "--device", device, *QUICK)
    run.assert_error(2, phrase)
    assert "FINDING" not in run.stdout


def test_what_a_target_prints_is_kept_apart(tilefuzz, edit):
    edit("function_gemm.py", "    if a.shape[1] >", "    print('chatter')\n    if a.shape[1] >")
    run = tilefuzz("fuzz", "function_gemm.py", "--device", "emu:cpu", *QUICK)
    assert run.code == 0
    assert run.stdout.count("chatter") == 1
    assert "the target prints" in run.summary["targets"][0]["notes"][0]


def test_an_exception_is_a_finding_unless_it_is_declared(tilefuzz, edit):
    edit("function_gemm.py", "> 4096", "> 20")
    assert tilefuzz("fuzz", "function_gemm.py", "--device", "emu:cpu", *QUICK).summary["targets"][0]["refused"] > 0
    edit("function_gemm.py", "t.refusal(NotImplementedError)", "")
    run = tilefuzz("fuzz", "function_gemm.py", "--device", "emu:cpu", *QUICK)
    assert (run.code, run.findings[0]["kind"], run.case()["problem"]["k"]) == (1, "crash", 21)


@pytest.mark.parametrize(
    ("arch", "pins"),
    [
        ("gfx942", ["a_type=f16,bf16,i8", "kpack=1"]),
        ("gfx950", ["b_layout=row", "a_type=bf16,e4m3", "b_type=bf16,e4m3"]),
        ("gfx950", ["kernel=dot_scaled", "tile_k=128"]),
        ("gfx950", ["kernel=dot_scaled", "tile_k=64", "a_type=e2m1"]),
        ("sm_80", ["kernel=dot"]),
        ("sm_90a", ["tile_m=64", "warps=4", "descriptors=1"]),
        ("sm_100a", ["tile_m=64,128", "warps=4", "descriptors=1", "a_type=f16,e4m3", "a_scale=none,row"]),
        ("sm_100a", ["tile_m=128", "tile_n=128", "tile_k=128", "warps=8", "kernel=dot_scaled", "b_layout=col"]),
    ],
)
def test_tritons_kernels_are_right_on_the_emulator(tilefuzz, arch, pins):
    """The pins keep clear of Triton's own bugs, which corpus/ holds."""
    small = [f"{key}=16,32" for key in ("tile_m", "tile_n") if not any(pin.startswith(key) for pin in pins)]
    settings = [word for pin in [*pins, *small] for word in ("--set", pin)]
    run = tilefuzz("fuzz", "triton", "--device", f"emu:{arch}", *settings, "--cases", 96, "--seed", 1, "--jobs", 1)
    assert (run.code, run.summary["targets"][0]["unrunnable"]) == (0, 0)


def test_the_package_installs_with_pip(tmp_path):
    shutil.copytree(ROOT / "python", tmp_path / "source")
    command = [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site", tmp_path / "source"]
    subprocess.run(command, check=True)
    assert (tmp_path / "site/tilefuzz/py.typed").exists()
    subprocess.run([sys.executable, "-c", "from tilefuzz import Declare, Tensor"], cwd=tmp_path / "site", check=True)
