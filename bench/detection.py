"""How soon each seeded fault is found and shrunk, beside the same with no feedback, and the usual tests."""

import argparse
import math
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import usual_tests
from running import ARCHS, PROGRAM, first_finding, seeded_faults, summary_of

STYLES = ["fuzz", "no-feedback", "usual"]


def campaign(target: str, fault: str, gpu: str | None) -> list[str]:
    """The emulator gets one worker."""
    device = [f"--device={gpu}"] if gpu else [f"--device=emu:{ARCHS[target]}", "--jobs=1"]
    return ["fuzz", target, *device, f"--fault={fault}", "--max-findings=1", "--time=60s", "--seed=1"]


def hunt(command: list[str], out: Path | None) -> tuple[float, float]:
    """The seconds to find it, and from then to its report, with a cold cache."""
    with tempfile.TemporaryDirectory() as cache:
        summary = summary_of(*command, env={"TILEFUZZ_CACHE": cache}, out=out)
    found = min((finding["found_after_seconds"] for finding in summary["findings"]), default=math.inf)
    return found, summary["seconds"] - found if summary["findings"] else math.inf


def time_to_find(command: list[str], env: dict[str, str], program: str = PROGRAM) -> float:
    finding = first_finding(*command, env=env, program=program)
    return finding["found_after_seconds"] if finding else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="targets or faults (default: all)")
    parser.add_argument("--styles", nargs="*", choices=STYLES, default=STYLES)
    parser.add_argument("--parallel", type=int, default=1, help="faults at a time")
    parser.add_argument("--gpu", help="fuzz on this device, such as cuda, with every core")
    parser.add_argument("--out", type=Path, help="keep each fault's findings under this folder")
    parser.add_argument("--earlier", help="an earlier release's program, to time on the faults that it has")
    options = parser.parse_args()

    def measure(pair: tuple[str, str]) -> dict[str, float]:
        row: dict[str, float] = {}
        command = campaign(*pair, options.gpu)
        if "fuzz" in options.styles:
            row["found"], row["shrunk"] = hunt(command, options.out and options.out.joinpath(*pair))
        if "no-feedback" in options.styles:
            row["no-feedback"] = time_to_find(command, {"TILEFUZZ_NO_FEEDBACK": "1"})
        if options.earlier:
            row |= {"now": time_to_find(command, {}), "earlier": time_to_find(command, {}, options.earlier)}
        if "usual" in options.styles:
            caught = usual_tests.tests_that_catch(*pair)
            row |= {test: test in caught for test in ("allclose", "nmse")}
        print("\t".join([*pair, *(f"{name}={value:.3g}" for name, value in row.items())]), flush=True)
        return row

    faults = seeded_faults(options.names, options.earlier or PROGRAM)
    with ThreadPoolExecutor(options.parallel) as pool:
        if "usual" in options.styles:
            targets = sorted({target for target, _ in faults})
            for target, cases in zip(targets, pool.map(usual_tests.suite, targets), strict=True):
                print(f"{target}: the usual tests have {len(cases)} cases", flush=True)
        rows = list(pool.map(measure, faults))
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name in ("allclose", "nmse"):
            print(f"{name}: {sum(values)} of {len(rows)}")
        else:
            times = f"median {statistics.median(values):.2f} s, most {max(values):.1f} s"
            print(f"{name}: {sum(map(math.isfinite, values))} of {len(rows)}, {times}")


if __name__ == "__main__":
    main()
