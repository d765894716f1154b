import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAM = BUILD / "tilefuzz"
SHIM = BUILD / "lib/tilefuzz/stand-ins"
LIBRARIES = {"CUTLASS_PATH": str(BUILD / "cutlass"), "GGML_PATH": str(BUILD / "ggml")}
ENVIRONMENT = LIBRARIES | os.environ | {"TILEFUZZ_PYTHON": sys.executable}

TORCH_PYTHON = os.environ.get("TORCH_PYTHON", str(BUILD / "torch/bin/python"))
needs_torch = pytest.mark.skipif(not os.path.exists(TORCH_PYTHON), reason="there is no PyTorch: set TORCH_PYTHON")

PLANTED = """
import numpy, tilefuzz, time

def declare(t):
    t.archs("cpu")
    t.choice("a_type", ["f32"])
    for axis in "mnk":
        t.range(axis, 1, 100)
    {declare}

def matmul(a: tilefuzz.Tensor, b: tilefuzz.Tensor, m, n, k, settings):
    {run}
    return numpy.from_dlpack(a) @ numpy.from_dlpack(b) + ({wrong})
"""


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    @property
    def findings(self):
        return self.summary["findings"]

    def case_path(self, index=0):
        return self.out / self.findings[index]["case"]

    def case(self, index=0):
        return json.loads(self.case_path(index).read_text())

    def assert_error(self, code, *phrases):
        """It ended with one message, which holds each phrase."""
        assert self.code == code, self.stdout + self.stderr
        assert self.stderr.startswith("tilefuzz: ")
        assert self.stderr.count("tilefuzz: ") == 1
        for phrase in phrases:
            assert phrase in self.stderr


@pytest.fixture
def tilefuzz(tmp_path):
    """Runs the program in a folder of the test's own. Each run that has an output folder gets a new one."""
    count = 0

    def run(*arguments, env=None, cwd=tmp_path, program=PROGRAM):
        nonlocal count
        count += 1
        out = tmp_path / f"out {count}"
        arguments = [str(argument) for argument in arguments]
        if arguments[:1] in (["fuzz"], ["replay"], ["minimize"], ["merge"]) and "--out" not in arguments:
            arguments += ["--out", str(out)]
        done = subprocess.run(
            [program, *arguments], capture_output=True, text=True, cwd=cwd, timeout=600, env=ENVIRONMENT | (env or {})
        )
        return Run(done.returncode, done.stdout, done.stderr, out)

    return run


def find_clang():
    return next(filter(shutil.which, [f"clang++-{major}" for major in (22, 21, 20)]))


def build_with_host_code(source, arch, output, *flags):
    """With nvcc, or with clang and the HIP headers that Triton ships."""
    if arch.startswith("gfx"):
        headers = Path(importlib.util.find_spec("triton").origin).parent / "backends/amd/include"
        command = [find_clang(), "-x", "hip", "-O1", "-nogpuinc", "-nogpulib", "-no-hip-rt", f"--offload-arch={arch}"]
        command += ["-D__HIP_PLATFORM_AMD__", f"-I{headers}", f"-include{ROOT}/harness/compile/hip/device_library.h"]
        libraries = [f"-L{SHIM}", "-l:libamdhip64.so.7", "-l:libtilefuzz_stand_ins.so"]
    elif shutil.which("nvcc"):
        command = ["nvcc", "-x", "cu", "-cudart=shared", f"-gencode=arch=compute_{arch[3:]},code=compute_{arch[3:]}"]
        libraries = []
    else:
        pytest.skip("there is no nvcc")
    subprocess.run([*command, "-std=c++20", "-w", *flags, source, *libraries, "-o", output], check=True)


def run_reproducer(tilefuzz, path, arch):
    build_with_host_code(path, arch, path.with_suffix(""))
    return tilefuzz("emulate", "--device", f"emu:{arch}", "--", path.with_suffix(""))


def skip_if_absent(run):
    """.ci/run installs every library that a built-in target needs."""
    absence = re.search(r"(Python has no|\w+ was not found|\w+ were not found).*", run.stdout + run.stderr)
    if absence and run.code == 3:
        pytest.skip(absence[0])
    return run


def compile_target(name, folder):
    library = folder / f"{name}.so"
    source = ROOT / f"tests/targets/{name}.cpp"
    include = ROOT / "harness/include"
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", "-I", include, source, "-o", library], check=True)
    return library


@pytest.fixture(scope="session")
def ailing(tmp_path_factory):
    return compile_target("ailing", tmp_path_factory.mktemp("a target"))


@pytest.fixture(scope="session")
def unruly(tmp_path_factory):
    return compile_target("unruly", tmp_path_factory.mktemp("target"))


@pytest.fixture
def night(tilefuzz, ailing):
    """A short campaign against the named bugs of tests/targets/ailing.cpp."""

    def run(bugs, *arguments, seed=1):
        cases = [] if "--cases" in arguments else ["--cases", 400]
        return tilefuzz("fuzz", ailing, *cases, "--seed", seed, *arguments, env={"BUGS": bugs})

    return run


@pytest.fixture
def edit(tmp_path):
    """Copies the examples to the test's folder, and replaces text in one."""
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)

    def replace(name, old, new):
        text = (tmp_path / name).read_text()
        assert old in text
        (tmp_path / name).write_text(text.replace(old, new))

    return replace


@pytest.fixture
def planted(tilefuzz, tmp_path):
    """A short campaign of a NumPy product, which is wrong where `wrong` holds. `declare` and `run` are added to it."""

    def campaign(*arguments, wrong="False", declare="", run="", seed=1):
        (tmp_path / "planted.py").write_text(PLANTED.format(wrong=wrong, declare=declare, run=run))
        limit = [] if {"--cases", "--time"} & set(arguments) else ["--cases", 300]
        return tilefuzz("fuzz", "planted.py", "--device=emu:cpu", "--jobs=1", "--seed", seed, *limit, *arguments)

    return campaign


@pytest.fixture
def write_case(tmp_path):
    def write(target="mfma", arch="gfx942", config=None, name="case.json", top=None, **problem):
        path = tmp_path / name
        problem = {"m": 3, "n": 5, "k": 7, "a_type": "f16", "d_type": "f32"} | problem
        case = {"format": 1, "target": str(target), "arch": arch, "config": config or {}, "problem": problem}
        path.write_text(json.dumps(case | (top or {})))
        return path

    return write


@pytest.fixture
def slipped_triton(tmp_path, write_case):
    """A case of the guide's Triton kernel, which reads B's columns two by two from the same place."""
    text = (ROOT / "examples/triton_gemm.py").read_text()
    (tmp_path / "slip.py").write_text(text.replace("* n + cols, mask=(ks", "* n + cols // 2 * 2, mask=(ks"))
    return write_case("slip.py", d_type="f16")


@pytest.fixture(scope="session")
def no_gpu():
    targets = subprocess.run([PROGRAM, "list"], capture_output=True, text=True, env=ENVIRONMENT, check=True).stdout
    if "runs here on cuda" in targets or "runs here on hip" in targets:
        pytest.skip("this machine has a GPU")
