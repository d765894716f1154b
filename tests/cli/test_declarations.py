"""Slips in a target's declaration get a message, and what is merely unusual works."""

import xml.etree.ElementTree as ET

import pytest

DOUBLINGS = 't.define("x0", "m"); [t.define(f"x{i + 1}", f"x{i} + x{i}") for i in range(60)]'


@pytest.mark.parametrize(
    ("declare", "phrase"),
    [
        ('t.rule("not " * 200_000 + "m > 0", "deep")', "nests deeper than the limit of 500"),
        ('t.rule("m" + " + m" * 200_000 + " > 0", "long")', "limit of"),
        (DOUBLINGS + '; t.rule("x60 > 0", "costly")', "limit of 20000"),
    ],
    ids=["deep", "long", "costly"],
)
def test_a_rule_past_a_limit(planted, declare, phrase):
    run = planted(declare=declare)
    run.assert_error(2, phrase)
    assert len(run.stderr) < 1000


def test_a_declare_that_never_returns(tilefuzz, edit):
    edit("library_gemm.cpp", "t.archs(", "for (volatile bool spins = true; spins;) {}\n  t.archs(")
    tilefuzz("fuzz", "library_gemm.cpp", "--device=emu:cpu").assert_error(2, "declare")


@pytest.mark.parametrize(
    ("declare", "meant"),
    [
        ('t.choice("b_layuot", ["row", "col"])', "b_layout"),
        ("""t.choice("mode", ["plain", "fancy"]); t.rule("mode != 'fansy' or m > 4", "too few rows")""", "fancy"),
    ],
    ids=["key", "word"],
)
def test_a_near_miss_that_nothing_reads(planted, declare, meant):
    assert f"Did you mean '{meant}'?" in " ".join(planted(declare=declare).summary["targets"][0]["notes"])


def test_a_rule_that_few_sizes_meet(tilefuzz, edit):
    edit("function_gemm.py", "    t.refusal(", '    t.rule("k % 7168 == 0", "whole rows")\n    t.refusal(')
    edit("function_gemm.py", "> 4096", "< 0")
    run = tilefuzz("fuzz", "function_gemm.py", "--device=emu:cpu", "--cases=16", "--seed=1")
    assert (run.code, run.summary["targets"][0]["reach"]["k"] % 7168) == (0, 0)


def test_a_key_may_be_named_device(planted):
    assert planted(declare='t.choice("device", [4, 5])', wrong='settings["device"] not in (4, 5)').code == 0


def test_a_small_number_keeps_its_value(planted, tilefuzz, edit):
    assert planted(declare='t.define("eps", 1e-7)', wrong='settings["eps"] != 1e-7').code == 0
    edit("hip_gemm.cpp", "  b.define(", '  b.define("EPS", 1e-7);\n  b.define(')
    edit("hip_gemm.hip", "  float sum = 0;", "  static_assert(EPS == 1e-7);\n  float sum = 0;")
    assert tilefuzz("fuzz", "hip_gemm.cpp", "--device=emu:gfx942", "--set=tile=4", "--cases=8").code == 0


def test_junit_holds_any_message(planted):
    run = planted("--max-findings=1", run='raise ValueError("a\\ufffe b\\uffff c\\x01 d")')
    assert "ValueError: a" in ET.parse(run.out / "junit.xml").find(".//failure").text


def test_a_tile_that_triton_has_no_room_for_is_a_refusal(tilefuzz, edit, write_case):
    edit("triton_gemm.py", "    grid = (", "    raise triton.OutOfResources(2, 1, 'tensor memory')\n    grid = (")
    run = tilefuzz("replay", write_case("triton_gemm.py", d_type="f16"))
    assert (run.findings, run.summary["targets"][0]["refused"]) == ([], 1)


def test_a_launch_keeps_the_time_for_preparing(tilefuzz, edit, write_case):
    edit("hip_gemm.cpp", "#include", "#include <unistd.h>\n#include")
    edit("hip_gemm.cpp", "  r.launch(", "  r.prepare([&] {\n  r.launch(")
    edit("hip_gemm.cpp", "m, n, k);", "m, n, k);\n  sleep(3);\n  });")
    assert tilefuzz("replay", write_case("hip_gemm.cpp", a_type="f32"), "--watchdog=1s").code == 0
