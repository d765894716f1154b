"""What the benchmarks share: running the program, and the seeded faults."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("TILEFUZZ", str(ROOT / "build/tilefuzz"))
ARCHS = {
    "mfma": "gfx950",
    "wmma": "gfx1201",
    "wmma-mmq": "gfx1201",
    "moe": "gfx942",
    "mma": "sm_90a",
    "wgmma": "sm_90a",
    "tcgen05": "sm_100a",
}
Json = dict[str, Any]


def call(*arguments: object, env: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))


def summary_of(*arguments: object, env: dict[str, str] | None = None, out: Path | None = None) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        done = call(*arguments, "--out", folder, env=env)
        if done.returncode not in (0, 1):
            raise SystemExit(f"tilefuzz {' '.join(map(str, arguments))}: {done.stderr}")
        summary: Json = json.loads((folder / "summary.json").read_text())
        return summary


def first_finding(*arguments: object, env: dict[str, str], program: str = PROGRAM) -> Json | None:
    """Of a campaign with a cold cache. It does not wait for shrinking."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        folder = Path(scratch)
        command = [program, *map(str, arguments), f"--out={folder}"]
        environment = os.environ | env | {"TILEFUZZ_CACHE": str(folder / "cache")}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment) as run:
            while run.poll() is None and not any(folder.glob("findings/*.json")):
                time.sleep(0.05)
            run.terminate()
        if run.returncode not in (0, 1):
            errors.seek(0)
            raise RuntimeError(f"exit code {run.returncode}: {errors.read()[-200:]!r}")
        return next(iter(json.loads((folder / "summary.json").read_text())["findings"]), None)


def seeded_faults(names: list[str], program: str = PROGRAM) -> list[tuple[str, str]]:
    """Pairs of a target and a fault, for the targets and faults that are named, or else for all."""
    targets = json.loads(subprocess.check_output([program, "list", "--json"]))
    pairs = [(target["name"], fault) for target in targets for fault in target["faults"]]
    return [pair for pair in pairs if not names or set(pair) & set(names)]
