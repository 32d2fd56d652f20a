"""What the steps of one run share."""

import contextlib
import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.errors import Fault, Unreachable
from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report

if TYPE_CHECKING:
    from kubectl_safelabel.cluster.client import Cluster

Item = TypeVar("Item")

_TICK = 0.1


class Hooks(NamedTuple):
    """How the flow talks to the user before there is a report to show."""

    log: Callable[[str], None]
    progress: Callable[[str, int, int], None]  # The step, how many are done, and of how many.
    confirm: Callable[[list[Finding], str, str], bool]  # The findings, the context and the server.


class Run:
    def __init__(self, options: Options, hooks: Hooks) -> None:
        self.options, self.hooks = options, hooks
        self.report = Report(options.dry_run)
        self.stop = threading.Event()  # Once set, no new work starts.
        self.is_writing = False  # From then on, a signal must let the requests in flight finish.

    @functools.cached_property
    def cluster(self) -> "Cluster":
        from kubectl_safelabel.cluster.kubeconfig import load_config

        config = load_config(self.options.connection)
        # This loads the `kubernetes` package, which takes longer than all the rest of a small run.
        from kubectl_safelabel.cluster.client import Cluster

        cluster = Cluster(config, self.options, self.hooks.log, self._server_warning)
        self.report.server = cluster.server
        return cluster

    @property
    def may_go_on(self) -> bool:
        """All or nothing, unless the user opted out."""
        return not self.stop.is_set() and (self.options.partial or not self.report.refused)

    def stop_for_warnings(self) -> None:
        if self.options.warnings_as_errors and self.report.count(Severity.WARNING):
            self.report.fail(
                Fault("warnings-as-errors", "--warnings-as-errors is set, and there are warnings")
            )
            self.stop.set()

    @contextlib.contextmanager
    def reporting_faults(self, place: Place = NOWHERE) -> Iterator[None]:
        """Report a fault and carry on, to find the next. Without a cluster there is no carrying on."""
        try:
            yield
        except Unreachable:
            raise
        except Fault as fault:
            self.report.fail(fault, place)

    def each(self, step: str, items: Iterable[Item], work: Callable[[Item], None]) -> None:
        """Work on the items concurrently until they run out or the run stops. An exception stops the run."""
        queue, failures = deque(items), list[BaseException]()
        total = len(queue)

        def drain() -> None:
            while not self.stop.is_set() and (taken := _take(queue)):
                try:
                    work(*taken)
                except BaseException as failure:
                    failures.append(failure)
                    self.stop.set()

        # Daemons, so that a signal before the first write need not wait for a slow request.
        count = min(self.options.concurrency, total)
        workers = [threading.Thread(target=drain, daemon=True) for _ in range(count)]
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(_TICK)
                in_flight = sum(other.is_alive() for other in workers)
                self.hooks.progress(step, max(total - len(queue) - in_flight, 0), total)
        if failures:
            raise failures[0]

    def _server_warning(self, text: str) -> None:
        self.report.add([Finding(Severity.WARNING, "server-warning", text)])


def _take(queue: deque[Item]) -> tuple[Item] | None:
    try:
        return (queue.popleft(),)
    except IndexError:
        return None
