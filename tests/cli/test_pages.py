"""The HTML pages, as headless Chromium builds them."""

import json
import re
import shutil
import subprocess

import pytest
from conftest import ROOT


def load(page):
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr", "--dump-dom"]
    command = ["chromium", *flags, f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
    assert "CONSOLE" not in done.stderr
    return re.search("<main>(.*)</main>", done.stdout, re.DOTALL)[1]


def test_the_report(tilefuzz):
    run = tilefuzz("minimize", ROOT / "corpus/wmma-mmq/rdna3-rows-on-rdna4.json")
    page = run.out / "report.html"
    shown = load(page)
    for phrase in ["1 finding", "D[m][n] uses A[", "tilefuzz replay", 'class="bad"', 'class="tile"', "chip never"]:
        assert phrase in shown
    assert not re.search(r"(src|href)=.https?:", page.read_text())

    summary = run.summary
    (finding,) = summary["findings"]
    summary["findings"] = [finding | {"id": f"{i:012x}", "signature": None} for i in range(100)]
    (run.out / "summary.json").write_text(json.dumps(summary))
    page = tilefuzz("merge", run.out).out / "report.html"
    assert load(page).count("<section id=") == 100
    assert page.stat().st_size < 10_000_000


def test_compiler_output_stays_text(tilefuzz, write_case, tmp_path):
    for name in ("hip_gemm.cpp", "hip_gemm.hip"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    with (tmp_path / "hip_gemm.hip").open("a") as source:
        source.write("#error </script><b id=injected>@DATA@</b>\n")
    run = tilefuzz("replay", write_case("hip_gemm.cpp", a_type="f32"))
    shown = load(run.out / "report.html")
    assert "&lt;/script&gt;&lt;b id=injected&gt;@DATA@" in shown
    assert "<b " not in shown


def test_the_source_is_shown_as_text_with_the_lines_that_never_ran(tilefuzz, edit):
    never = "  if (k < 0)\n    *reinterpret_cast<volatile float*>(d) = 1;  // </script><b id=injected>\n"
    edit("hip_gemm.hip", "  float sum = 0;\n", never + "  float sum = 0;\n")
    run = tilefuzz("fuzz", "hip_gemm.cpp", "--device=emu:gfx942", "--cases=5", "--seed=1", "--set=tile=8")
    shown = load(run.out / "report.html")
    assert re.search(r'<div class="never"> +11 never +\*reinterpret_cast.*&lt;b id=injected&gt;</div>', shown)
    assert "<b " not in shown
    assert shown.count('class="growth"') == 4


def test_the_maps(tilefuzz, write_case, tmp_path):
    page = tmp_path / "map.html"
    page.write_text(tilefuzz("map", "v_mfma_f32_16x16x16_f16", "--format", "html").stdout)
    assert load(page).count("<rect") == 3 * 256
    page.write_text(tilefuzz("map", write_case(), "--format", "html").stdout)
    assert load(page).count("<rect") == 1 + 3 * 5
