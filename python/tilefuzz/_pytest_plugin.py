"""pytest's options for the tests that `@tilefuzz.fuzz` makes."""

import re
from collections.abc import Callable
from typing import Any

import pytest

from . import _no_gpu
from ._autotune import take_first_that_fits
from ._campaign import CampaignError, run_campaign

TIME = "30s"
FOLDER = ".tilefuzz"


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("tilefuzz")
    group.addoption("--tilefuzz-device", metavar="D", help="auto (the default), cuda[:N], hip[:N] or emu:ARCH")
    group.addoption("--tilefuzz-time", metavar="TIME", help=f"for each test (default {TIME})")
    group.addoption("--tilefuzz-cases", metavar="N", type=int, help="stop each test after so many judged cases")
    group.addoption("--tilefuzz-seed", metavar="N", type=int, help="default: a new one, which a failure prints")
    group.addoption("--tilefuzz-jobs", metavar="N", type=int, help="workers (default: one for each core)")
    group.addoption("--tilefuzz-known", metavar="FILE", action="append", help="findings that fail no test")
    group.addoption("--tilefuzz-folder", metavar="DIR", help=f"for saved cases and reports (default {FOLDER})")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """A test's module may ask for the GPU as it is imported."""
    api, _, arch = (early_config.known_args_namespace.tilefuzz_device or "").partition(":")
    if api == "emu" and re.fullmatch(r"(sm_|gfx)\w+", arch):
        _no_gpu.install(arch)
        take_first_that_fits()


def run_test(test: Callable[..., Any], request: Any) -> None:
    __tracebackhide__ = True

    def option(name: str) -> Any:
        return request.config.getoption(f"tilefuzz_{name}", None)

    folder = request.config.rootpath / (option("folder") or FOLDER)
    own = re.sub(r"[^\w.]+", "-", request.node.nodeid)
    try:
        campaign = run_campaign(
            test,
            device=option("device") or "auto",
            time=option("time") or (None if option("cases") else TIME),
            cases=option("cases"),
            seed=option("seed"),
            jobs=option("jobs"),
            max_findings=1,
            known=option("known") or (),
            corpus=folder / "cases" / own,
            out=folder / "reports" / own,
        )
    except CampaignError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    if not campaign.passed:
        pytest.fail(campaign.report, pytrace=False)
    print(campaign.report)
