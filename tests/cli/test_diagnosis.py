"""Rules, boundaries and reproducers."""

import pytest
from conftest import ROOT, run_reproducer

RULES = {
    "mfma/scale-row-carry": [
        "D[m][n] is scaled by a_scale[m + n % 2], not a_scale[m] (an index past the end takes the last)."
    ],
    "mfma/scale-window-stuck": ["D[m][n] is scaled by a_scale[m % 16 + m / 32 * 32], not a_scale[m]."],
    "wmma-mmq/rdna3-rows-on-rdna4": ["D[m][n] uses A[m % 2 * 8 + m / 2 % 8 + m / 16 * 16][k], not A[m][k]."],
    "mma/k-tail-dropped": ["Where k >= K / 8 * 8, D[m][n] lacks the term with A[m][k]."],
    "tcgen05/d-address-m-tile": [
        "Where k < 16, D[m][n] uses A[m + 64][k], not A[m][k].",
        "Where k >= 16, D[m][n] uses A[m + 64][k] as well as A[m][k].",
        "Where m % 128 >= 64, D[m][n] holds something that comes from no input.",
    ],
}


@pytest.mark.parametrize("name", RULES)
def test_the_rule_is_the_true_one_and_the_reproducer_fails(tilefuzz, name):
    run = tilefuzz("minimize", ROOT / f"corpus/{name}.json")
    (finding,) = run.findings
    assert finding["diagnosis"]["rule"] == RULES[name]
    assert RULES[name][0] in run.stdout
    boundary = {edge["key"]: (edge["fails"], edge["passes"]) for edge in finding["boundary"]}
    if name.endswith("row-carry"):
        assert (boundary["n_repeat"], boundary["a_scale"]) == (("2", "1"), ("row", "tensor"))
    if name.endswith("m-tile"):  # With more rows it fails in another way, which is no pass.
        assert boundary == {"m_tiles": ("2", "1"), "k": ("1", "0")}

    reproducer = run.out / finding["reproducer"]
    failed = run_reproducer(tilefuzz, reproducer, finding["arch"])
    assert (failed.code, failed.stderr) == (1, "")
    assert "outputs are wrong" in failed.stdout
    if name in ("mfma/scale-row-carry", "mma/k-tail-dropped"):
        target, fault = name.split("/")
        patch = (ROOT / f"kernels/{target}/faults/{fault}.patch").read_text().splitlines()
        right, wrong = ("\n".join(line[1:] for line in patch if line.startswith(sign)) for sign in "-+")
        reproducer.write_text(reproducer.read_text().replace(wrong, right))
        assert run_reproducer(tilefuzz, reproducer, finding["arch"]).code == 0


def test_a_slip_in_a_users_triton_kernel(tilefuzz, slipped_triton):
    run = tilefuzz("minimize", slipped_triton)
    assert run.findings[0]["diagnosis"]["rule"] == ["D[m][n] uses B[k][n / 2 * 2], not B[k][n]."]
    text = (run.out / run.findings[0]["reproducer"]).read_text()
    compile(text, "reproducer.py", "exec")
    assert "cols // 2 * 2" in text
    assert "triton 3.6" in text


def test_where_no_rule_fits_the_table_is_shown(tilefuzz):
    run = tilefuzz("minimize", ROOT / "corpus/wgmma/swizzle-mismatch.json")
    assert run.findings[0]["diagnosis"]["rule"] == []
    assert "No simple rule fits" in run.stdout
    assert "D[0][1] uses A[0][32], not A[0][0]" in run.stdout


def test_a_library_target_is_diagnosed_too(tilefuzz, write_case, tmp_path):
    text = (ROOT / "examples/library_gemm.cpp").read_text()
    (tmp_path / "library.cpp").write_text(text.replace("row < a.rows", "row + 1 < a.rows"))
    (finding,) = tilefuzz("minimize", write_case("library.cpp", "cpu", a_type="f32")).findings
    assert finding["diagnosis"]["rule"] == ["Where m == M - 1, D[m][n] is never written."]
    assert finding["reproducer"] is None
