"""Cases a second on an NVIDIA GPU, by size, beside the usual PyTorch loop on the same shapes."""

import argparse
import random
import time

import torch

from running import Json, summary_of

SIZES = {"1..256": range(1, 257), "256..2048": range(256, 2049, 64), "2048..4096": range(2048, 4097, 64)}
PROBLEM = "shapes=even batch=1 a_type=f16 d_type=f16 a_scale=none b_scale=none d_scale=none"
PROBLEM += " alpha=1 beta=0 c=none bias=none"
# The bounded encodings leave some outputs unjudged.
PROBLEM += " encoding=exact,exact-one-sign,exact-wide-a,exact-wide-b,identity-a,identity-b"
ROW_MAJOR = "a_layout=row b_layout=row d_layout=row"
# The first word is the target.
RUNS = {
    # With few build keys, one short run warms the cache.
    "mma": "mma groups=0 api=mma_sync double_k=1 waves_m=2 waves_n=2 k_repeat=2 stages=2 split_k=1 b_preshuffled=0"
    " m_repeat=2 n_repeat=4 epilogue=direct",
    "cublaslt": f"cublaslt algorithm=0 row_major=transposed compute=full {ROW_MAJOR}",  # The call that the loop makes.
    "cublaslt-any": "cublaslt",
    "torch": f"torch op=mm compiled=0 {ROW_MAJOR}",
}


def pytorch_loop(sizes: range, seconds: float) -> float:
    cases = 0
    start = time.perf_counter()
    while time.perf_counter() - start < seconds:
        m, n, k = (random.choice(sizes) for _ in range(3))
        a = torch.randn(m, k, device="cuda", dtype=torch.float16)
        b = torch.randn(k, n, device="cuda", dtype=torch.float16)
        torch.testing.assert_close((a @ b).double(), a.double() @ b.double(), rtol=1e-2, atol=1e-1)
        cases += 1
    return cases / (time.perf_counter() - start)


def campaign(run: str, sizes: range, seconds: int) -> Json:
    """From 256 up the tensors are dense, as the loop's are: a library runs much slower kernels on unaligned ones."""
    target, *pins = RUNS[run].split()
    if sizes.step == 1:
        pins += [f"{axis}={sizes[0]}..{sizes[-1]}" for axis in "mnk"]
        pins += [f"{x}_pad=0..{256 if target == 'torch' else 4096}" for x in "abcd"]
    else:
        pins += [f"{axis}={','.join(map(str, sizes))}" for axis in "mnk"]
        pins += [f"{x}_{key}=0" for x in "abcd" for key in ("pad", "offset")]
    sets = (f"--set={pin}" for pin in PROBLEM.split() + pins)
    return summary_of("fuzz", target, "--device=cuda", f"--time={seconds}s", "--seed=1", *sets)


def measure(run: str, size: str, seconds: int, baseline: float) -> None:
    summary = campaign(run, SIZES[size], seconds)
    (result,) = summary["targets"]
    rate = summary["cases"] / result["seconds"]
    figures = [f"{rate:.0f}/s", f"{rate / baseline:.1f} times", f"outputs {result['outputs']}"]
    print(run, size, *figures, f"{len(summary['findings'])} findings", sep="\t", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[f"{x}:{y}" for x in RUNS for y in SIZES], help="RUN:SIZE[:SECONDS]")
    options = parser.parse_args()
    pytorch_loop(SIZES["256..2048"], 2)
    baselines = {name: pytorch_loop(sizes, 3) for name, sizes in SIZES.items()}
    print("PyTorch loop", *(f"{name}: {rate:.0f}/s" for name, rate in baselines.items()), sep="\t", flush=True)
    if any(row.startswith("mma") for row in options.rows):
        campaign("mma", SIZES["256..2048"], 5)
    for row in options.rows:
        run, size, seconds = f"{row}:20".split(":")[:3]
        measure(run, size, int(seconds), baselines[size])


if __name__ == "__main__":
    main()
