"""Working on many objects at once."""

import contextlib
import mmap
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_TICK = 0.1
_HEADROOM_BYTES = 160 * 2**20
_STACK_BYTES = 2**20  # The default is eight times that, which adds up under a limit on memory.


class Workers:
    def __init__(self, count: int, stop: threading.Event, progress: Callable[[str, int, int], None]) -> None:
        self._count, self._stop, self._progress = count, stop, progress
        threading.stack_size(_STACK_BYTES)

    def each(self, step: str, items: Iterable[Item], work: Callable[[Item], None]) -> None:
        """Work on the items until they run out or the run stops. An exception stops the run."""
        queue, failures = deque(items), list[BaseException]()
        total = len(queue)

        def drain() -> None:
            while not self._stop.is_set() and (taken := _take(queue)):
                try:
                    work(*taken)
                except BaseException as failure:
                    failures.append(failure)
                    self._stop.set()

        threads = _start(drain, min(self._count, total))
        if not threads:
            drain()
        for thread in threads:
            while thread.is_alive():
                thread.join(_TICK)
                in_flight = sum(other.is_alive() for other in threads)
                self._progress(step, max(total - len(queue) - in_flight, 0), total)
        if failures:
            raise failures[0]


def _start(target: Callable[[], None], wanted: int) -> list[threading.Thread]:
    """As many threads as the system allows."""
    threads: list[threading.Thread] = []
    with contextlib.suppress(RuntimeError, MemoryError, OSError):
        for _ in range(wanted):
            # A thread that runs out of memory while it starts hangs its starter, so try the room first.
            mmap.mmap(-1, _HEADROOM_BYTES).close()
            # A daemon, so that a signal before the first write need not wait for a slow request.
            thread = threading.Thread(target=target, daemon=True)
            thread.start()
            threads.append(thread)
    return threads


def _take(queue: deque[Item]) -> tuple[Item] | None:
    try:
        return (queue.popleft(),)
    except IndexError:
        return None
