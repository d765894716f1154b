"""Python wrappers, with torch tensors, on an emulated GPU. They run in the Python that .ci/run gives PyTorch."""

import shutil
import subprocess
import textwrap

import pytest
from conftest import BUILD, ENVIRONMENT, ROOT, TORCH_PYTHON, needs_torch

PACKAGE = str(BUILD / "lib/tilefuzz/python")
WITH_TORCH = {"TILEFUZZ_PYTHON": TORCH_PYTHON}
pytestmark = needs_torch

TARGET = """
import torch, triton
from test_wrapper import gemm, product
{top}

def declare(t):
    t.archs("sm_90a", "gfx942")
    t.choice("a_type", ["f16"])
    for axis in "mnk":
        t.range(axis, 1, 70)

def matmul(a, b, m, n, k):
    {body}
"""


@pytest.fixture(autouse=True)
def wrapper(tmp_path):
    shutil.copy(ROOT / "examples/test_wrapper.py", tmp_path)

    def replace(old, new):
        text = (tmp_path / "test_wrapper.py").read_text()
        assert old in text
        (tmp_path / "test_wrapper.py").write_text(text.replace(old, new))

    return replace


@pytest.fixture
def campaign(tilefuzz, tmp_path):
    def fuzz(*body, top="", arch="sm_90a", options=("--cases=30",)):
        (tmp_path / "target.py").write_text(TARGET.format(top=top, body="\n    ".join(body)))
        return tilefuzz("fuzz", "target.py", f"--device=emu:{arch}", "--seed=1", "--jobs=1", *options, env=WITH_TORCH)

    return fuzz


@pytest.fixture
def emulate(tilefuzz, tmp_path):
    def run(text, *command, arch="sm_90a"):
        (tmp_path / "test_own.py").write_text(textwrap.dedent(text))
        return tilefuzz("emulate", f"--device=emu:{arch}", "--", TORCH_PYTHON, *command, "test_own.py")

    return run


def run_python(folder, *arguments):
    environment = ENVIRONMENT | {"PYTHONPATH": PACKAGE}
    return subprocess.run([TORCH_PYTHON, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("arch", ["sm_90a", "gfx942"])
def test_each_config_of_an_autotuned_kernel_is_judged(campaign, arch):
    run = campaign("return product(a, b)", arch=arch, options=["--cases=100"])
    (target,) = run.summary["targets"]
    assert (run.code, target["cases"], target["unrunnable"]) == (0, 100, 0)
    configs = target["values"]["gemm_config"]
    assert {name for name, seen in configs.items() if seen["cases"]} == {"BLOCK16_STEP16", "BLOCK32_STEP32"}


def test_a_pruned_config_is_refused_and_a_hook_runs(campaign):
    top = "gemm.early_config_prune = lambda configs, *_, **__: configs[:1]\n"
    top += "ran = []\ngemm.configs[0].pre_hook = ran.append"
    run = campaign("d = product(a, b)", "assert ran.pop()['BLOCK'] == 16", "return d", top=top, options=["--cases=100"])
    configs = run.summary["targets"][0]["values"]["gemm_config"]
    assert (run.code, configs["BLOCK32_STEP32"]["cases"]) == (0, 0)
    assert "the autotuner prunes this value of gemm_config" in run.stdout


def test_a_temporary_is_guarded_and_poisoned(campaign):
    launch = "gemm.fn[triton.cdiv(m, 16), triton.cdiv(n, 16)](a, b, d, m, n, k, 16, 16, num_warps=2)"
    short = "d = torch.empty(m * n - 1, dtype=a.dtype, device='cuda')"
    options = ["--cases=4", "--set=m=3", "--set=n=5", "--set=k=2"]
    run = campaign(short, launch, "return torch.cat([d, d[:1]]).view(m, n)", options=options)
    assert "writes 2 bytes at offset 2 of the tensor d, which has 2 bytes" in run.findings[0]["reason"]
    run = campaign("return product(a, b) + 0 * torch.empty_like(a)[0, 0]", options=options)
    assert "is nan" in run.findings[0]["detail"].lower()


def test_a_case_with_no_launch_is_no_pass(campaign):
    options = ["--time=1s"]
    run = campaign("return a @ b", options=options)
    assert (run.code, run.summary["cases"]) == (3, 0)
    assert "torch's matmul runs in cuBLAS" in run.summary["targets"][0]["reasons"]["unrunnable"].popitem()[0]
    run = campaign("return (a[:, :, None].float() * b).sum(1).half()", options=options)
    assert (run.code, run.summary["cases"]) == (3, 0)
    assert list(run.summary["targets"][0]["reasons"]["unchecked"]) == ["no kernel was launched"]


def test_host_descriptors(tilefuzz, emulate):
    run = emulate("""
        import torch, triton, triton.language as tl
        from triton.tools.tensor_descriptor import TensorDescriptor

        @triton.jit
        def double(source, result):
            result.store([0, 0], 2 * source.load([1, 8]))

        x = torch.arange(3 * 24, device="cuda").view(3, 24).half()
        y = torch.empty(2, 16, dtype=x.dtype, device=x.device)
        double[1,](*(TensorDescriptor.from_tensor(each, [8, 16]) for each in (x, y)))
        assert torch.equal(y, 2 * x[1:, 8:])
    """)
    assert run.code == 0, run.stderr


def test_device_descriptors_clusters_and_heuristics(emulate):
    run = emulate("""
        import torch, triton, triton.language as tl

        @triton.heuristics({"SIZE": lambda arguments: arguments["x"].shape[0]})
        @triton.jit
        def square(x, y, factor, TMA: tl.constexpr, SIZE: tl.constexpr):
            index = tl.arange(0, SIZE)[:, None] * SIZE + tl.arange(0, SIZE)
            if TMA:
                tile = tl.make_tensor_descriptor(x, [SIZE, SIZE], [SIZE, 1], [SIZE, SIZE]).load([0, 0])
            else:
                tile = tl.load(x + index)
            tl.store(y + index, factor * tile * tile)

        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        x = torch.randint(-2, 3, (128, 128), device="cuda").half()
        for options in ({"TMA": False, "num_ctas": 2}, {"TMA": True, "launch_pdl": True}):
            y = torch.empty(128, 128, device="cuda")
            square[1,](x, y, 0.5, **options)
            assert torch.equal(y, 0.5 * x.float() * x)
    """)
    assert run.code == 0, run.stderr


def test_tensors_know_their_device(emulate):
    run = emulate(
        """
        import torch

        host = torch.ones(4)
        x = host.cuda()
        assert (host.device.type, x.device, x.get_device(), x[1:].is_cuda) == ("cpu", torch.device("cuda", 0), 0, True)
        assert all(each.is_cuda for each in (x + 1, host.to("cuda:0"), host.to(x), torch.zeros_like(x), x.new_ones(2)))
        assert not any(each.is_cuda for each in (x.cpu(), x.to(host), torch.empty_like(x, device="cpu"), host.copy_(x)))
        x.add_(1), x.cpu().add_(1)
        assert (host.tolist(), x.tolist(), x.cuda() is x) == ([1] * 4, [2] * 4, True)
        assert torch.nn.Linear(2, 2).cuda().weight.is_cuda
        assert torch.rand(2, device="cuda", generator=torch.Generator("cuda")).is_cuda
        with torch.device("cuda"):
            assert torch.empty(3).isnan().all() and torch.ones(3).is_cuda
        properties = torch.cuda.get_device_properties(0)
        assert (properties.gcnArchName, properties.warp_size, bool(torch.version.hip)) == ("gfx942", 64, True)

        @torch.library.custom_op("own::fill", mutates_args=(), device_types="cuda")
        def fill(like: torch.Tensor) -> torch.Tensor:
            assert like.is_cuda
            return torch.ones(1, device=like.device)

        assert fill(x).is_cuda
    """,
        arch="gfx942",
    )
    assert run.code == 0, run.stderr


def test_existing_tests_fail_one_by_one_with_their_line(emulate):
    run = emulate(
        """
        import pytest, torch
        from test_wrapper import gemm

        @pytest.mark.parametrize("size", [255, 256, 254])
        def test_own(size):
            kept = [torch.ones(16, 16, device="cuda").half() for _ in range(80)]
            d = torch.empty(size, dtype=torch.half, device="cuda")
            for a in kept:  # More than the emulator maps at once.
                gemm[1, 1](a, a, d, 16, 16, 16)
            assert d.eq(16).all()
    """,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
    )
    assert (run.code, "2 failed, 1 passed" in run.stdout) == (1, True), run.stdout
    assert "FAILED test_own.py::test_own[255]" in run.stdout
    assert "of the tensor d, which has 508 bytes\nE       at test_wrapper.py:28" in run.stdout


def test_a_decorated_test_finds_a_slip_and_replays_it_first(tilefuzz, wrapper, tmp_path):
    def run_pytest(*options):
        plugin = ["-p", "tilefuzz._pytest_plugin", "-p", "no:cacheprovider", "--tilefuzz-device=emu:sm_90a"]
        return run_python(tmp_path, "-m", "pytest", *plugin, "--tilefuzz-jobs=1", *options, "test_wrapper.py")

    wrapper("tl.cdiv(k, STEP)", "(k + 15) // STEP")
    failed = run_pytest("--tilefuzz-seed=1", "--tilefuzz-cases=200")
    assert failed.returncode == 1
    assert "FINDING: mismatch in test_product where gemm_config == BLOCK32_STEP32" in failed.stdout
    (case,) = tmp_path.glob(".tilefuzz/reports/*/findings/*.json")
    assert tilefuzz("replay", case, env=WITH_TORCH).code == 1
    (reproducer,) = tmp_path.glob(".tilefuzz/reports/*/reproducers/*.py")
    assert "FAILED: " in tilefuzz("emulate", "--device=emu:sm_90a", "--", TORCH_PYTHON, reproducer).stdout

    known = shutil.copy(case.parents[1] / "known.json", tmp_path)
    assert run_pytest("--tilefuzz-cases=20", "--tilefuzz-seed=1", f"--tilefuzz-known={known}").returncode == 0
    assert run_pytest("--tilefuzz-cases=3").returncode == 1
    wrapper("(k + 15) // STEP", "tl.cdiv(k, STEP)")
    assert run_pytest("--tilefuzz-cases=20").returncode == 0


@pytest.mark.parametrize(
    ("library", "why"),
    [("libcuda.so.1", "the runtime shim for CUDA and HIP lacks cuGraphLaunch"), ("libabsent.so", "an import fails")],
)
def test_a_function_that_cannot_be_loaded_is_no_finding(tilefuzz, write_case, tmp_path, library, why):
    lines = ["import ctypes", "def declare(t):", '    t.archs("sm_90a")', '    t.choice("a_type", ["f16"])']
    lines += ['    t.choice("d_type", ["f32"])', "def matmul(out):", f"    ctypes.CDLL({library!r}).cuGraphLaunch()"]
    (tmp_path / "graphs.py").write_text("\n".join(lines))
    run = tilefuzz("replay", write_case("graphs.py", "sm_90a"))
    assert (run.code, run.findings) == (3, []), run.stdout + run.stderr
    assert why in run.stdout
