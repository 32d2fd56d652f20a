"""Reads that are sent before the run needs their replies, so that it waits for several at once.

The run still makes each request in its usual order, and gets the early reply or failure in place of a new
one. A wrong guess about what it will need therefore costs a request, and cannot change a result.
"""

import threading
from collections.abc import Callable

from kubectl_safelabel.cluster.transport import Response
from kubectl_safelabel.core.report.errors import Unreachable


class EarlyRead:
    """One request, which is sent once, by whichever thread comes to it first."""

    def __init__(self, send: Callable[[], Response]) -> None:
        self._send, self._lock = send, threading.Lock()
        self._outcome: Response | Unreachable | None = None

    def send(self) -> None:
        """Send the request and wait for its outcome, unless that has been done."""
        with self._lock:
            try:
                self._outcome = self._outcome or self._send()
            except Unreachable as error:
                self._outcome = error

    def response(self) -> Response:
        """Return the response, or raise the error that sending the request did."""
        self.send()
        if isinstance(self._outcome, Unreachable):
            raise self._outcome
        assert self._outcome
        return self._outcome
