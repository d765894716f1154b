"""The usual style of test: a fixed list of tiles and shapes, normal inputs, and a tolerance."""

import copy
import functools
import json
import math
import tempfile
from pathlib import Path

from running import ARCHS, Json, call, summary_of

CONFIGS = 12
SHAPES = [(16, 16, 256), (64, 64, 64), (128, 128, 128), (127, 65, 96)]
RTOL, ATOL = 1e-2, 1e-2
NMSE = 5e-4


@functools.cache
def fixed_list(target: str) -> list[Json]:
    """The first build keys of a clean campaign, each with its types, scales and epilogue, on dense tensors."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["fuzz", target, f"--device=emu:{ARCHS[target]}", "--cases=700", "--seed=1", "--jobs=1"]
        summary_of(*command, "--corpus", folder)
        drawn = [json.loads(path.read_text()) for path in sorted(Path(folder).rglob("*.json"))]
    configs = {json.dumps(case["config"]): case for case in drawn}
    cases = []
    for base in list(configs.values())[:CONFIGS]:
        for m, n, k in SHAPES:
            case = copy.deepcopy(base) | {"inputs": {"encoding": "bounded-normal", "seed": 1}, "runs": 1}
            problem = case["problem"]
            problem |= {key: 0 for key in problem if key.endswith(("_pad", "_offset"))}
            problem |= {"m": m, "n": n, "k": k, "batch": min(problem["batch"], 2)}
            problem["groups"] = [m // 2, m - m // 2] if problem["groups"] else []
            cases.append(case)
    return cases


def failures(case: Json) -> set[str] | None:
    """Which tests a case fails, or None if it is not legal. A kernel that the emulator stops fails both."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(case, file)
        file.flush()
        done = call("map", file.name, "--format=json", env={"TILEFUZZ_RACE_CHECKS": "0"})
    if done.returncode == 2:
        return None
    if not done.stdout.startswith("{"):
        return {"allclose", "nmse"}
    pairs = [(float(cell[1]), float(cell[2])) for cell in json.loads(done.stdout)["cells"]]
    failed = set()
    if not all(abs(seen - right) <= ATOL + RTOL * abs(right) for seen, right in pairs):
        failed.add("allclose")
    if not math.fsum((seen - right) ** 2 for seen, right in pairs) <= NMSE * math.fsum(right**2 for _, right in pairs):
        failed.add("nmse")
    return failed


@functools.cache
def suite(target: str) -> list[Json]:
    """Those of the list that the kernel passes as it is: nobody keeps a test that fails."""
    return [case for case in fixed_list(target) if failures(case) == set()]


def tests_that_catch(target: str, fault: str) -> set[str]:
    caught: set[str] = set()
    for case in suite(target):
        caught |= failures(case | {"faults": [fault]}) or set()
        if len(caught) == 2:
            break
    return caught
