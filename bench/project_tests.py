"""Each project's own style of test: the grid that its suite parametrises, as pins, with normal inputs and a tolerance.

These are models of the suites, as far as our adapters can say the same. They are not the suites themselves.
"""

import json
import math
from pathlib import Path

from running import call

DENSE = "a_pad=0 b_pad=0 d_pad=0"
NO_SCALES = "a_scale=none b_scale=none"
TRITON_DEFAULTS = "split_k=1 descriptors=0 dots=1 kpack=1 waves_per_eu=0 fp_fusion=1 d_layout=row"

SUITES = {
    "triton": [
        # test_simple_matmul, and the tests of dot_scaled.
        f"kernel=dot edges=wrapped m=1024 n=512 k=256 tile_m=32,64,128 tile_n=16,32,128 tile_k=16,32,64 warps=4,8 "
        f"stages=2,3 a_layout=row b_layout=row {NO_SCALES} {DENSE} {TRITON_DEFAULTS}",
        f"kernel=dot_scaled m=256 n=256 k=256 tile_m=128 tile_n=128 tile_k=64,128 warps=4,8 stages=1,3 "
        f"{DENSE} {TRITON_DEFAULTS}",
    ],
    # test_tilelang_kernel_gemm.py.
    "tilelang": [
        "m=512,504,531 n=1024,992,1041 k=768,744,783 tile_m=64,128 tile_n=64,128,256 tile_k=32,64 threads=128 "
        "stages=2,3 policy=Square a_from=shared stores=direct panel=0 persistent=0"
    ],
    # test_fused_moe_wn16 and test_block_fp8.py, with the tiles that vLLM picks.
    "vllm": [
        "shipped=1 kernel=moe_wna16 m=1,32,222 n=128,1024 k=128,1024 experts=8 top_k=2,6 b_scale=1x64,1x128",
        "shipped=1 kernel=block_fp8 m=1,7,83 n=128,512 k=256,3884,4096",
    ],
    # test_fused_moe_int4_w4a16.
    "aiter": ["shipped=1 b_type=u4 m=1,4,8 n=32,64,96 k=64,128,256 experts=2,4,16 top_k=1,2,4"],
    # Whole tiles, of the sizes of its examples.
    "ck": [f"m_repeat=4 n_repeat=2,4 m=128,256 n=1024 k=512 {DENSE}"],
    # test-backend-ops.
    "ggml": ["experts=0 n=16 m=1..9 k=256 batch=1,3", "experts=4,8 top_k=1,2,4 n=512 m=1,32,129 k=256 batch=1"],
    # TestAll, whose swizzle is 1 or 4.
    "cutlass": [f"tile_m=64,128 tile_n=64,128 k_bytes=128 m=16,464 n=16,480 k=16,624 swizzle=1,4 {DENSE}"],
}
TOLERANCES = {"triton": 3e-2, "vllm": 2e-2, "aiter": 1e-1, "tilelang": 1e-2, "ck": 1e-2, "cutlass": 1e-2}
GGML_SQUARED_ERROR = 5e-4


def pins_of(target: str, arch: str) -> list[list[str]]:
    """The triton target has no dot_scaled on gfx942."""
    suites = [pins for pins in SUITES[target] if arch != "gfx942" or "kernel=dot_scaled" not in pins]
    return [[f"--set={pin}" for pin in [*pins.split(), "encoding=bounded-normal"]] for pins in suites]


def fails_tolerance(target: str, case: Path, env: dict[str, str]) -> bool:
    """A case that does not compile, or does not run to its end, fails too."""
    done = call("map", case, "--format=json", env=env | {"TILEFUZZ_RACE_CHECKS": "0"})
    if not done.stdout.startswith("{"):
        return True
    pairs = [(float(cell[1]), float(cell[2])) for cell in json.loads(done.stdout)["cells"]]
    if target == "ggml":
        error = math.fsum((seen - right) ** 2 for seen, right in pairs)
        return not error <= GGML_SQUARED_ERROR * math.fsum(right**2 for _, right in pairs)
    return not all(abs(seen - right) <= TOLERANCES[target] * (1 + abs(right)) for seen, right in pairs)
