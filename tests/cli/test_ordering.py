"""Workgroups and launches that depend on each other, and what a target keeps between calls."""

import pytest
from conftest import ROOT, TORCH_PYTHON, needs_torch, run_reproducer

SYNCHRONISATION = ROOT / "tests/targets/synchronisation.cpp"
PROTOCOLS = ["atomic_sum", "ticket", "ticket_of_warps", "turn", "turn_passed_on", "spin_lock", "stream_k"]
PROTOCOLS += ["work_queue", "grid_barrier", "grid_barrier_reused"]

TARGET = """
import struct

def declare(t):
    t.archs("sm_90a")
    t.choice("a_type", ["f32"])
    for axis in "mnk":
        t.range(axis, 1, 32)
    {declare}

def build(b):
    b.file("kernels.cu")

def run(r):
    def launch(kernel, grid, to="d", extra=0, **options):
        a, b, d = (r.tensor(name).address for name in "abd")
        arguments = struct.pack("PPPPiii", a, b, d if to == "d" else to, extra, r["m"], r["n"], r["k"])
        r.launch(kernel, [grid], [r["n"]], 0, arguments, **options)

    {run}
"""

KERNELS = """
#define KERNEL(name) extern "C" __global__ void name(const float* a, const float* b, float* d, \\
                                             float* extra, int m, int n, int k)
#define AT (row * n + threadIdx.x)
#define PRODUCT float sum = 0; for (int i = 0; i < k && row < m; ++i) sum += a[row * k + i] * b[i * n + threadIdx.x]

KERNEL(gemm) { const int row = blockIdx.x; PRODUCT; d[AT] = sum; }
KERNEL(copy) { const int row = blockIdx.x; d[AT] = extra[AT]; }
KERNEL(wait_and_copy) {
  asm volatile("griddepcontrol.wait;" ::: "memory");
  const int row = blockIdx.x;
  d[AT] = extra[AT];
}
KERNEL(sum_and_leave) { const int row = blockIdx.x; PRODUCT; d[AT] = extra[AT] += sum; }
KERNEL(sum_and_clear) { const int row = blockIdx.x; PRODUCT; d[AT] = extra[AT] + sum; extra[AT] = 0; }
KERNEL(persistent) { for (int row = blockIdx.x; row < m; row += gridDim.x) { PRODUCT; d[AT] = sum; } }
KERNEL(keeps_sum) {
  float total = 0;
  for (int row = blockIdx.x; row < m; row += gridDim.x) { PRODUCT; d[AT] = total += sum; }
}
KERNEL(in_pairs) {
  int pair, rank;
  asm("mov.u32 %0, %%clusterid.x; mov.u32 %1, %%cluster_ctarank;" : "=r"(pair), "=r"(rank));
  const int row = 2 * pair + rank;
  PRODUCT;
  if (row < m) d[AT] = sum;
}
KERNEL(unfenced) {
  if (blockIdx.x == 0) {
    for (int row = 0; row < m; ++row) { PRODUCT; extra[1 + AT] = sum; }
    __syncthreads();
    if (threadIdx.x == 0) *(volatile int*)extra = 1;
    return;
  }
  while (*(volatile int*)extra == 0) {}
  for (int row = 0; row < m; ++row) d[AT] = extra[1 + AT];
}
"""


@pytest.fixture
def campaign(tilefuzz, tmp_path):
    def fuzz(*lines, declare="", options=()):
        (tmp_path / "kernels.cu").write_text(KERNELS)
        (tmp_path / "target.py").write_text(TARGET.format(declare=declare, run="\n    ".join(lines)))
        return tilefuzz("fuzz", "target.py", "--device=emu:sm_90a", "--cases=60", "--seed=1", "--jobs=1", *options)

    return fuzz


def test_no_right_protocol_gets_a_finding_or_a_hazard(tilefuzz):
    for protocol in PROTOCOLS:
        pins = [f"--set=protocol={protocol}", "--set=wrong=0"]
        run = tilefuzz("fuzz", SYNCHRONISATION, "--device=emu:sm_90a", "--cases=40", "--seed=1", "--strict", *pins)
        assert (run.code, run.summary["cases"]) == (0, 40), protocol


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_wrong_protocol_is_found(tilefuzz, write_case, protocol):
    config = {"protocol": protocol, "wrong": 1}
    run = tilefuzz("replay", write_case(SYNCHRONISATION, "sm_90a", config, a_type="f32", m=48, n=48, k=16))
    assert run.code == 1
    assert {finding["kind"] for finding in run.findings} <= {"race", "mismatch", "nondeterministic"}


def test_a_flag_with_no_fence_is_a_hazard(campaign):
    line = 'launch("unfenced", 2, extra=r.upload("flag", bytes(4 + 4 * r["m * n"]), writable=True))'
    run = campaign(line)
    assert run.code == 0
    assert "no fence between that store and the flag" in " ".join(run.stdout.split())
    assert campaign(line, options=["--strict"]).code == 1


def test_a_dependent_launch_must_wait(campaign, tilefuzz):
    first = ['sums = r.workspace(4 * r["m * n"])', 'launch("gemm", r["m"], to=sums)']
    assert campaign(*first, 'launch("copy", r["m"], extra=sums)').code == 0
    assert campaign(*first, 'launch("wait_and_copy", r["m"], extra=sums, overlaps_previous=True)').code == 0
    run = campaign(*first, 'launch("copy", r["m"], extra=sums, overlaps_previous=True)')
    (finding,) = run.findings
    assert (finding["kind"], "before any griddepcontrol.wait" in finding["reason"]) == ("race", True)
    reproducer = run.out / finding["reproducer"]
    assert "before any griddepcontrol.wait" in run_reproducer(tilefuzz, reproducer, "sm_90a").stderr


def test_a_workspace_that_is_reused_must_be_left_zeroed(campaign):
    line = 'launch("{}", r["m"], extra=r.workspace(4 * r["m * n"]))'
    reuses = "t.numerics(needs_zeroed_workspace=1, reuses_workspace=1)"
    assert campaign(line.format("sum_and_leave"), declare="t.numerics(needs_zeroed_workspace=1)").code == 0
    assert campaign(line.format("sum_and_clear"), declare=reuses).code == 0
    assert [finding["kind"] for finding in campaign(line.format("sum_and_leave"), declare=reuses).findings] == [
        "mismatch"
    ]


def test_only_a_writable_upload_may_be_written(campaign):
    line = 'launch("sum_and_leave", r["m"], extra=r.upload("sums", bytes(4 * r["m * n"]), writable={}))'
    assert campaign(line.format(True)).code == 0
    assert "out-of-bounds" in [finding["kind"] for finding in campaign(line.format(False)).findings]


def test_padding_rows_may_be_written_and_no_more(campaign):
    assert campaign('launch("gemm", r["m"] + 2)', declare="t.numerics(padding_rows=2)").code == 0
    (finding,) = campaign('launch("gemm", r["m"] + 3)', declare="t.numerics(padding_rows=2)").findings
    assert finding["kind"] == "out-of-bounds"


def test_sm_count_is_small_enough_for_a_persistent_loop(campaign):
    assert campaign('launch("persistent", r["sm_count"])').code == 0
    assert campaign('launch("keeps_sum", r["sm_count"])').code == 1


def test_a_finding_says_whether_it_needs_the_drawn_sm_count(campaign):
    (finding,) = campaign('r["sm_count"] % 4 or launch("gemm", r["m"])').findings
    assert "told of 10 or 14 multiprocessors, and passes with 8 or 12." in finding["detail"]
    (finding,) = campaign('r["sm_count"]').findings
    assert "multiprocessors" not in finding["detail"]


def test_a_launch_sets_its_cluster(campaign):
    assert campaign('launch("in_pairs", 2 * r["ceil_div(m, 2)"], cluster=[2])').code == 0
    assert campaign('launch("in_pairs", 2 * r["ceil_div(m, 2)"])').code == 1
    (finding,) = campaign('launch("in_pairs", 32, cluster=[32])').findings
    assert finding["kind"] == "crash"


PING_PONG = """
import triton, triton.language as tl

@triton.jit
def gemm(a, b, d):
    lines = tl.arange(0, 128)
    sums = tl.zeros((128, 128), tl.float32)
    for step in range(4):
        ks = step * 64 + tl.arange(0, 64)
        x = tl.load(a + lines[:, None] * 256 + ks[None, :])
        sums = tl.dot(x, tl.load(b + ks[:, None] * 128 + lines[None, :]), sums)
    tl.store(d + lines[:, None] * 128 + lines[None, :], sums)

def declare(t):
    t.archs("gfx942")
    t.choice("a_type", ["f32"])

def launch(a, b, out):
    gemm[(1,)](a, b, out, num_warps=8, num_stages=2)
"""


@needs_torch
def test_the_race_of_tritons_ping_pong_schedule(tilefuzz, write_case, tmp_path):
    """It gives wrong results on hardware, and 3.9 mends it: https://github.com/triton-lang/triton/issues/11696."""
    (tmp_path / "ping_pong.py").write_text(PING_PONG)
    config = dict.fromkeys(["m_is", "n_is", "k_is"], "multiple_of_16")
    case = write_case("ping_pong.py", config=config, m=128, n=128, k=256, a_type="f32")
    assert "comes to the barrier before it has waited for its read" in tilefuzz("replay", case).stdout
    assert tilefuzz("replay", case, env={"TILEFUZZ_PYTHON": TORCH_PYTHON}).code == 0
