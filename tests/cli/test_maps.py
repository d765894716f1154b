import csv
import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT

TRUTH = ROOT.parent / "shared/truth/amd-layouts"
RECORDED = (ROOT / "tests/unit/amd_layouts.tsv").read_text().splitlines()
LAYOUTS = list(csv.DictReader((line for line in RECORDED if not line.startswith("#")), delimiter="\t"))


@pytest.mark.parametrize("table", ["gfx942-wave64", "gfx1100-wave32", "gfx1201-wave32"])
def test_amd_maps_are_the_calculators(tilefuzz, table):
    if not TRUTH.exists():
        pytest.skip(f"{TRUTH} is absent")
    head, *lines = (TRUTH / f"{table}.tsv").read_text().splitlines()
    for name in dict.fromkeys(line.split("\t")[0] for line in lines):
        run = tilefuzz("map", name, "--device", "emu:" + table.split("-")[0], "--format", "tsv")
        assert run.code == 0
        assert run.stdout.splitlines() == [head] + [line for line in lines if line.startswith(name + "\t")]


def sum_of_steps(steps, index):
    """The row and the column that the set bits of `index` add up to, with steps such as "1,0 2,0 0,4"."""
    taken = [step.split(",") for bit, step in enumerate(steps) if index >> bit & 1]
    return [sum(int(step[axis]) for step in taken) for axis in (0, 1)]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: f"{layout['table']}-{layout['instruction']}")
def test_amd_maps_are_the_recorded_layouts(tilefuzz, layout):
    run = tilefuzz("map", layout["instruction"], "--device", "emu:" + layout["table"].split("-")[0], "--format", "json")
    assert run.code == 0
    matrices = {matrix["name"]: matrix for matrix in json.loads(run.stdout)["matrices"]}
    for name, recorded, order in [("A", "a", "{0},{1}"), ("B", "a", "{1},{0}"), ("D", "d", "{0},{1}")]:
        lane_steps, slot_steps = (layout[f"{recorded}_{part}_steps"].strip("-").split() for part in ("lane", "slot"))
        lanes, slots = 2 ** len(lane_steps), 2 ** len(slot_steps)
        assert matrices[name]["lanes"] == [
            [order.format(*sum_of_steps(slot_steps + lane_steps, lane * slots + slot)) for slot in range(slots)]
            for lane in range(lanes)
        ]
        places = re.findall(r"v(\d+)(?:\.\[\d+:(\d+)\])?", " ".join(matrices[name]["registers"]))
        first_bits = [32 * int(register) + int(low or 0) for register, low in places]
        assert first_bits == [slot * int(layout[f"{recorded}_slot_bits"]) for slot in range(slots)]


def test_a_spread_of_instructions_agree_with_their_formulas(tilefuzz):
    names = [entry["name"] for entry in json.loads(tilefuzz("list", "--instructions", "--json").stdout)]
    small = [name for name in names if not name.startswith(("wgmma", "tcgen05")) or "n32k" in name]
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda name: tilefuzz("map", name, "--format", "json"), small[::4]))
    for run in runs:
        assert run.code == 0
        for matrix in json.loads(run.stdout)["matrices"]:
            formula = f"lambda {matrix['lane_is']}, slot: ({matrix['row']}, {matrix['column']})".replace("/", "//")
            place = eval(formula)
            for lane, slots in enumerate(matrix["lanes"]):
                assert all(text in ("-", "{},{}".format(*place(lane, slot))) for slot, text in enumerate(slots))


def test_a_map_is_printed_as_functions(tilefuzz):
    text = tilefuzz("map", "v_wmma_f32_16x16x16_f16", "--device", "emu:gfx1201").stdout
    assert "int get_i(int lane, int slot) { return lane / 16 * 8 + slot; }" in text
    assert "relabelling" in text


def test_who_stored_each_output(tilefuzz, write_case):
    config = {"epilogue": "permuted_n", "n_repeat": 2, "waves_m": 2}
    case = write_case(config=config, top={"fault": "scale-row-carry"}, m=40, n=4, a_scale="row", b_scale="row")
    run = tilefuzz("map", case, "--format", "tsv")
    rows = list(csv.DictReader(run.stdout.splitlines(), delimiter="\t"))
    assert (run.code, len(rows)) == (1, 160)
    for row in rows:
        m, n = int(row["row"]), int(row["column"])
        assert [int(row[key]) for key in ("workgroup", "wave", "lane")] == [
            m // 32,
            m // 16 % 2,
            m % 16 // 4 * 16 + n // 2,
        ]
        assert "output.h" in row["source"]
    assert {row["column"] for row in rows if row["wrong"] == "1"} == {"1", "3"}
    assert "!0:0:0" in tilefuzz("map", case).stdout
    assert tilefuzz("map", write_case("wgmma", "sm_90a")).code == 0


def test_bad_input(tilefuzz):
    tilefuzz("map", "v_mfma_f32_16x16x16").assert_error(2, "Did you mean v_mfma_f32_16x16x16_f16")
    tilefuzz("map", "absent.json").assert_error(2, "absent.json")
    tilefuzz("map", "v_mfma_f32_16x16x16_f16", "--format", "pdf").assert_error(2, "--format")
    tilefuzz("map", "v_mfma_f32_16x16x16_f16", "--device", "emu:gfx1100").assert_error(3, "it needs gfx950 or gfx942")
