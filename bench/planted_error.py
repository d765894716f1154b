"""Changes the last bit of one output of `mma` in each case, and counts the cases that the GPU's check fails."""

import argparse
import tempfile
from pathlib import Path

from running import summary_of

PATCH = """One output, whose place follows the shape, has its last bit flipped.
-  element<Output>(p.d, batch, row, col) = static_cast<Output>(value);
+  Output output = static_cast<Output>(value);
+  const unsigned place = p.m * 7919u + p.n * 104729u + p.k * 1299709u;
+  if (batch == place % p.batch && row == place / 3 % p.m && col == place / 5 % p.n)
+    *reinterpret_cast<char*>(&output) ^= 1;
+  element<Output>(p.d, batch, row, col) = output;
"""
# Every such case is one for the GPU's check.
PINS = "shapes=even m=400..3000 n=400..3000 k=1..3000 encoding=exact,exact-one-sign b_preshuffled=0"
PINS += " api=mma_sync waves_m=2 waves_n=2 m_repeat=2 n_repeat=2 k_repeat=2 stages=2 split_k=1 epilogue=direct"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        patch = Path(folder) / "planted.patch"
        patch.write_text(PATCH)
        pins = [*PINS.split(), *(f"{x}_pad=0..64" for x in "abcd")]
        command = ["fuzz", "mma", "--device=cuda", "--fault=planted", f"--cases={options.cases}", "--seed=1"]
        (result,) = summary_of(*command, *(f"--set={pin}" for pin in pins), env={"TILEFUZZ_PATCH": str(patch)})[
            "targets"
        ]
    print(f"{result['failed']} of {result['cases']} failed, and {result['unchecked']} more were left unchecked")
    for key in ("a_type", "d_type", "a_scale", "b_scale"):
        print(key, {value: counts["cases"] for value, counts in result["values"][key].items()})


if __name__ == "__main__":
    main()
