"""Operands that span more than a 32-bit offset reaches."""

import pytest
from conftest import ROOT, run_reproducer

HUGE = 400_000_000


@pytest.mark.parametrize(
    ("target", "arch", "config", "problem"),
    [
        ("mma", "sm_90a", {}, {"a_pad": HUGE + 1, "b_pad": HUGE, "d_pad": HUGE + 3}),
        ("mma", "sm_90a", {"split_k": 2}, {"c": "separate", "beta": 1, "c_layout": "col", "c_pad": HUGE, "batch": 2}),
        ("mfma", "gfx942", {"b_preshuffled": 1}, {"b_pad": HUGE, "b_layout": "row"}),
        ("wmma", "gfx1201", {}, {"a_pad": HUGE, "a_layout": "col", "d_pad": HUGE, "d_layout": "col"}),
        ("wgmma", "sm_90a", {"loads": "tma"}, {"k": 8, "a_pad": HUGE, "b_pad": HUGE, "b_layout": "col"}),
    ],
)
def test_a_right_kernel_passes(tilefuzz, write_case, target, arch, config, problem):
    for placement in ("guarded", "page-end"):
        run = tilefuzz("replay", write_case(target, arch, config, top={"placement": placement}, **problem))
        assert (run.code, run.summary["cases"]) == (0, 1), run.stdout


def test_a_span_beyond_the_limit_is_bad_input(tilefuzz, write_case):
    tilefuzz("replay", write_case(m=100, a_pad=HUGE)).assert_error(2, "the limit is 2^34")
    tilefuzz("replay", write_case(a_pad=2**30 + 1)).assert_error(2, "a_pad", str(2**30))


def test_shrinking_trades_lines_for_a_longer_pad(tilefuzz, write_case):
    faulty = {"fault": "output-offset-in-32-bits"}
    run = tilefuzz("minimize", write_case("mma", "sm_90a", top=faulty, m=70, d_type="f16", d_pad=16_000_000))
    (finding,) = run.findings
    problem = run.case()["problem"]
    assert (problem["m"], problem["n"], problem["d_type"], problem["d_pad"]) == (2, 1, "f32", 2**29 - 1)
    assert "d_pad > 0" in finding["signature"]["conditions"]

    reproducer = run.out / finding["reproducer"]
    assert run_reproducer(tilefuzz, reproducer, "sm_90a").code == 1
    reproducer.write_text(reproducer.read_text().replace("static_cast<int>((batch", "static_cast<Index>((batch"))
    mended = run_reproducer(tilefuzz, reproducer, "sm_90a")
    assert (mended.code, mended.stdout) == (0, "passed: 0 of 2 outputs are wrong\n")


def test_a_library_that_indexes_with_an_int(tilefuzz, tmp_path):
    text = (ROOT / "examples/library_gemm.cpp").read_text().replace('"a_pad", 0, 64', '"a_pad", 0, 1 << 30')
    index = "row * a.row_stride + k * a.col_stride"
    (tmp_path / "right.cpp").write_text(text)
    (tmp_path / "wrong.cpp").write_text(text.replace(index, f"uint32_t(4 * ({index})) / 4"))
    arguments = ["--cases", 5000, "--seed", 1, "--jobs", 1, "--max-findings", 1]
    arguments += ["--set", "m=1..40", "--set", "n=1..40", "--set", "k=1..40"]
    right = tilefuzz("fuzz", "right.cpp", *arguments)
    assert right.code == 0
    assert right.summary["targets"][0]["relations"]["an operand: spans over 2^31 bytes"] > 3
    (finding,) = tilefuzz("fuzz", "wrong.cpp", *arguments).findings
    assert finding["kind"] == "mismatch"
    assert f"a_layout == row and (m - 1) * lda > {2**30 - 1}" in finding["title"]
