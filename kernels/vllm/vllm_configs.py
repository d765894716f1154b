"""The tiles that vLLM ships for each GPU, read from its package with no import."""

import importlib.util
import json
from pathlib import Path

FIELDS = {"tile_m": "BLOCK_SIZE_M", "tile_n": "BLOCK_SIZE_N", "tile_k": "BLOCK_SIZE_K"}
FIELDS |= {"warps": "num_warps", "stages": "num_stages"}
Config = tuple[int, ...]

MODELS = {"ampere": ("A100",), "hopper": ("H100", "H200", "H20"), "blackwell": ("B200",), "cdna3": ("MI300", "MI325")}
MODELS |= {"cdna4": ("MI35",)}
FOLDERS = {"block_fp8": "quantization/utils/configs", "moe": "fused_moe/configs", "moe_wna16": "fused_moe/configs"}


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
