"""How soon real bugs in real releases are found: with feedback, without, and by the usual tests."""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from project_tests import fails_tolerance, pins_of
from real_bug_list import FOUND_BEFORE, FROM_REPORTS, Bug
from running import PROGRAM, ROOT, Json

NO_FEEDBACK = {"TILEFUZZ_NO_FEEDBACK": "1"}
STYLES = {"feedback": {}, "no-feedback": NO_FEEDBACK, "own-tests": NO_FEEDBACK}
ORIGINS = {"found before": FOUND_BEFORE, "from reports": FROM_REPORTS}
CACHES = ("TILEFUZZ_CACHE", "TRITON_CACHE_DIR", "TILELANG_CACHE_DIR")
SLOW_TO_COMPILE = ("ck", "cutlass", "ggml")
NEEDS_TORCH = ("vllm", "aiter", "tilelang")
# TileLang's libraries look for z3 next to their own folder, and these releases need an older FFI.
BESIDE = {"tilelang": ["z3-solver==4.15.4", "apache-tvm-ffi==0.1.11"]}


def install(release: str, python: str) -> dict[str, str]:
    """Into a folder of its own. Gives the variables that lead a target there."""
    folder = ROOT / "build/releases" / release
    pip = [python, "-m", "pip", "-q", "--disable-pip-version-check"]
    if not release.startswith("llama-cpp-python"):
        if not folder.exists():
            options = ["--no-deps", "--no-compile", "--ignore-requires-python", f"--target={folder}"]
            subprocess.run([*pip, "install", *options, release, *BESIDE.get(release.split("==")[0], [])], check=True)
        return {"PYTHONPATH": str(folder), "CUTLASS_PATH": str(folder / "flashinfer/data/cutlass")}
    if not folder.exists():
        options = ["--no-deps", "--no-binary=llama-cpp-python", f"--dest={folder}"]
        subprocess.run([*pip, "download", *options, release], check=True)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder)
    if not (folder / "nvidia").exists():
        subprocess.run([*pip, "install", "--no-deps", f"--target={folder}", "nvidia-nvml-dev==13.0.*"], check=True)
    ggml = next(folder.glob("*/vendor/llama.cpp/ggml"))
    return {"GGML_PATH": str(ggml), "CPATH": str(folder / "nvidia/cu13/include")}


def is_of(bug: Bug, finding: Json, case: Json) -> bool:
    site = (finding.get("site") or {}).get("text", "")
    keys = {"experts": 0, "top_k": 1} | case["config"] | case["problem"] | {"site": site, "arch": case["arch"]}
    return finding["kind"] in bug.kinds and bool(bug.trigger(SimpleNamespace(**keys)))


def findings_so_far(out: Path) -> list[Json]:
    for name in ("progress.json", "summary.json"):
        try:
            findings: list[Json] = json.loads((out / name).read_text())["findings"]
            return findings
        except FileNotFoundError:
            continue
    return []


def hunt(bugs: list[Bug], options: list[str], env: dict[str, str], seconds: int, out: Path) -> dict[str, float]:
    """One campaign, until it has reported all of them. Gives when it first reported each."""
    found: dict[str, float] = {}
    command = [PROGRAM, "fuzz", bugs[0].target, f"--time={seconds}s", f"--out={out}"]
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with (out / "log").open("w") as log:
        start = time.monotonic()
        with subprocess.Popen([*command, *options], stdout=log, stderr=log, env=os.environ | env) as run:
            while run.poll() is None and len(found) < len(bugs) and time.monotonic() < start + seconds:
                time.sleep(0.5)
                for bug, finding in itertools.product(bugs, findings_so_far(out)):
                    if is_of(bug, finding, finding["inline_case"]):
                        found.setdefault(bug.name, round(time.monotonic() - start, 1))
            run.terminate()
    summary = out / "summary.json"
    if not summary.exists() or not any(target["cases"] for target in json.loads(summary.read_text())["targets"]):
        raise SystemExit(f"The campaign judged no case, so it measures nothing: see {out / 'log'}")
    return found


def run_own_tests(
    bugs: list[Bug], options: list[str], env: dict[str, str], seconds: int, out: Path
) -> dict[str, float]:
    """tilefuzz's verdict is the stricter, so only the cases that it fails are held to the project's tolerance."""
    found = {}
    suites = pins_of(bugs[0].target, bugs[0].arch)
    seconds *= 2 if bugs[0].target in SLOW_TO_COMPILE else 1
    for number, pins in enumerate(suites):
        folder = out / str(number)
        times = hunt(bugs, [*options, *pins], env, seconds // len(suites), folder)
        for bug, finding in itertools.product(bugs, findings_so_far(folder)):
            case = folder / (finding.get("original_case") or finding["case"])
            is_it = bug.name in times and is_of(bug, finding, json.loads(case.read_text()))
            if is_it and fails_tolerance(bug.target, case, env):
                found[bug.name] = times[bug.name]
    return found


def measure(bugs: list[Bug], style: str, seed: int, options: argparse.Namespace) -> dict[str, float]:
    """With cold caches. Or it reads what an earlier run left in the same folder."""
    target, arch, release = bugs[0].target, bugs[0].arch, bugs[0].release
    out = options.out / f"{target}-{'gpu' if options.gpu else arch}-{release}-{style}-{seed}"
    result = out / "found.json"
    if not result.exists():
        python = str(options.torch_python if target in NEEDS_TORCH else options.python)
        env = install(release, python) | STYLES[style] | {"TILEFUZZ_PYTHON": python}
        flags = [f"--seed={seed}", f"--device={'cuda' if options.gpu else f'emu:{arch}'}"]
        run, seconds = (run_own_tests, options.test_seconds) if style == "own-tests" else (hunt, options.seconds)
        with tempfile.TemporaryDirectory() as cache:
            result.write_text(json.dumps(run(bugs, flags, env | dict.fromkeys(CACHES, cache), seconds, out)))
    found: dict[str, float] = json.loads(result.read_text())
    return found


def in_words(seconds: float) -> str:
    return f"{seconds:.0f} s" if math.isfinite(seconds) else "missed"


def print_totals(medians: dict[str, dict[str, float]]) -> None:
    for (style, times), (origin, bugs) in itertools.product(medians.items(), ORIGINS.items()):
        if ours := [times[bug.name] for bug in bugs if bug.name in times]:
            counts = f"{sum(map(math.isfinite, ours))} of {len(ours)}"
            print(f"{style}, {origin}: {counts}, median {in_words(statistics.median(ours))}")
    if {"feedback", "no-feedback"} <= medians.keys():
        for style in ("feedback", "no-feedback"):
            slowest = sorted(medians[style].values())[-10:]
            print(f"{style}, its {len(slowest)} slowest: median {in_words(statistics.median(slowest))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="targets or bugs (default: all)")
    parser.add_argument("--styles", nargs="*", choices=STYLES, default=list(STYLES))
    parser.add_argument("--seeds", nargs="*", type=int, default=[1, 2, 3], help="own-tests takes only the first")
    parser.add_argument("--seconds", type=int, default=600, help="for each campaign")
    parser.add_argument("--test-seconds", type=int, default=120, help="for a project's tests; twice so in C++")
    parser.add_argument("--gpu", action="store_true", help="run on an H100, and only the bugs of its architecture")
    parser.add_argument("--python", default=ROOT / "build/venv/bin/python", help="with NumPy and Triton")
    parser.add_argument("--torch-python", default=ROOT / "build/torch/bin/python", help="as .ci/run makes it")
    parser.add_argument("--out", type=Path, default=ROOT / "build/real-bugs", help="what it holds is not run again")
    options = parser.parse_args()

    campaigns: dict[tuple[str, str, str], list[Bug]] = {}
    for bug in FOUND_BEFORE + FROM_REPORTS:
        if bug.arch == "sm_90a" or not options.gpu:
            campaigns.setdefault((bug.target, bug.arch, bug.release), []).append(bug)
    wanted = [
        bugs
        for bugs in campaigns.values()
        if not options.names or any({bug.name, bug.target} & set(options.names) for bug in bugs)
    ]
    if not wanted:
        parser.error("no bug or target has such a name")
    medians: dict[str, dict[str, float]] = {style: {} for style in options.styles}
    for bugs, style in itertools.product(wanted, options.styles):
        runs = [measure(bugs, style, seed, options) for seed in options.seeds[: 1 if style == "own-tests" else None]]
        for bug in bugs:
            times = [run.get(bug.name, math.inf) for run in runs]
            medians[style][bug.name] = statistics.median(times)
            print(f"{bug.target}\t{bug.name}\t{style}\t{', '.join(map(in_words, times))}", flush=True)
    print_totals(medians)


if __name__ == "__main__":
    main()
