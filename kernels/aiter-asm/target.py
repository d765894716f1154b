"""AITER's bf16 GEMMs in assembly, from the code objects in its package, launched as its host code launches them."""

import csv
import importlib.util
import struct
from pathlib import Path

from tilefuzz import Build, Declare, Run

ARCHS = ("gfx942", "gfx950")


def kernels_of(arch: str) -> dict[int, tuple[str, Path]]:
    """Each one's name and file, by the rows of its tile."""
    spec = importlib.util.find_spec("aiter_meta")
    tables = [
        Path(root) / f"hsa/{arch}/bf16gemm/bf16gemm_outf32.csv"
        for root in (spec.submodule_search_locations or [] if spec else [])
    ]
    return {
        int(row["tileM"]): (row["knl_name"], table.with_name(row["knl_file"]))
        for table in tables
        if table.exists()
        for row in csv.DictReader(table.read_text().splitlines())
    }


def declare(t: Declare) -> None:
    t.name("aiter-asm")
    t.archs(*ARCHS)
    tiles = {arch: sorted(kernels_of(arch)) for arch in ARCHS}
    if not all(tiles.values()):
        t.unavailable("AITER's assembly GEMMs were not found: install amd-aiter in the Python that runs targets")
        return
    t.choice("tile_m", sorted({rows for each in tiles.values() for rows in each}))
    for arch, rows in tiles.items():
        t.rule(f"arch != {arch} or tile_m in ({', '.join(map(str, rows))})", "the package has these kernels")
    t.choice("split_k", [1, 1, 2, 3, 4, 8])
    t.run_keys("split_k")
    t.define("tile_n", 64)
    t.define("tile_k", 64)
    t.choice("a_type", ["bf16"])
    t.choice("d_type", ["f32"])
    t.choice("b_layout", ["col"])
    t.rule("n % 64 == 0 and k % (64 * split_k) == 0", "AITER sends only whole tiles to these kernels")
    t.numerics(window=24, range="f32", needs_zeroed_output="split_k > 1")


def build(b: Build) -> None:
    b.source("gemm.co", kernels_of(b["arch"])[b["tile_m"]][1].read_bytes())
    b.instruction("v_mfma")


def run(r: Run) -> None:
    a, b, d = map(r.tensor, "abd")
    assert a and b and d
    m, n, k = r["m"], r["n"], r["k"]
    # Each argument has 16 bytes. The strides of D, C, A and B come in pairs, of which it reads the first.
    arguments = b"".join(struct.pack("Q8x", address) for address in (d.address, 0, a.address, b.address))
    arguments += struct.pack("f12xf12x", 1, 0)
    arguments += b"".join(struct.pack("I12x", x) for x in (0, 0, 4 * n, 0, 2 * k, 0, 2 * k, 0, m, n, k))
    arguments += struct.pack("I8x", r["split_k"])
    grid = (n // 64, r["ceil_div(m, tile_m)"], r["split_k"])
    r.launch(kernels_of(r["arch"])[r["tile_m"]][0], grid, (256,), 0, arguments)
