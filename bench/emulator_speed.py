"""Cases a second on the emulator with a warm cache, and the time for an fp8 GEMM of 1024 cubed."""

import argparse
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

from running import ARCHS, ROOT, summary_of


def rate(target: str, cases: int, seed: int) -> float:
    """One worker draws the same cases each time, so its second run compiles nothing."""
    command = ["fuzz", target, f"--device=emu:{ARCHS[target]}", f"--cases={cases}", f"--seed={seed}", "--jobs=1"]
    summary_of(*command)
    return cases / float(summary_of(*command)["seconds"])


def replay_seconds(runs: int, checks: str) -> float:
    """The best of four. The inputs and the reference are made once, and each run is judged."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(json.loads((ROOT / "bench/fp8-1024.json").read_text()) | {"runs": runs}, file)
        file.flush()
        replays = (summary_of("replay", file.name, env={"TILEFUZZ_RACE_CHECKS": checks}) for _ in range(4))
        return min(float(summary["seconds"]) for summary in replays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(ARCHS))
    parser.add_argument("--cases", type=int, default=4000)
    options = parser.parse_args()
    for checks in "01":
        once, often = (replay_seconds(runs, checks) for runs in (1, 6))
        print(f"fp8 1024^3, race checks {checks}\t{(often - once) / 5:.2f} s a run\t{once:.2f} s in all", flush=True)
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        for target in options.targets:
            rates = pool.map(rate, [target] * cores, [options.cases] * cores, range(1, cores + 1))
            print(f"{target} on {ARCHS[target]}\t{sum(rates):.0f}/s on {cores} cores", flush=True)


if __name__ == "__main__":
    main()
