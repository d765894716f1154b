"""Builds, from a checkout of ggml, only what the quantised matmuls of one type need."""

import functools
import importlib.util
import os
import re
from pathlib import Path

from tilefuzz import Build, hash_folder

HOST_UNITS = [
    "ggml.c",
    "ggml-alloc.c",
    "ggml-quants.c",
    "ggml-backend.cpp",
    "ggml-backend-meta.cpp",
    "ggml-threading.cpp",
]
DEVICE_UNITS = ["ggml-cuda.cu", "quantize.cu", "mmid.cu", "mmq.cu", "mmvq.cu", "mmq-few.cu", "fwht.cu"]
# Their kernels are for floats. Of these only the functions that say so are kept.
FOR_FLOATS = ["mmf.cu", "mmvf.cu"]
FUNCTION = re.compile(r"^(?:bool|static) [\w ]*?(\w+)\(.*?^}", re.DOTALL | re.MULTILINE)
# These have a kernel for every type. The others are the same for all, and are compiled once.
SWITCHES_ON_TYPE = ("mmvq.cu", "mmq-few.cu")
CASE_OF_A_TYPE = re.compile(r"case GGML_TYPE_(\w+):\s*\w+<GGML_TYPE_\1\b[^;]*;\s*break;")


@functools.cache
def find_ggml() -> Path | None:
    """GGML_PATH may name ggml, llama.cpp, or the source package of llama-cpp-python."""
    root = Path(os.environ.get("GGML_PATH", ".")).resolve()
    folders = (root, root / "ggml", root / "vendor/llama.cpp/ggml")
    return next((folder for folder in folders if (folder / "src/ggml-cuda/mmq.cu").exists()), None)


@functools.cache
def find_hip() -> Path | None:
    roots = [Path(os.environ[name]) for name in ("HIP_PATH", "ROCM_PATH") if name in os.environ] + [Path("/opt/rocm")]
    triton = importlib.util.find_spec("triton")
    roots += [Path(folder) / "backends/amd" for folder in (triton.submodule_search_locations or [] if triton else [])]
    return next((root.resolve() / "include" for root in roots if (root / "include/hip/hip_fp8.h").exists()), None)


def for_one_type(path: Path, name: str) -> str:
    """The file, less the cases of its switches that launch other types' kernels. Its lines keep their numbers."""
    kept = CASE_OF_A_TYPE.sub(lambda case: case[0] if case[1] == name else "\n" * case[0].count("\n"), path.read_text())
    return f'#line 1 "ggml-cuda/{path.name}"\n{kept}'


def predicates_of(path: Path) -> str:
    """The functions that say whether this file's kernels apply, those that they call, and its constants."""
    functions = {found[1]: found[0] for found in FUNCTION.finditer(path.read_text())}
    predicates = "".join(text for name, text in functions.items() if name.startswith("ggml_cuda_should_use_"))
    kept = [text for name, text in functions.items() if f"{name}(" in predicates]
    constants = re.findall(r"^#define \w+ \d+$", path.read_text(), re.MULTILINE)
    # ggml takes the addresses of these, so they must exist.
    heads = re.findall(r"^void ggml_cuda_op_\w+\([^{;]*\{", path.read_text(), re.MULTILINE)
    absent = [f'{head} GGML_ABORT("the kernels for float weights were not built"); }}' for head in heads]
    return "\n".join([f"#include <{path.name}h>", *constants, *kept, *absent, ""])


def blas_declarations(vendor_header: str) -> str:
    """Enough of hipblas.h for ggml to compile. With GGML_CUDA_FORCE_MMQ, no quantised matmul calls it."""
    names = sorted(set(re.findall(r"\b(?:hipblas[A-Z]\w+|HIPBLAS_\w+)", vendor_header)))
    constants = ", ".join(name for name in names if name.startswith("HIPBLAS_") and "STATUS_SUCCESS" not in name)
    lines = [
        "#pragma once",
        "#include <hip/library_types.h>",
        f"enum hipblasConstant {{ HIPBLAS_STATUS_SUCCESS, {constants} }};",
    ]
    for name in names:
        if name.endswith("_t"):
            lines.append(f"using {name} = {'void*' if 'Handle' in name else 'hipblasConstant'};")
        elif name.startswith("hipblas"):
            lines.append(f'extern "C" hipblasConstant {name}(...);')
    return "\n".join(lines) + "\n"


def add_ggml(b: Build, ggml: Path, type_name: str) -> None:
    source, kernels = ggml / "src", ggml / "src/ggml-cuda"
    for folder in (ggml / "include", source, kernels):
        b.include_path(str(folder))
    digest = hash_folder(ggml / "include") + hash_folder(source)
    for macro in (
        "NDEBUG",
        "_GNU_SOURCE",
        "GGML_CUDA_FORCE_MMQ",
        "GGML_CUDA_NO_VMM",
        "GGML_HIP_NO_VMM",
        "GGML_CUDA_NO_FA",
    ):
        b.define(macro, 1)
    b.define("GGML_SCHED_MAX_COPIES", 4)
    for part, number in re.findall(r"set\((GGML_VERSION_[A-Z]+) (\d+)\)", (ggml / "CMakeLists.txt").read_text()):
        b.define(part, number)
    b.header("ggml-version.h", '#define GGML_VERSION "unknown"\n#define GGML_COMMIT "unknown"\n')  # As CMake does.
    b.refuse_errors("error")  # This is not ggml's own build, so a failure of it proves nothing about ggml.
    if b["gpu.vendor == 'amd'"]:
        hip = find_hip()
        assert hip is not None
        b.include_path(str(hip))
        digest += hash_folder(hip / "hip")
        b.define("GGML_USE_HIP", 1)
        if "struct __hip_fp8_e4m3 " not in (hip / "hip/amd_detail/amd_hip_fp8.h").read_text():
            b.define("__hip_fp8_e4m3", "__hip_fp8_e4m3_fnuz")  # HIP 6.2 has no other, and none of our types uses it.
        if not (hip / "hipblas/hipblas.h").exists():
            b.header("hipblas/hipblas.h", blas_declarations((kernels / "vendors/hip.h").read_text()))
    else:
        b.flag("-use_fast_math")
        b.flag("-extended-lambda")
    b.includes_hash(digest)

    for name in HOST_UNITS:
        if (source / name).exists():
            b.unit(f"unit-{name}", f'#include "ggml-version.h"\n#include <{name}>\n')
    for name in [*DEVICE_UNITS, f"template-instances/mmq-instance-{type_name.lower()}.cu"]:
        path = kernels / name
        if path.exists():
            text = for_one_type(path, type_name.upper()) if name in SWITCHES_ON_TYPE else f"#include <{name}>\n"
            b.unit(f"unit-{path.name}", text)
    paths = [kernels / name for name in FOR_FLOATS if (kernels / name).exists()]
    b.unit("unit-predicates.cu", "".join(map(predicates_of, paths)))
