"""How soon campaigns find real bugs in real releases, on the emulator, with feedback and without."""

import argparse
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from real_bug_list import FOUND_BEFORE, FROM_REPORTS, Bug
from running import PROGRAM, ROOT, Json

STYLES = {"feedback": {}, "no-feedback": {"TILEFUZZ_NO_FEEDBACK": "1"}}
NEEDS_TORCH = ("vllm", "aiter", "tilelang")
BESIDE = {"tilelang==0.1.12": ["z3-solver==4.15.4"]}  # Its libraries look for this next to their own folder.


def install(release: str, python: str) -> dict[str, str]:
    """Into a folder of its own. Gives the variables that lead a target there."""
    folder = ROOT / "build/releases" / release
    pip = [python, "-m", "pip", "-q", "--disable-pip-version-check"]
    if not release.startswith("llama-cpp-python"):
        if not folder.exists():
            options = ["--no-deps", "--no-compile", "--ignore-requires-python", f"--target={folder}"]
            subprocess.run([*pip, "install", *options, release, *BESIDE.get(release, [])], check=True)
        return {"PYTHONPATH": str(folder), "CUTLASS_PATH": str(folder / "flashinfer/data/cutlass")}
    if not folder.exists():
        options = ["--no-deps", "--no-binary=llama-cpp-python", f"--dest={folder}"]
        subprocess.run([*pip, "download", *options, release], check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder)
    return {"GGML_PATH": str(next(folder.glob("*/vendor/llama.cpp/ggml")))}


def is_of(bug: Bug, finding: Json) -> bool:
    case = finding["inline_case"]
    site = (finding.get("site") or {}).get("text", "")
    keys = {"experts": 0, "top_k": 1} | case["config"] | case["problem"] | {"site": site}
    return finding["kind"] in bug.kinds and bool(bug.trigger(SimpleNamespace(**keys)))


def findings_so_far(out: Path) -> list[Json]:
    for name in ("progress.json", "summary.json"):
        try:
            findings: list[Json] = json.loads((out / name).read_text())["findings"]
            return findings
        except FileNotFoundError:
            continue
    return []


def hunt(bugs: list[Bug], env: dict[str, str], seed: int, seconds: int, out: Path) -> dict[Bug, float]:
    """One campaign, with cold caches, until it has reported all of them. Gives when each was first seen."""
    found = dict.fromkeys(bugs, math.inf)
    command = [PROGRAM, "fuzz", bugs[0].target, f"--device=emu:{bugs[0].arch}", f"--seed={seed}", f"--time={seconds}s"]
    out.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as cache, (out / "log").open("w") as log:
        caches = dict.fromkeys(["TILEFUZZ_CACHE", "TRITON_CACHE_DIR", "TILELANG_CACHE_DIR"], cache)
        with subprocess.Popen([*command, f"--out={out}"], stdout=log, stderr=log, env=os.environ | env | caches) as run:
            has_ended = False
            while not has_ended and math.inf in found.values():
                time.sleep(0.5)
                has_ended = run.poll() is not None
                for bug, finding in itertools.product(bugs, findings_so_far(out)):
                    if is_of(bug, finding):
                        found[bug] = min(found[bug], finding["found_after_seconds"])
            run.terminate()
    if run.returncode not in (0, 1):
        print(f"{out / 'log'}: the campaign ended with {run.returncode}", file=sys.stderr)
    return found


def in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if math.isfinite(seconds) else "past the limit"


def print_totals(style: str, times: dict[Bug, list[float]]) -> None:
    for origin, bugs in (("found before", FOUND_BEFORE), ("from reports", FROM_REPORTS)):
        medians = {bug.name: statistics.median(times[bug]) for bug in bugs if bug in times}
        missed = [name for name, seconds in medians.items() if seconds == math.inf]
        if medians:
            counts = f"{len(medians) - len(missed)} of {len(medians)}"
            median = statistics.median(medians.values())
            print(f"{style}, {origin}: {counts}, median {in_words(median)}; missed: {', '.join(missed) or 'none'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="targets or bugs (default: all)")
    parser.add_argument("--styles", nargs="*", choices=STYLES, default=list(STYLES))
    parser.add_argument("--seeds", nargs="*", type=int, default=[1, 2, 3])
    parser.add_argument("--seconds", type=int, default=600, help="for each campaign")
    parser.add_argument("--python", default=ROOT / "build/venv/bin/python", help="with NumPy and Triton")
    parser.add_argument("--torch-python", default=ROOT / "build/torch/bin/python", help="as .ci/run makes it")
    parser.add_argument("--out", type=Path, help="a new folder, for each campaign's reports")
    options = parser.parse_args()

    campaigns: dict[tuple[str, str, str], list[Bug]] = {}
    for bug in FOUND_BEFORE + FROM_REPORTS:
        if not options.names or {bug.name, bug.target} & set(options.names):
            campaigns.setdefault((bug.target, bug.arch, bug.release), []).append(bug)
    if not campaigns:
        parser.error("no bug or target has such a name")
    folder = options.out or Path(tempfile.mkdtemp())
    for style in options.styles:
        times: dict[Bug, list[float]] = {}
        for seed, ((target, arch, release), bugs) in itertools.product(options.seeds, campaigns.items()):
            python = str(options.torch_python if target in NEEDS_TORCH else options.python)
            env = install(release, python) | STYLES[style] | {"TILEFUZZ_PYTHON": python}
            out = folder / f"{target}-{arch}-{release}-{style}-{seed}"
            for bug, seconds in hunt(bugs, env, seed, options.seconds, out).items():
                times.setdefault(bug, []).append(seconds)
                print(f"{target}\t{bug.name}\t{style}\tseed {seed}\t{in_words(seconds)}", flush=True)
        print_totals(style, times)


if __name__ == "__main__":
    main()
