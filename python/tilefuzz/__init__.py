"""Targets for tilefuzz, in Python. docs/python.md is the guide.

A target is a module with `declare(t)`, and one of:

- `matmul(a, b, out, ...)`: a plain function, which is given tensors on the device;
- `launch(a, b, out, ...)`: launches Triton kernels, which are compiled ahead of time for any device;
- `run(r)`, and for a kernel target `build(b)`: the same as in C++.

`fuzz` makes a pytest test of a `matmul`, and `run_campaign` starts a campaign.
"""

from ._calls import Build, Declare, Run, Settings, hash_folder
from ._campaign import Campaign, CampaignError, Finding, run_campaign
from ._decorator import fuzz
from ._errors import KernelFailure, Refused
from ._tensor import Tensor

__all__ = [
    "Build",
    "Campaign",
    "CampaignError",
    "Declare",
    "Finding",
    "KernelFailure",
    "Refused",
    "Run",
    "Settings",
    "Tensor",
    "fuzz",
    "hash_folder",
    "run_campaign",
]
