"""Every number format, code by code, against ml_dtypes and NumPy."""

import subprocess

import ml_dtypes
import numpy as np
import pytest
from conftest import BUILD

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "i8": np.int8,
    "i4": ml_dtypes.int4,
    "i2": ml_dtypes.int2,
    "u2": ml_dtypes.uint2,
    "u4": ml_dtypes.uint4,
    "u8": np.uint8,
    "f32": np.float32,
    "i32": np.int32,
}
FLOATS = [name for name in TYPES if name[0] not in "iu" and name not in ("e8m0", "f32")]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def ours(name, direction, array):
    done = subprocess.run(
        [BUILD / "tests/format_codes", name, direction], input=array.tobytes(), capture_output=True, check=True
    )
    return np.frombuffer(done.stdout, np.float64 if direction == "decode" else np.uint32)


def codes_and_values(name):
    dtype = np.dtype(TYPES[name])
    bits = (ml_dtypes.iinfo if name[0] in "iu" else ml_dtypes.finfo)(dtype).bits
    if bits == 32:
        codes = np.random.default_rng(1).integers(0, 2**32, 100_000, dtype=np.uint32)
    else:
        codes = np.arange(2**bits, dtype=np.uint32)
    return codes, codes.astype(f"u{dtype.itemsize}").view(dtype).astype(np.float64)


@pytest.mark.parametrize("name", TYPES)
def test_every_code(name):
    codes, values = codes_and_values(name)
    np.testing.assert_array_equal(ours(name, "decode", codes), values)
    numbers = ~np.isnan(values)
    np.testing.assert_array_equal(ours(name, "encode", values[numbers]), codes[numbers])


@pytest.mark.parametrize("name", FLOATS)
def test_every_tie_and_overflow(name):
    _, values = codes_and_values(name)
    values = np.unique(values[np.isfinite(values)])
    values = np.concatenate([[2 * values[0] - values[1]], values, [2 * values[-1] - values[-2]]])
    ties = ((values[:-1] + values[1:]) / 2).astype(np.float32)
    probes = np.concatenate([ties, np.nextafter(ties, np.float32(np.inf)), np.nextafter(ties, np.float32(-np.inf))])
    rounded = ours(name, "decode", ours(name, "encode", probes.astype(np.float64)))
    np.testing.assert_array_equal(rounded, probes.astype(TYPES[name]).astype(np.float64))
