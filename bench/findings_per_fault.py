"""How many findings each seeded fault gives on the emulator. It should be one, or one for each site."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from running import ARCHS, seeded_faults, summary_of


def is_one_for_each_site(target: str, fault: str) -> bool:
    """A campaign that finds nothing is repeated with more cases."""
    for cases in (300, 1500, 7500):
        device = [f"--device=emu:{ARCHS[target]}", "--jobs=1"]
        summary = summary_of("fuzz", target, *device, f"--fault={fault}", f"--cases={cases}", "--seed=1")
        if summary["findings"]:
            break
    findings = summary["findings"]
    titles = "".join(f"\n    {finding['title']}" for finding in findings)
    print(f"{target} {fault}: {len(findings)} in {cases} cases and {summary['seconds']:.0f} s{titles}", flush=True)
    return len(findings) == 1 or (len(findings) > 1 and all(finding.get("site") for finding in findings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="targets or faults (default: all)")
    parser.add_argument("--parallel", type=int, default=1, help="faults at a time")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.parallel) as pool:
        results = list(pool.map(lambda pair: is_one_for_each_site(*pair), seeded_faults(options.names)))
    print(f"{sum(results)} of {len(results)} gave one finding, or one for each site")


if __name__ == "__main__":
    main()
