"""Bad input gets one clear message, and the right exit code."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ([], "subcommand is required"),
        (["fuz"], "Did you mean 'fuzz'?"),
        (["fuzz", "--tme", "5s"], "--tme"),
        (["fuzz", "mfmaa"], "Did you mean 'mfma'?"),
        (["fuzz", "absent.cpp"], "there is no target file absent.cpp"),
        (["fuzz", "mfma", "--device", "tpu"], "'tpu' is not a device"),
        (["fuzz", "mfma", "--device", "emu:gfx1"], "there is no emulator for 'gfx1'"),
        (["fuzz", "mfma", "--device", "cuda:999"], "the device cuda:999 is absent"),
        (["fuzz", "mfma", "--device", "hip:999"], "the device hip:999 is absent"),
        (["fuzz", "mfma", "--time", "soon"], "not a duration"),
        (["fuzz", "mfma", "--cases", "0"], "--cases '0' is not a whole number"),
        (["fuzz", "mfma", "--jobs", "-1"], "--jobs"),
        (["fuzz", "mfma", "--fault", "k-tail-dropped"], "there is no fault 'k-tail-dropped'"),
        (["fuzz", "mfma", "--set", "m"], "should be KEY=VALUE"),
        (["fuzz", "mfma", "--set", "wave_m=1"], "Did you mean 'waves_m'?"),
        (["fuzz", "mfma", "--set", "m=9..1"], "is empty"),
        (["fuzz", "mfma", "--set", "m=tall"], "no legal case meets it"),
        (["fuzz", "mfma", "--set", "a_type=f16", "--set", "d_type=i32"], "only integers sum to i32"),
        (["fuzz", "mfma", "--out", "/proc/none"], "cannot write to the folder '/proc/none'"),
        (["fuzz", "mfma", "--shard", "5/4"], "from 0 to 4"),
        (["fuzz", "mfma", "--shard", "2"], "should be I/N"),
        (["fuzz", "mfma", "--known", "absent.json"], "cannot read the known findings absent.json"),
        (["fuzz", "mfma", "--set", "a_type=FP16", "--set", "d_type=int32"], "only integers sum to i32"),
        (["replay", "absent.json"], "cannot read the case file absent.json"),
        (["replay", "."], "there is no case file"),
        (["minimize", "."], "takes one case file"),
    ],
)
def test_usage(tilefuzz, arguments, phrase):
    tilefuzz(*arguments).assert_error(2, phrase)


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "not JSON"),
        (b'{"format": 1, "target": "mf', "not JSON"),
        (b"[1]", "should hold an object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": 1, "format": 1}', "the key 'format' twice"),
        ('{"format": 1}'.encode("utf-16"), "UTF-16"),
        (b'{"format": 1, "Format": 1}', "the key 'format' twice"),
        (b'{"format": 1, "traget": "mfma"}', "Did you mean 'target'?"),
        (b'{"format": 1, "arch": "gfx942"}', "lacks the key 'target'"),
        (b'{"format": 1, "target": "nope", "arch": "gfx942"}', "there is no target 'nope'"),
        (b'{"format": 1, "target": "mfma", "arch": "sm_80"}', "mfma runs on gfx90a, gfx942 and gfx950"),
    ],
    ids=range(11),
)
def test_broken_case_file(tilefuzz, tmp_path, content, phrase):
    (tmp_path / "broken.json").write_bytes(content)
    tilefuzz("replay", "broken.json").assert_error(2, "broken.json", phrase)


def test_a_target_that_cannot_run_is_not_clean(tilefuzz, write_case, no_gpu):
    tilefuzz("fuzz", "cublaslt").assert_error(3, "cublaslt cannot run")
    assert tilefuzz("fuzz", "mfma", "cublaslt", "--cases", 5, "--jobs", 1, "--seed", 1).code == 3
    run = tilefuzz("replay", write_case(), write_case("mma", "sm_87", name="other.json"))
    assert run.code == 3
    assert [(target["cases"], target["unrunnable"]) for target in run.summary["targets"]] == [(1, 0), (0, 1)]


def test_a_missing_compiler_is_no_finding(tilefuzz):
    tilefuzz("fuzz", "mfma", env={"TILEFUZZ_CLANG": "/absent"}).assert_error(3, "no clang was found")
    tilefuzz("fuzz", "mfma", env={"TILEFUZZ_LLVM": "/absent"}).assert_error(3, "no libLLVM was found")


def test_a_case_as_people_write_it(tilefuzz, ailing, tmp_path):
    text = f"""\ufeff{{ // By hand.
      "Format": "1", "TARGET": "{ailing}", "arch": "CPU", "Placement": "Page_End",
      "config": {{"Fast": "true", "fused": 0}},
      "problem": {{"M": "3", "N": 5.0, "K": " 7", "A_Type": "torch.float32", "a-layout": "Column_Major"}} }}"""
    (tmp_path / "my case.JSON").write_bytes(text.replace("\n", "\r\n").encode())
    case = tilefuzz("replay", ".", env={"BUGS": "short"}).case()
    assert (case["config"], case["placement"]) == ({"FUSED": 0, "fast": 1}, "page-end")
    assert [case["problem"][key] for key in ("m", "n", "k", "a_type", "a_layout")] == [3, 5, 7, "f32", "col"]


def test_a_case_past_the_limits(tilefuzz, write_case):
    tilefuzz("replay", write_case(m=10**6, n=10**6)).assert_error(2, "too large")
