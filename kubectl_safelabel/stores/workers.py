"""The threads that work on many objects at once."""

import contextlib
import mmap
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

from kubectl_safelabel.core.report.errors import ReportedError

Item = TypeVar("Item")

_TICK = 0.1
_HEADROOM_BYTES = 160 * 2**20
_STACK_BYTES = 2**20  # The default of 8 MiB a thread adds up under a memory limit.


class Workers:
    """A runner of work on up to `count` threads, which reports progress and honours the `stop` event."""

    def __init__(self, count: int, stop: threading.Event, progress: Callable[[str, int, int], None]) -> None:
        self._count, self._stop, self._progress = count, stop, progress
        threading.stack_size(_STACK_BYTES)

    def each(
        self, step: str, items: Iterable[Item], work: Callable[[Item], None], most: int | None = None
    ) -> None:
        """Call `work` on each item, on at most `most` threads, until the items run out or the run stops.

        An exception in `work` stops the run, and is raised here after the other threads have finished.
        """
        queue, failures = deque(items), list[BaseException]()
        total = len(queue)

        def drain() -> None:
            while not self._stop.is_set() and (taken := _take(queue)):
                try:
                    work(*taken)
                except BaseException as failure:
                    failures.append(failure)
                    self._stop.set()

        threads = _start(drain, min(self._count, total, most or total))
        if not threads:
            drain()
        for thread in threads:
            while thread.is_alive():
                thread.join(_TICK)
                in_flight = sum(other.is_alive() for other in threads)
                self._progress(step, max(total - len(queue) - in_flight, 0), total)
        if failures:
            raise failures[0]


def in_background(jobs: Iterable[Callable[[], object]], most: int) -> None:
    """Start the jobs on at most `most` threads. They only save time, so nothing waits or minds a failure."""
    queue = deque(jobs)

    def drain() -> None:
        with contextlib.suppress(ReportedError, MemoryError):
            while taken := _take(queue):
                taken[0]()

    _start(drain, min(most, len(queue)))


def _start(target: Callable[[], None], wanted: int) -> list[threading.Thread]:
    """Start and return `wanted` threads, or as many as the system allows."""
    threads: list[threading.Thread] = []
    with contextlib.suppress(RuntimeError, MemoryError, OSError):
        for _ in range(wanted):
            # `Thread.start` hangs if the new thread runs out of memory, so check for room first.
            mmap.mmap(-1, _HEADROOM_BYTES).close()
            # As a daemon, the thread cannot make a signal before the first write wait for a slow request.
            thread = threading.Thread(target=target, daemon=True)
            thread.start()
            threads.append(thread)
    return threads


def _take(queue: deque[Item]) -> tuple[Item] | None:
    """Return the next item in a one-element tuple, or None if the queue is empty."""
    try:
        return (queue.popleft(),)
    except IndexError:
        return None
