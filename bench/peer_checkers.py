"""Gives other checkers the mutants of `mutants.py --waits`: wgmma's to racecheck on a GPU, tcgen05's to sentryward."""

import argparse
import json
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutants import SYNCHRONISING, Mutant, all_mutants, deletions, patch_of
from running import ARCHS, PROGRAM, Json, call

# A mutant may wait for ever, and a GPU is not to be left spinning.
BOUNDED_WAIT = """@@
-    for (unsigned passed = 0; passed == 0;) {
+    const long long start = clock64();
+    for (unsigned passed = 0; passed == 0;) {
+      if (clock64() - start > 1LL << 33) __trap();
"""
# sentryward sees that a wait has succeeded only if the loop branches on the wait's own predicate.
DIRECT_WAIT = """@@
-          "}"
-          : "=r"(passed)
+          "@!p bra again; mov.u32 %0, 1; }"
+          : "=r"(passed)
@@
-          "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2; \
selp.u32 %0, 1, 0, p; "
+          "{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2; "
"""
# Whole tiles, and two stages that are each filled three times.
M, N, K = 128, 32, 96
TILE = {"atom_n": N, "a_major": "k_major", "b_major": "k_major", "k_repeat": 1, "stages": 2, "split_k": 1, "swizzle": 0}
WGMMA = TILE | {"warpgroups": 1, "promotes": 0}
TCGEN05 = TILE | {"a_from": "shared", "load_shape": "32x32b", "m_tiles": 1, "scale_block": 0, "loads": "cp_async"}
CONFIGS = {
    "wgmma": [WGMMA | {"loads": x, "a_from": y} for x in ("cp_async", "tma") for y in ("shared", "registers")],
    "tcgen05": [TCGEN05 | {"ctas": 1, "atom_m": 128}],  # sentryward does not take our pairs.
}


def write_case(path: Path, target: str, config: Json) -> None:
    problem = {"m": M, "n": N, "k": K, "a_type": "f16", "b_type": "f16", "d_type": "f32", "b_layout": "col"}
    case = {"format": 1, "target": target, "arch": ARCHS[target], "faults": ["mutant"]}
    path.write_text(json.dumps(case | {"config": config, "problem": problem}))


def racecheck(folder: Path) -> str:
    command = ["env", f"TILEFUZZ_PATCH={folder / 'mutant.patch'}", "compute-sanitizer", "--tool=racecheck"]
    command += ["--target-processes=all", PROGRAM, "replay", str(folder / "case.json"), "--device=cuda"]
    output = subprocess.run([*command, "--watchdog=60s"], capture_output=True, text=True).stdout
    summary = re.search(r"RACECHECK SUMMARY: .*\((\d+) errors?, (\d+) warnings?", output)
    if summary is None:
        return "no summary: " + output[-200:]
    return "race" if summary[1] != "0" else "warning" if summary[2] != "0" else "clean"


def launch_of(ptx: bytes) -> Json:
    """In sentryward's terms. The offsets are those of kernels/tiled/device/arguments.h."""
    matrices = {"a": (0, K), "b": (32, K), "d": (96, N)}
    numbers = [(at + 8 * i, "s64", x) for at, ld in matrices.values() for i, x in enumerate((0, ld, 1), start=1)]
    numbers += [(256 + 4 * i, "s32", x) for i, x in enumerate((M, N, K, 1, 0, 1))] + [(280, "f32", 1), (284, "f32", 0)]
    pointers = [(at, "pointer", None) for at in (64, 128, 160, 192, 224, 232, 240, 248)]
    # It cannot tell that a pointer is aligned, so it is told that the copies take their aligned path.
    branches = re.finditer(rb"and\.b64\s+%rd\d+, %rd\d+, 15;(?:\n.*){1,6}?\bbra\b", ptx)
    return {
        "branch_decisions": [{"line": ptx.count(b"\n", 0, x.end()) + 1, "taken": False} for x in branches],
        "schema": "spverify.kernel-input/v1",
        "entry": "gemm",
        "launch": {"grid_dim": [1, 1, 1], "block_dim": [192, 1, 1], "dynamic_shared_bytes": 16384},
        "declarations": [
            {"parameter": 0, "offset": at, "type": "pointer", "space": "global", "object": name}
            for name, (at, _) in matrices.items()
        ],
        "arguments": [{"parameter": 0, "offset": at, "type": kind, "value": x} for at, kind, x in numbers + pointers],
    }


def sentryward(folder: Path) -> str:
    call(
        "replay", folder / "case.json", env={"TILEFUZZ_PATCH": f"{folder}/mutant.patch", "TILEFUZZ_CACHE": str(folder)}
    )
    compiled = b"".join(path.read_bytes() for path in folder.glob("v1/*"))
    ptx = max(re.findall(rb"\.version \d[\t\n -~]*}", compiled), key=len)
    (folder / "kernel.ptx").write_bytes(ptx)
    (folder / "input.json").write_text(json.dumps(launch_of(ptx)))
    command = ["sentryward", "kernel.ptx", "--input=input.json", "--timeout=120"]
    return str(json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)["result"])


CHECKERS = {"racecheck": ("wgmma", BOUNDED_WAIT, racecheck), "sentryward": ("tcgen05", DIRECT_WAIT, sentryward)}


def verdicts(checker: str, mutant: Mutant) -> list[str]:
    """One for each config."""
    target, wait, check = CHECKERS[checker]
    found = []
    for config in CONFIGS[target]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "mutant.patch").write_text(patch_of(mutant) + wait)
            write_case(folder / "case.json", target, config)
            found.append(check(folder))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checker", choices=CHECKERS)
    parser.add_argument("--parallel", type=int, default=1, help="mutants at a time")
    options = parser.parse_args()
    target = CHECKERS[options.checker][0]
    mutants = list(all_mutants({target: SYNCHRONISING[target]}, deletions))
    mutants.insert(0, Mutant(target, "nothing deleted", mutants[0].before, mutants[0].before[-1]))
    with ThreadPoolExecutor(options.parallel) as pool:
        for mutant, found in zip(mutants, pool.map(lambda x: verdicts(options.checker, x), mutants), strict=True):
            print(", ".join(found), mutant.place, mutant.line.strip(), sep="\t", flush=True)


if __name__ == "__main__":
    main()
