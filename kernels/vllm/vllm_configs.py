"""The tiles that vLLM ships for each GPU, read from its package with no import."""

import importlib.util
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

FIELDS = {"tile_m": "BLOCK_SIZE_M", "tile_n": "BLOCK_SIZE_N", "tile_k": "BLOCK_SIZE_K"}
FIELDS |= {"warps": "num_warps", "stages": "num_stages"}
Config = tuple[int, ...]

MODELS = {"ampere": ("A100",), "hopper": ("H100", "H200", "H20"), "blackwell": ("B200",), "cdna3": ("MI300", "MI325")}
MODELS |= {"cdna4": ("MI35",)}
FOLDERS = {"block_fp8": "quantization/utils/configs", "moe": "fused_moe/configs", "moe_wna16": "fused_moe/configs"}

# What the wrappers take, at some batch size, where they have no tuned file. Those of AWQ and GPTQ never have one.
DENSE_DEFAULTS = [
    "kernel == block_fp8 and tile_m == 64 and tile_n == 128 and tile_k == 128 and warps == 4 and stages == 2",
    "kernel == awq and tile_m == 32 and tile_n == 32 and tile_k == 32",
    "kernel == gptq",
]
# The tile, the warps and the stages. On AMD, there are always two stages.
MOE_DEFAULTS = {
    "kernel == moe_wna16": [(16, 32, 64, 4, 3), (16, 64, 32, 4, 3), (32, 64, 32, 4, 3), (64, 64, 32, 4, 3)],
    "kernel == moe and has_fp8_blocks": [(16, 128, 128, 4, 3), (64, 128, 128, 4, 3)],
    "kernel == moe and has_fp8_blocks and gpu.vendor != 'amd'": [(16, 64, 128, 4, 3), (16, 64, 128, 4, 4)],
    "kernel == moe and not has_fp8_blocks": [(16, 64, 128, 4, 4), (32, 64, 128, 4, 3)],
    "kernel == moe and not has_fp8_blocks and is_fp8": [
        (m, 128, 128, warps, 3) for m, warps in ((32, 4), (64, 4), (64, 8), (128, 8))
    ],
    "kernel == moe and not is_fp8": [(m, 128, 64, warps, 3) for m, warps in ((32, 4), (64, 4), (64, 8), (128, 8))],
}


def find_layers() -> Path | None:
    spec = importlib.util.find_spec("vllm")
    return Path(spec.origin).parent / "model_executor/layers" if spec and spec.origin else None


def tuned_configs(layers: Path, kernel: str, family: str) -> set[Config]:
    found = set()
    for path in (layers / FOLDERS[kernel]).glob("*.json"):
        if any(model in path.name for model in MODELS[family]) and ("a16" in path.name) == (kernel == "moe_wna16"):
            entries = (entry for entry in json.loads(path.read_text()).values() if isinstance(entry, dict))
            found |= {
                tuple(entry[name] for name in FIELDS.values())
                for entry in entries
                if set(FIELDS.values()) <= set(entry)
            }
    return found


def is_among(configs: Iterable[Config]) -> str:
    """As an expression. Each config is one number, with three digits for each field."""
    numbers = sorted(sum(x * 1000**place for place, x in enumerate(config)) for config in configs)
    own = " + ".join(f"{key} * {1000**place}" for place, key in enumerate(FIELDS))
    return f"{own} in ({', '.join(map(str, numbers))})"


def shipped_ways() -> Iterator[str]:
    """Expressions, of which one holds where vLLM has the config."""
    yield from DENSE_DEFAULTS
    for use, configs in MOE_DEFAULTS.items():
        on_amd = [(*config[:-1], 2) for config in configs]
        yield f"{use} and (gpu.vendor == 'amd' ? {is_among(on_amd)} : {is_among(configs)})"
    layers = find_layers()
    for kernel, family in itertools.product(FOLDERS, MODELS):
        if layers and (tuned := tuned_configs(layers, kernel, family)):
            yield f"kernel == {kernel} and gpu.family == '{family}' and {is_among(tuned)}"
