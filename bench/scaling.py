"""The time and memory of one case on the emulator, as each dimension grows tenfold."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from running import PROGRAM, ROOT


def measure(path: Path) -> tuple[float, int]:
    """Processor seconds, and the MiB of the largest process."""
    process = subprocess.Popen([PROGRAM, "replay", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{path.read_text()} did not pass")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main() -> None:
    case = json.loads((ROOT / "bench/fp8-1024.json").read_text())
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.json"
        for m, n, k in [(1, 1, 1), (1024, 1024, 1024), (10240, 1024, 1024), (1024, 10240, 1024), (1024, 1024, 10240)]:
            case["problem"] |= {"m": m, "n": n, "k": k}
            path.write_text(json.dumps(case))
            seconds, memory = min(measure(path) for _ in range(2))
            print(f"{m} x {n} x {k}\t{seconds:.2f} s\t{memory} MiB", flush=True)


if __name__ == "__main__":
    main()
