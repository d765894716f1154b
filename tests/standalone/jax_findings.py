"""Confirms the JAX finding in docs/findings.md on a GPU, with no part of tilefuzz. It exits with 1 on it."""

import os
import sys

os.environ.setdefault("XLA_FLAGS", "--xla_gpu_autotune_level=0")

import jax
import jax.numpy as jnp

ones = jnp.ones((1, 2, 2), jnp.int8)
seen = int(jax.jit(lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32))(ones, ones)[0, 0, 0])
print(f"JAX {jax.__version__}, {os.environ['XLA_FLAGS']}: D[0][0] is {seen}, and should be 2")
sys.exit(seen != 2)
