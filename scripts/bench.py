"""`make bench`: the plugin beside `kubectl label`, taking turns on one real API server.

Give words from the names of the rows to run only those.
"""

import contextlib
import itertools
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tabulate import tabulate

from scripts import bench_data, controlplane, tools
from scripts.controlplane import ControlPlane

# The arguments of each call to make, given a label value that no object has yet.
Calls = Callable[[str], list[str]]


class Work(NamedTuple):
    name: str
    rounds: int
    limit: float | None  # The ratio that we must stay under.
    theirs: Calls
    ours: Calls | None = None  # If it differs.
    measures: str = "seconds"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Bench:
    def __init__(self, plane: ControlPlane, slow_url: str) -> None:
        self._plane, self._slow_url = plane, slow_url
        self._values = (f"v{n}" for n in itertools.count())

    def works(self) -> Iterator[Work]:
        def on_all(count: int, flags: str = "") -> Calls:
            return lambda v: [
                f"cm --all -n {bench_data.configmaps(self._plane, count)} a={v} --overwrite {flags}"
            ]

        def on_pods(edit: str) -> Calls:
            return lambda _: [f"pods --all -n {bench_data.pods_and_services(self._plane, 1000, 50)} {edit}"]

        def check(count: int) -> Work:
            def file() -> str:
                return bench_data.manifests(self._plane.folder, count)

            return Work(
                f"--check, {count:,} manifests",
                3,
                1.5 if count >= 10_000 else None,
                lambda _: [f"--local -f {file()} a=b"],
                lambda _: [f"--check -f {file()}"],
            )

        yield Work("One object", 21, 7, lambda v: self._lines(v, 1))
        yield Work(
            "--local, one file", 21, 4.5, lambda v: [f"--local -f {tools.ROOT}/examples/pod.yaml a={v}"]
        )
        yield Work("1,000 objects, loopback", 5, 0.9, on_all(1000))
        yield Work(
            "1,000 objects, 20 ms added to each request", 3, 0.25, on_all(1000, f"-s {self._slow_url}")
        )
        yield Work(
            "A batch of 200 lines, against 200 calls", 3, 0.15, lambda v: self._lines(v, 200), self._batch
        )
        # kubectl fills every Service, and we empty them all again: the most that impact has to work out.
        yield Work("1,000 pods behind 50 Services", 5, 1.3, on_pods("track=live"), on_pods("track- --yes"))
        yield check(1000)
        yield check(10_000)
        yield Work("10,000 objects, peak memory", 1, 0.5, on_all(10_000), measures="megabytes")

    def measure(self, work: Work) -> Iterator[list[object]]:
        sides = (("label", work.theirs), ("safelabel", work.ours or work.theirs))
        rounds = [
            [self._cost(verb, calls(next(self._values))) for verb, calls in sides] for _ in range(work.rounds)
        ]
        if work.measures == "megabytes":
            yield _row(
                work.name, [[cost.megabytes for cost in pair] for pair in rounds], "{:.0f} MB", work.limit
            )
            work = work._replace(name=work.name.replace("peak memory", "loopback"), limit=None)
        yield _row(work.name, [[cost.seconds for cost in pair] for pair in rounds], "{:.2f} s", work.limit)

    def _lines(self, value: str, count: int) -> list[str]:
        namespace = bench_data.configmaps(self._plane, 1000)
        return [f"cm c{n} a={value}-{n} -n {namespace} --overwrite" for n in range(count)]

    def _batch(self, value: str) -> list[str]:
        path = self._plane.folder / "batch"
        path.write_text("\n".join(line.removesuffix("--overwrite") for line in self._lines(value, 200)))
        return [f"--batch {path} --overwrite"]

    def _cost(self, verb: str, calls: list[str]) -> Cost:
        env, started, peak = self._plane.environment(self._plane.folder), time.perf_counter(), 0
        for call in calls:
            command = ["kubectl", verb, *shlex.split(call)]
            process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode, peak = status, max(peak, usage.ru_maxrss)
            if status:
                sys.exit(f"This failed: {shlex.join(command)}")
        return Cost(time.perf_counter() - started, peak / (2**20 if sys.platform == "darwin" else 2**10))


def _row(name: str, rounds: list[list[float]], unit: str, limit: float | None) -> list[object]:
    theirs, ours = (statistics.median(side) for side in zip(*rounds, strict=True))
    verdict = "" if limit is None else f"{limit}x" + ("" if ours / theirs <= limit else " MISSED")
    return [name, unit.format(theirs), unit.format(ours), f"{ours / theirs:.2f}x", verdict]


@contextlib.contextmanager
def _slow_relay(plane: ControlPlane) -> Iterator[str]:
    port = controlplane.free_port()
    command = [sys.executable, "-m", "scripts.delay", str(port), str(plane.port), "0.020"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            relay.stdout.readline()
            yield f"https://127.0.0.1:{port}"
        finally:
            relay.kill()


def main() -> None:
    rows = []
    with controlplane.running() as plane, _slow_relay(plane) as slow_url:
        bench = Bench(plane, slow_url)
        for work in bench.works():
            if not sys.argv[1:] or any(word in work.name for word in sys.argv[1:]):
                print(f"Measuring: {work.name}", file=sys.stderr)
                rows += bench.measure(work)
    print(tabulate(rows, ["Work", "kubectl", "safelabel", "Ratio", "Limit"], tablefmt="github"))
    sys.exit(any("MISSED" in row[-1] for row in rows))


if __name__ == "__main__":
    main()
