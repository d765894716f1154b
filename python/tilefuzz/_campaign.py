"""Runs `tilefuzz fuzz` from Python."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from time import time_ns
from typing import Any

from ._calls import Values, as_text
from ._program import find_program

Place = str | os.PathLike[str]
BAD_INPUT, CANNOT_CHECK = 2, 3


class CampaignError(Exception):
    """The campaign could not start, or the target is at fault."""


@dataclass(frozen=True)
class Finding:
    id: str
    kind: str
    title: str
    reason: str
    detail: str
    arch: str
    execution: str  # "hardware" or "emulated".
    config: Mapping[str, Any]
    problem: Mapping[str, Any]
    case: Path  # For `tilefuzz replay`.
    reproducer: Path | None


@dataclass(frozen=True)
class Campaign:
    exit_code: int  # 0: checked and clean. 1: findings. 3: it checked too little.
    cases: int  # Those that were judged.
    refused: int
    unrunnable: int
    unchecked: int
    findings: tuple[Finding, ...]
    report: str  # What the command prints.
    out: Path

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


def _read_finding(entry: Mapping[str, Any], out: Path) -> Finding:
    return Finding(
        **{key: entry[key] for key in ("id", "kind", "title", "reason", "detail", "arch", "execution")},
        config=entry["inline_case"].get("config", {}),
        problem=entry["inline_case"]["problem"],
        case=out / entry["case"],
        reproducer=out / entry["reproducer"] if entry.get("reproducer") else None,
    )


def _name_of(target: Place | Callable[..., Any]) -> str:
    if not callable(target):
        return os.fspath(target)
    if not hasattr(target, "tilefuzz_target"):
        raise TypeError(f"{target.__name__} is no target: decorate it with tilefuzz.fuzz")
    return f"{os.path.relpath(vars(target)['tilefuzz_target'].file)}::{target.__name__}"


def _is_written_since(file: Path, nanoseconds: int) -> bool:
    """An earlier run's may still be there, and may be this one's known findings."""
    return file.exists() and file.stat().st_mtime_ns >= nanoseconds


def run_campaign(
    target: Place | Callable[..., Any],
    *,
    device: str = "auto",
    time: str | None = None,
    cases: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    max_findings: int | None = None,
    pins: Mapping[str, Values] | None = None,
    known: Iterable[Place] = (),
    corpus: Place | None = None,
    strict: bool = False,
    out: Place = "tilefuzz-out",
) -> Campaign:
    """`target` is a built-in name, a file, or a function under `fuzz`. The rest are the command's options."""
    out = Path(out).absolute()
    options = {"device": device, "time": time, "cases": cases, "seed": seed, "jobs": jobs, "corpus": corpus}
    options |= {"max-findings": max_findings, "out": out}
    words = [f"--{name}={value}" for name, value in options.items() if value is not None]
    words += [f"--set={key}={as_text(values)}" for key, values in (pins or {}).items()]
    words += [f"--known={os.fspath(file)}" for file in known] + ["--strict"] * strict
    # The target finds the modules that its caller does.
    environment = os.environ | {"TILEFUZZ_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(sys.path)}
    started = time_ns()
    done = subprocess.run(
        [find_program(), "fuzz", *words, "--", _name_of(target)],
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
    )
    if done.returncode == BAD_INPUT or not _is_written_since(out / "summary.json", started):
        raise CampaignError(done.stderr.strip().removeprefix("tilefuzz: "))

    summary = json.loads((out / "summary.json").read_bytes())
    counts = ("cases", "refused", "unrunnable", "unchecked")
    return Campaign(
        exit_code=done.returncode,
        **{key: sum(each[key] for each in summary["targets"]) for key in counts},
        findings=tuple(_read_finding(entry, out) for entry in summary["findings"]),
        report=done.stdout + (done.stderr if done.returncode == CANNOT_CHECK else ""),
        out=out,
    )
