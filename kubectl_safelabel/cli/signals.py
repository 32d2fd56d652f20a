"""The handling of SIGINT, SIGTERM and SIGHUP during a run."""

import signal

from kubectl_safelabel.core.report.errors import Interrupted
from kubectl_safelabel.core.report.report import Report

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Signals:
    """A context in which a signal ends the run: at once before the first write, and cleanly after it."""

    def __init__(self, report: Report) -> None:
        self.caught: int | None = None  # The number of the first signal received.
        self._report = report

    def __enter__(self) -> None:
        # If `nohup` has set SIGHUP to be ignored, it stays ignored.
        self._numbers = [n for n in _SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        for number in self._numbers:
            signal.signal(number, self._handle)

    def __exit__(self, *_: object) -> None:
        # Once writing has begun, the handlers stay, so that no signal can prevent the report.
        if not self._report.is_writing:
            for number in self._numbers:
                signal.signal(number, signal.SIG_DFL)

    def _handle(self, number: int, _: object) -> None:
        if self.caught:
            return
        self.caught = number
        if not self._report.is_writing:
            raise Interrupted
        self._report.stop.set()
