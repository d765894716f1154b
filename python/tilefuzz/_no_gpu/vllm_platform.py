"""vLLM finds its GPU through NVML or AMD SMI, and looks its tuned tiles up by the GPU's name."""

from typing import Any

from .._import_hooks import when_imported
from .emulated_gpu import EmulatedGpu


def adapt(platforms: Any, gpu: EmulatedGpu) -> None:
    module, name = ("rocm", "RocmPlatform") if gpu.is_amd else ("cuda", "CudaPlatform")
    platforms.builtin_platform_plugins.clear()
    platforms.builtin_platform_plugins[module] = lambda: f"vllm.platforms.{module}.{name}"

    def name_device(platform: Any) -> None:
        getattr(platform, name).get_device_name = classmethod(lambda _cls, device_id=0: gpu.model)

    when_imported(f"vllm.platforms.{module}", name_device)
