"""Cases a second on an NVIDIA GPU, beside the usual PyTorch loop on the same shapes."""

import argparse
import random
import time

import torch

from running import Json, summary_of

PROBLEM = "shapes=even m=1..256 n=1..256 k=1..256 batch=1 a_type=f16 d_type=f16 a_scale=none b_scale=none d_scale=none"
PROBLEM += " alpha=1 beta=0 c=none bias=none"
# The bounded encodings leave some outputs unjudged.
PROBLEM += " encoding=exact,exact-one-sign,exact-wide-a,exact-wide-b,identity-a,identity-b"
NOT_HUGE = "a_pad=0..4096 b_pad=0..4096 c_pad=0..4096 d_pad=0..4096"
# With few build keys, one short run warms the cache.
CONFIGS = {
    "mma": "groups=0 api=mma_sync double_k=1 waves_m=2 waves_n=2 k_repeat=2 stages=2 split_k=1 b_preshuffled=0"
    " m_repeat=2 n_repeat=4 epilogue=direct",
    "cublaslt": "",
}


def pytorch_loop(seconds: float) -> float:
    cases = 0
    start = time.perf_counter()
    while time.perf_counter() - start < seconds:
        m, n, k = (random.randint(1, 256) for _ in range(3))
        a = torch.randn(m, k, device="cuda", dtype=torch.float16)
        b = torch.randn(k, n, device="cuda", dtype=torch.float16)
        torch.testing.assert_close((a @ b).double(), a.double() @ b.double(), rtol=1e-2, atol=1e-1)
        cases += 1
    return cases / (time.perf_counter() - start)


def campaign(target: str, pins: str, seconds: int) -> Json:
    sets = (f"--set={pin}" for pin in pins.split())
    return summary_of("fuzz", target, "--device=cuda", f"--time={seconds}s", "--seed=1", *sets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    pytorch_loop(3)
    baseline = pytorch_loop(options.seconds)
    print(f"PyTorch loop\t{baseline:.0f}/s", flush=True)
    for target, config in CONFIGS.items():
        campaign(target, f"{PROBLEM} {config}", options.seconds)
        for name, pads in (("small pads", NOT_HUGE), ("any pads", "")):
            summary = campaign(target, f"{PROBLEM} {config} {pads}", options.seconds)
            result = summary["targets"][0]
            rate = summary["cases"] / summary["seconds"]
            print(
                f"{target}, {name}",
                f"{rate:.0f}/s",
                f"{rate / baseline:.1f} times",
                f"median {result['median_shape']}",
                f"outputs {result['outputs']}",
                f"{len(summary['findings'])} findings",
                sep="\t",
                flush=True,
            )


if __name__ == "__main__":
    main()
