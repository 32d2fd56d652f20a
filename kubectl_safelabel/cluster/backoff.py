"""How long to wait between retries, and when to give up."""

import random
import threading
import time

RETRY_SECONDS = 10.0


class Backoff:
    """The retry timer, which the whole run shares so that its objects do not each wait out an outage."""

    def __init__(self) -> None:
        self.has_succeeded = False
        self._last_success = 0.0
        self._failing_since: float | None = None

    def succeeded(self) -> None:
        """Record that the server answered, which resets the time allowed for retries."""
        self.has_succeeded, self._last_success, self._failing_since = True, time.monotonic(), None

    def wait(self, started: float, attempt: int, retry_after: float, cancel: threading.Event | None) -> bool:
        """Sleep before retrying a request that began at `started`. Return False if it is time to give up."""
        since = self._failing_since or max(started, self._last_success)
        self._failing_since = since
        left = since + max(RETRY_SECONDS, retry_after) - time.monotonic()
        if left <= 0:
            return False
        backoff = min(0.05 * 2 ** min(attempt, 5) * random.uniform(1, 1.5), left)
        (cancel or threading.Event()).wait(max(retry_after, backoff))
        return True
