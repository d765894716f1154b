"""Changes one constant, operator or barrier of a kernel at a time, and counts the changes that a campaign catches."""

import argparse
import collections
import json
import random
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from running import ARCHS, ROOT, call

# Each file is given to a target that runs all of it.
SOURCES = {
    "mma": [f"tiled/device/{name}.h" for name in ("chunk", "epilogue", "mainloop", "origin", "output", "tile")],
    "wgmma": ["wgmma/device/wgmma.cu"],
    "tcgen05": ["tcgen05/device/tcgen05.cu"],
    "wmma-mmq": ["wmma_mmq/device/mmq.hip"],
}
OPERATORS = {"+": "-", "-": "+", "*": "+", "/": "%", "%": "/", "<": "<=", ">": ">=", ">=": ">", "<=": "<"}
OPERATORS |= {"==": "!=", "!=": "==", "&&": "||", "||": "&&", "+=": "=", "-=": "+=", "<<": ">>", ">>": "<<"}
TOKEN = re.compile(r"(?<= )[-+*/%<>=!&|]{1,2}(?= )|(?<![\w.%])\d+(?![\w.])|\b(?:barrier|synchronise)\(\)")
LEFT_ALONE = re.compile(r'\s*(#|//|static_assert|template)|.*"')


@dataclass
class Mutant:
    target: str
    place: str
    before: list[str]  # The line, and as many above it as make it the only match.
    line: str


def changes(line: str) -> Iterator[str]:
    for token in TOKEN.finditer(line.split("//")[0]):
        old = token[0]
        new = str(int(old) + 1) if old.isdigit() else "(void)0" if old.endswith(")") else OPERATORS.get(old)
        if new:
            yield line[: token.start()] + new + line[token.end() :]


def all_mutants(targets: list[str]) -> Iterator[Mutant]:
    for target in targets:
        folders = {"tiled", target.replace("-", "_")}
        everything = "".join(path.read_text() for x in folders for path in (ROOT / "kernels" / x).glob("device/*"))
        for name in SOURCES[target]:
            lines = (ROOT / "kernels" / name).read_text().splitlines()
            for number, line in enumerate(lines):
                for change in [] if LEFT_ALONE.match(line) else changes(line):
                    starts = range(number, -1, -1)
                    first = next(i for i in starts if everything.count("\n".join(lines[i : number + 1]) + "\n") == 1)
                    yield Mutant(target, f"{name}:{number + 1}", lines[first : number + 1], change)


def fate(mutant: Mutant, seconds: int, seed: int) -> str:
    """The kind of its first finding, or `survived`."""
    with tempfile.TemporaryDirectory() as folder:
        patch = Path(folder) / "mutant.patch"
        added = [*mutant.before[:-1], mutant.line]
        patch.write_text("\n".join(["A mutant.", *("-" + x for x in mutant.before), *("+" + x for x in added), ""]))
        command = ["fuzz", mutant.target, f"--device=emu:{ARCHS[mutant.target]}", "--fault=mutant", "--jobs=1"]
        command += [f"--time={seconds}s", f"--seed={seed}", "--max-findings=1", f"--out={folder}"]
        done = call(*command, env={"TILEFUZZ_PATCH": str(patch)})
        if done.returncode not in (0, 1):
            return "error"
        findings = json.loads((Path(folder) / "summary.json").read_text())["findings"]
        return str(findings[0]["kind"]) if findings else "survived"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SOURCES))
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seconds", type=int, nargs="+", default=[3, 60], help="for all, then for those that survive")
    parser.add_argument("--parallel", type=int, default=1, help="mutants at a time")
    options = parser.parse_args()
    mutants = list(all_mutants(options.targets))
    left = random.Random(1).sample(mutants, min(options.count, len(mutants)))
    caught: collections.Counter[str] = collections.Counter()
    with ThreadPoolExecutor(options.parallel) as pool:
        for seed, seconds in enumerate(options.seconds, 1):
            tried, left = left, []
            fates = pool.map(fate, tried, [seconds] * len(tried), [seed] * len(tried))
            for mutant, kind in zip(tried, fates, strict=True):
                print(seconds, kind, mutant.target, mutant.place, mutant.line.strip(), sep="\t", flush=True)
                if kind in ("survived", "error"):
                    left.append(mutant)
                else:
                    caught[kind] += 1
            print(
                f"after {seconds} s each: {len(left)} are left, and {caught.total()} caught: {dict(caught)}", flush=True
            )


if __name__ == "__main__":
    main()
