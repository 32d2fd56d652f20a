"""Measures each work beside its baseline, taking turns on a real API server.

Give words from the names of the rows to run only those.
"""

import itertools
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from tabulate import tabulate

from scripts import controlplane, tools
from scripts.bench.recreating import longest_absence
from scripts.bench.works import CLUSTERS, Work
from scripts.controlplane import ControlPlane

_UNITS = {
    "time": "{:.2f} s",
    "absence": "{:.2f} s",
    "processor time": "{:.2f} s",
    "peak memory": "{:.0f} MB",
    "requests": "{:,.0f}",
}
_VALUES = (f"v{n}" for n in itertools.count())


def measure(plane: ControlPlane, work: Work) -> list[str]:
    print(f"Measuring: {work.name}", end="", file=sys.stderr, flush=True)
    rounds = [[_cost(plane, work, side) for side in (0, 1)] for _ in range(work.rounds)]
    base, ours = (statistics.median(side) for side in zip(*rounds, strict=True))
    unit, verdict = _UNITS[work.measures], ""
    if work.ratio:
        verdict = f"{work.ratio}x" + " MISSED" * (ours / base > work.ratio)
    elif work.most:
        verdict = unit.format(work.most) + " MISSED" * (ours > work.most)
    name = work.name if work.measures == "time" else f"{work.name}: {work.measures}"
    print(f" ... {unit.format(ours)}, {ours / base:.2f}x", file=sys.stderr)
    return [name, work.against, unit.format(base), unit.format(ours), f"{ours / base:.2f}x", verdict]


def _cost(plane: ControlPlane, work: Work, side: int) -> float:
    calls = (work.baseline, work.ours)[side](next(_VALUES))
    if work.measures == "absence":
        return longest_absence(plane, lambda: _costs(plane, calls))
    return _costs(plane, calls)[work.measures]


def _costs(plane: ControlPlane, calls: str) -> dict[str, float]:
    command = [sys.executable, "-m", "scripts.bench.cost"]
    env = plane.environment(plane.folder)
    env["PATH"] = f"{tools.helm_and_sops()}:{env['PATH']}"
    done = subprocess.run(command, env=env, input=calls, text=True, stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)
    return json.loads(done.stdout)


def rows(words: list[str]) -> Iterator[list[str]]:
    for works in CLUSTERS:
        with controlplane.running() as plane:
            for work in works(plane):
                if not words or any(word in work.name for word in words):
                    yield measure(plane, work)


if __name__ == "__main__":
    table = list(rows(sys.argv[1:]))
    print(
        tabulate(
            table,
            ["Task", "Against", "Baseline", "safelabel", "Ratio", "Limit"],
            "github",
            disable_numparse=True,
        )
    )
    sys.exit(any("MISSED" in row[-1] for row in table))
