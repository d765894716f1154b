"""Each case of the project's corpus fails as it records, or else passes."""

import importlib.util
import json
import os

import pytest
from conftest import BUILD, ROOT, TORCH_PYTHON, skip_if_absent

# These libraries are slow to compile or import, so only these cases run. WHOLE_CORPUS=1 runs the others too.
SLOW = {
    "cutlass": ["sm100-grouped-nvfp4", "scale-of-256-rows"],
    "ck": ["permuted-n-scales"],
    "ggml": ["odd-n-with-experts"],
    "vllm": ["tile-k-over-block", "wna16-k-tail"],
}
WRAPPERS = ("vllm", "aiter", "tilelang")
# The other cases run on the oldest CUTLASS that the target takes.
ON_NEWEST_CUTLASS = ("grid-past-limit", "grouped-swizzle", "sm100-grouped-nvfp4", "sm120-fp8", "sm120-nvfp4")


def with_torch(folder):
    """The Python that has PyTorch borrows this one's AITER."""
    if not os.path.exists(TORCH_PYTHON):
        pytest.skip("there is no PyTorch: set TORCH_PYTHON")
    if aiter := importlib.util.find_spec("aiter"):
        (folder / "aiter").symlink_to(aiter.submodule_search_locations[0])
    return {"TILEFUZZ_PYTHON": TORCH_PYTHON, "PYTHONPATH": str(folder), "TILELANG_CACHE_DIR": str(folder / "cache")}


@pytest.mark.parametrize("path", sorted((ROOT / "corpus").rglob("*.json")), ids=lambda path: path.stem)
def test_the_case(tilefuzz, path, tmp_path, no_gpu):
    """One that cannot run here is only read, and is skipped."""
    case = json.loads(path.read_text())
    target = case["target"]
    only_read = path.stem not in SLOW.get(target, [path.stem]) and "WHOLE_CORPUS" not in os.environ
    env = dict.fromkeys(["CUTLASS_PATH", "CK_PATH", "GGML_PATH"], "absent") if only_read else {}
    if target == "ggml":
        env["HIP_PATH"] = os.environ.get("HIP_PATH", str(BUILD / "hip6/triton/backends/amd"))
    if path.stem in ON_NEWEST_CUTLASS and not only_read:
        env["CUTLASS_PATH"] = str(BUILD / "flashinfer/flashinfer/data/cutlass")
    run = tilefuzz("replay", path, env=with_torch(tmp_path) if target in WRAPPERS and not only_read else env)
    if target in (*SLOW, *WRAPPERS, "aiter-asm") and not only_read:
        skip_if_absent(run)
    if target in ("cublaslt", "torch", "jax") or only_read:
        assert (run.code, run.summary["targets"][0]["unrunnable"]) == (3, 1)
        slow = "it is slow to start; WHOLE_CORPUS=1 runs it"
        pytest.skip(f"{path.relative_to(ROOT)}: {slow if only_read else run.stdout.splitlines()[0].split(': ', 2)[2]}")
    elif "finding" not in case:
        assert (run.code, run.summary["cases"]) == (0, 1)
    elif path.stem in ("pair-direct-epilogue", "scales-not-loaded"):  # The emulator also sees what causes these.
        assert (run.code, case["finding"]["reason"] in run.stdout) == (1, True)
    elif path.stem == "mixed-input-cluster":  # Which outputs are wrong varies with the race that causes it.
        assert [finding["kind"] for finding in run.findings] == ["race"]
    elif case["finding"]["kind"] != "mismatch":  # Their details hold source lines and paths.
        # A kernel runs on after a race, and may fail again. The order of its workgroups decides which comes first.
        assert case["finding"]["kind"] in [finding["kind"] for finding in run.findings]
    else:
        assert [(f["kind"], f["detail"]) for f in run.findings] == [
            (case["finding"]["kind"], case["finding"]["detail"])
        ]
