"""`tilefuzz emulate` puts this folder on PYTHONPATH, so that each Python that it starts finds a GPU."""

import importlib
import os
import sys
from pathlib import Path

HERE = Path(__file__).parent

# The package that lies here matches the emulator.
sys.path.insert(0, str(HERE.parents[2]))
importlib.import_module("tilefuzz._no_gpu").install(os.environ["TILEFUZZ_EMULATED_ARCH"])
importlib.import_module("tilefuzz._autotune").take_first_that_fits()
sys.path.pop(0)

# This file hides any other of its name.
sys.path.remove(str(HERE))
ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ModuleNotFoundError:
    sys.modules[__name__] = ours
