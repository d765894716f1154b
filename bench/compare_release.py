"""Shows that this build gives an earlier release's inputs and outputs bit for bit, and compares their speed."""

import argparse
import collections
import hashlib
import itertools
import json
import os
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from running import ARCHS, PROGRAM, ROOT, Json

EMULATED = ("gfx942", "gfx950", "gfx1100", "gfx1201", "sm_80", "sm_90a", "sm_100a")
# Before its tensors, a job sends its keys' values, its code and the code's notes. Releases may pack these as they like.
COPIES_BEFORE_TENSORS = 3


@dataclass
class Copy:
    """Bytes that went to the executor, or came from it."""

    is_input: bool
    offset: int  # In the shared memory.
    digest: str


@dataclass
class Replayed:
    status: str
    copies: list[Copy]


@dataclass
class Record:
    """What the earlier release made of a case. A tensor is its size and its SHA-256."""

    status: str
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(done.args)} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr}")
    return done.stdout


def save_cases(earlier: Path, target: str, arch: str, count: int, seed: int, folder: Path) -> None:
    """Takes them from the corpora of short campaigns, which build few configs, and from each encoding in turn."""
    by_encoding = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for campaign in itertools.count():
            corpus = Path(scratch, str(campaign))
            options = [f"--device=emu:{arch}", f"--cases={2 * count}", f"--seed={seed + campaign}", "--jobs=1"]
            run(earlier, "fuzz", target, *options, f"--corpus={corpus}", f"--out={scratch}/out")
            for path in sorted(corpus.rglob("*.json")):
                case = json.loads(path.read_text())
                if case["problem"]["m"] * case["problem"]["n"] > 0:
                    by_encoding[case["inputs"]["encoding"]].append(path)
            if sum(map(len, by_encoding.values())) >= count:
                break
        in_turn = [path for row in itertools.zip_longest(*by_encoding.values()) for path in row if path]
        folder.mkdir(parents=True)
        for number, path in enumerate(in_turn[:count]):
            shutil.copy(path, folder / f"{number:05}.json")


def replay_with_tap(program: Path, folder: Path, tap: Path) -> dict[str, Replayed]:
    """By the name of each case's file."""
    cases = {}
    copies: list[Copy] = []
    environment = os.environ | {"LD_PRELOAD": str(tap)}
    with subprocess.Popen([program, "replay", folder], stdout=subprocess.PIPE, env=environment) as replay:
        assert replay.stdout
        for line in replay.stdout:
            if line.startswith(b"tap "):
                _, direction, offset, size = line.decode().split()
                digest = hashlib.sha256(replay.stdout.read(int(size))).hexdigest()
                copies.append(Copy(direction == "in", int(offset), f"{size}:{digest}"))
            elif line.startswith(bytes(folder)):
                path, result = line.decode().split(".json: ", 1)
                cases[f"{Path(path).name}.json"] = Replayed(result.split()[0].strip(",:"), copies)
                copies = []
    return cases


def record_of(case: Replayed) -> Record:
    """Tells the tensors from the rest. Each job's bytes begin at one offset, and its bookkeeping lies below that."""
    record = Record(case.status)
    start = case.copies[0].offset if case.copies else 0
    place_in_job = 0
    for copy in case.copies:
        if copy.offset < start:
            continue
        place_in_job = 0 if copy.offset == start else place_in_job + 1
        if place_in_job >= COPIES_BEFORE_TENSORS:
            (record.inputs if copy.is_input else record.outputs).append(copy.digest)
    return record


def prepare(earlier: Path, folder: Path, count: int, seed: int, tap: Path) -> None:
    """Saves the cases in folder/cases, and what the earlier release makes of them in folder/records.json."""
    targets = [target for target in json.loads(run(earlier, "list", "--json")) if target["name"] in ARCHS]
    pairs = [(target["name"], arch) for target in targets for arch in target["archs"] if arch in EMULATED]
    shutil.rmtree(folder / "cases", ignore_errors=True)
    records: Json = {}
    for index, (target, arch) in enumerate(pairs):
        group = folder / "cases" / f"{target}-{arch}"
        save_cases(earlier, target, arch, len(range(index, count, len(pairs))), seed + 1000 * index, group)
        replayed = replay_with_tap(earlier, group, tap)
        records[group.name] = {}
        for path in sorted(group.iterdir()):
            record = record_of(replayed[path.name])
            if not record.inputs or not record.outputs:
                raise SystemExit(f"{path} ({record.status}): the tap saw no tensors in {earlier}")
            records[group.name][path.name] = asdict(record)
        print(f"{group.name}: saved {len(replayed)} cases", flush=True)
    (folder / "records.json").write_text(json.dumps(records, indent=1))


def differences(record: Record, case: Replayed | None) -> Iterator[str]:
    """Tensors are matched by content, so that a release may send them in any order."""
    if case is None:
        yield "it did not run"
        return
    if case.status != record.status:
        yield f"it was {record.status}, and is now {case.status}"
    for name, digests, is_input in [("input", record.inputs, True), ("output", record.outputs, False)]:
        seen = collections.Counter(copy.digest for copy in case.copies if copy.is_input == is_input)
        for digest in collections.Counter(digests) - seen:
            yield f"an {name} of {digest.split(':')[0]} bytes differs"


def compare(program: Path, group: Path, records: dict[str, Record], tap: Path) -> int:
    """Returns how many cases differ."""
    replayed = replay_with_tap(program, group, tap)
    found = {name: list(differences(record, replayed.get(name))) for name, record in records.items()}
    for name, reasons in found.items():
        if reasons:
            print(f"DIFFERENT {group / name}: {'; '.join(reasons)}")
    different = sum(map(bool, found.values()))
    print(f"{group.name}: {len(records) - different} of {len(records)} equal", flush=True)
    return different


def processor_seconds(program: Path, group: Path) -> float:
    """Of a replay with no tap, and of the processes that it starts."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(program, "replay", group)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_speed(earlier: Path, program: Path, groups: list[Path], rounds: int) -> None:
    """The two take turns, so that a change in the machine's load falls on both."""
    print(f"Processor seconds with a warm cache, the least of {rounds}:\nearlier\tnow\tratio")
    totals = [0.0, 0.0]
    for group in groups:
        times = [[processor_seconds(each, group) for each in (earlier, program)] for _ in range(rounds)]
        then, now = map(min, zip(*times, strict=True))
        totals = [totals[0] + then, totals[1] + now]
        print(f"{then:.2f}\t{now:.2f}\t{now / then:.3f}\t{group.name}", flush=True)
    print(f"{totals[0]:.2f}\t{totals[1]:.2f}\t{totals[1] / totals[0]:.3f}\tin all")


def describe(folder: Path) -> str:
    cases = [json.loads(path.read_text()) for path in folder.glob("cases/*/*.json")]
    configs = {json.dumps([case["target"], case["arch"], case["config"]]) for case in cases}
    encodings = collections.Counter(case["inputs"]["encoding"] for case in cases)
    counts = ", ".join(f"{name} {count}" for name, count in sorted(encodings.items()))
    return f"{len(cases)} cases, with {len(configs)} configs. By encoding: {counts}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path, help="the earlier release's tilefuzz")
    parser.add_argument("program", type=Path, nargs="?", default=PROGRAM, help="this build's (default: %(default)s)")
    parser.add_argument(
        "--folder",
        type=Path,
        default=ROOT / "build/release-cases",
        help="keeps the cases, the earlier release's results and the compiled kernels (default: %(default)s)",
    )
    parser.add_argument("--cases", type=int, default=2000, help="to save, where the folder has none")
    parser.add_argument("--seed", type=int, default=1, help="of the cases to save")
    parser.add_argument("--only", default="", help="compare only the targets whose TARGET-ARCH holds this text")
    parser.add_argument("--rounds", type=int, default=2, help="of timing; 0 leaves it out")
    options = parser.parse_args()
    folder = options.folder.resolve()
    earlier, program = options.earlier.resolve(), options.program.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["TILEFUZZ_CACHE"] = str(folder / "cache")

    with tempfile.TemporaryDirectory() as scratch:
        tap = Path(scratch, "tensor_tap.so")
        # The tap must bring in no libstdc++, and its memcpy must not be turned into a call of itself.
        flags = ["-std=c++20", "-O1", "-shared", "-fPIC", "-fno-builtin", "-fno-threadsafe-statics", "-Wl,--as-needed"]
        run("c++", *flags, ROOT / "bench/tensor_tap.cpp", "-o", tap)
        if not (folder / "records.json").exists():
            prepare(earlier, folder, options.cases, options.seed, tap)
        print(describe(folder), flush=True)
        groups = {
            folder / "cases" / group: {name: Record(**record) for name, record in records.items()}
            for group, records in json.loads((folder / "records.json").read_text()).items()
            if options.only in group
        }
        if not groups:
            raise SystemExit(f"no folder in {folder / 'cases'} has '{options.only}' in its name")
        different = sum(compare(program, group, records, tap) for group, records in groups.items())
    total = sum(map(len, groups.values()))
    if different:
        raise SystemExit(f"{different} of {total} cases differ.")
    print(f"All {total} cases have the same inputs, outputs and verdict, bit for bit.", flush=True)
    if options.rounds > 0:
        compare_speed(earlier, program, list(groups), options.rounds)


if __name__ == "__main__":
    main()
