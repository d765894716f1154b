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
# With few build keys, one short run warms the cache.
CONFIGS = {
    "mma": "groups=0 api=mma_sync double_k=1 waves_m=2 waves_n=2 k_repeat=2 stages=2 split_k=1 b_preshuffled=0"
    " m_repeat=2 n_repeat=4 epilogue=direct",
    "cublaslt": "",
    "torch": "op=mm compiled=0",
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


def pins_for(target: str, sizes: range) -> str:
    """From 256 up the tensors are dense, as the loop's are: a library runs much slower kernels on unaligned ones."""
    if sizes.step == 1:
        shape, slack = f"{sizes[0]}..{sizes[-1]}", [f"{x}_pad=0..{256 if target == 'torch' else 4096}" for x in "abcd"]
    else:
        shape, slack = ",".join(map(str, sizes)), [f"{x}_{key}=0" for x in "abcd" for key in ("pad", "offset")]
    return " ".join([PROBLEM, CONFIGS[target], *slack, *(f"{axis}={shape}" for axis in "mnk")])


def campaign(target: str, pins: str, seconds: int) -> Json:
    sets = (f"--set={pin}" for pin in pins.split())
    return summary_of("fuzz", target, "--device=cuda", f"--time={seconds}s", "--seed=1", *sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(CONFIGS))
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    pytorch_loop(SIZES["256..2048"], 2)
    baselines = {name: pytorch_loop(sizes, options.seconds / 2) for name, sizes in SIZES.items()}
    print("PyTorch loop", *(f"{name}: {rate:.0f}/s" for name, rate in baselines.items()), sep="\t", flush=True)
    for target in options.targets:
        if target == "mma":
            campaign(target, pins_for(target, SIZES["256..2048"]), 5)
        for name, sizes in SIZES.items():
            summary = campaign(target, pins_for(target, sizes), options.seconds)
            result = summary["targets"][0]
            rate = summary["cases"] / result["seconds"]
            busy = sum(result["sizes"][band]["seconds"] for band in ("small", "middling", "large"))
            print(
                target,
                name,
                f"{rate:.0f}/s",
                f"{rate / baselines[name]:.1f} times",
                f"executor busy for {busy:.1f} s",
                f"outputs {result['outputs']}",
                f"{len(summary['findings'])} findings",
                sep="\t",
                flush=True,
            )


if __name__ == "__main__":
    main()
