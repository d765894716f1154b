"""Targets for tilefuzz, in Python. docs/python.md is the guide.

A target is a module with `declare(t)`, and one of:

- `matmul(a, b, out, ...)`: a plain function, which is given tensors on the device;
- `launch(a, b, out, ...)`: launches Triton kernels, which are compiled ahead of time for any device;
- `run(r)`, and for a kernel target `build(b)`: the same as in C++.
"""

from ._calls import Build, Declare, Refused, Run, Settings, hash_folder
from ._tensor import Tensor

__all__ = ["Build", "Declare", "Refused", "Run", "Settings", "Tensor", "hash_folder"]
