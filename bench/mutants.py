"""Changes one constant, operator or barrier of a kernel at a time, and counts the changes that a campaign catches."""

import argparse
import collections
import random
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from running import ARCHS, ROOT, first_finding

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
SYNCHRONISING = {
    "wgmma": ["wgmma/device/wgmma.cu", "tiled/device/pipeline.h"],
    "tcgen05": ["tcgen05/device/tcgen05.cu", "tcgen05/device/instructions.h", "tiled/device/pipeline.h"],
}
# A call that waits, or an instruction in a string.
WAITING_CALL = re.compile(
    r"(?<!void )\b(?:[\w.]+\(\w*\)\.wait\(.*\)|(?:barrier|synchronise|__syncwarp|__syncthreads|fence_after_wait)\(\)"
    r"|wait_for_products<\w+>\(\))(?=;)"
)
WAITING_INSTRUCTION = re.compile(
    r"(?:fence\.|wgmma\.fence|tcgen05\.(?:fence|wait)|cp\.async\.wait|barrier\.cluster\.arrive.*wait)[^;]*;"
)
LEFT_ALONE = re.compile(r'\s*(#|//|static_assert|template)|.*"')


@dataclass
class Mutant:
    target: str
    place: str
    before: list[str]  # The line, and as many above it as make it the only match.
    line: str


def changes(line: str) -> Iterator[str]:
    for token in [] if LEFT_ALONE.match(line) else TOKEN.finditer(line.split("//")[0]):
        old = token[0]
        new = str(int(old) + 1) if old.isdigit() else "(void)0" if old.endswith(")") else OPERATORS.get(old)
        if new:
            yield line[: token.start()] + new + line[token.end() :]


def deletions(line: str) -> Iterator[str]:
    for pattern, nothing in [(WAITING_CALL, "(void)0"), (WAITING_INSTRUCTION, "")]:
        for found in pattern.finditer(line.split("//")[0]):
            yield line[: found.start()] + nothing + line[found.end() :]


def all_mutants(sources: dict[str, list[str]], mutate: Callable[[str], Iterator[str]]) -> Iterator[Mutant]:
    for target, names in sources.items():
        folders = {"tiled", target.replace("-", "_")}
        everything = "".join(path.read_text() for x in folders for path in (ROOT / "kernels" / x).glob("device/*"))
        for name in names:
            lines = (ROOT / "kernels" / name).read_text().splitlines()
            for number, line in enumerate(lines):
                for change in mutate(line):
                    starts = range(number, -1, -1)
                    first = next(i for i in starts if everything.count("\n".join(lines[i : number + 1]) + "\n") == 1)
                    yield Mutant(target, f"{name}:{number + 1}", lines[first : number + 1], change)


def patch_of(mutant: Mutant) -> str:
    added = [*mutant.before[:-1], mutant.line]
    return "\n".join(["A mutant.", *("-" + x for x in mutant.before), *("+" + x for x in added), ""])


def fate(mutant: Mutant, seconds: int, is_strict: bool) -> tuple[str, float]:
    """The kind of its first finding, or `survived`, and the seconds until then."""
    with tempfile.TemporaryDirectory() as folder:
        patch = Path(folder) / "mutant.patch"
        patch.write_text(patch_of(mutant))
        command = ["fuzz", mutant.target, f"--device=emu:{ARCHS[mutant.target]}", "--fault=mutant"]
        command += ["--jobs=1", f"--time={seconds}s", "--seed=1", "--max-findings=1", *["--strict"] * is_strict]
        try:
            finding = first_finding(*command, env={"TILEFUZZ_PATCH": str(patch)})
        except RuntimeError as error:
            return str(error), 0
        return (finding["kind"], finding["found_after_seconds"]) if finding else ("survived", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(SOURCES))
    parser.add_argument("--count", type=int, default=320)
    parser.add_argument("--seconds", type=int, default=120, help="for each mutant")
    parser.add_argument("--parallel", type=int, default=1, help="mutants at a time")
    parser.add_argument("--places", nargs="+", default=[""], help="only those whose FILE:LINE ends like one of these")
    parser.add_argument("--waits", action="store_true", help="delete each barrier, fence and wait instead")
    parser.add_argument("--strict", action="store_true", help="count a hazard as caught")
    options = parser.parse_args()
    sources, mutate = (SYNCHRONISING, deletions) if options.waits else (SOURCES, changes)
    every = list(all_mutants({name: sources[name] for name in options.targets if name in sources}, mutate))
    sample = random.Random(1).sample(every, min(options.count, len(every)))
    mutants = [mutant for mutant in sample if mutant.place.endswith(tuple(options.places))]
    times = collections.defaultdict(list)
    with ThreadPoolExecutor(options.parallel) as pool:
        fates = pool.map(lambda mutant: fate(mutant, options.seconds, options.strict), mutants)
        for mutant, (kind, seconds) in zip(mutants, fates, strict=True):
            print(kind, f"{seconds:.1f}", mutant.target, mutant.place, mutant.line.strip(), sep="\t", flush=True)
            times[kind].append(seconds)
    print(f"{len(mutants)} of {len(every)} mutants")
    for kind, values in sorted(times.items()):
        print(f"{kind}: {len(values)}, median {statistics.median(values):.1f} s, most {max(values):.1f} s")


if __name__ == "__main__":
    main()
