"""How long to keep trying. The clock is the whole run's, or each of its objects would wait in turn."""

import random
import threading
import time

RETRY_SECONDS = 10.0


class Backoff:
    def __init__(self) -> None:
        self.has_succeeded = False
        self._last_success = 0.0
        self._failing_since: float | None = None

    def succeeded(self) -> None:
        self.has_succeeded, self._last_success, self._failing_since = True, time.monotonic(), None

    def wait(self, started: float, attempt: int, retry_after: float, cancel: threading.Event | None) -> bool:
        """Back off after the failure of a request begun at `started`. False means: give up."""
        since = self._failing_since or max(started, self._last_success)
        self._failing_since = since
        left = since + max(RETRY_SECONDS, retry_after) - time.monotonic()
        if left <= 0:
            return False
        backoff = min(0.05 * 2 ** min(attempt, 5) * random.uniform(1, 1.5), left)
        (cancel or threading.Event()).wait(max(retry_after, backoff))
        return True
