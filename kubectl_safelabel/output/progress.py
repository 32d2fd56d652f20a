"""The progress line."""

import time

from kubectl_safelabel.output.console import Stream

_QUIET_SECONDS = 1.0
_ERASE_LINE = "\r\033[K"


class Progress:
    """One line of progress, shown only on a terminal and only after the run's first second."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._from = time.monotonic() + _QUIET_SECONDS
        self._shown = ""

    def show(self, step: str, done: int, total: int) -> None:
        """Replace the progress line with this step and its count."""
        if self._stream.is_terminal and time.monotonic() >= self._from:
            self._draw(f"{step} {done}/{total}" if total > 1 else f"{step}...")

    def clear(self) -> None:
        """Erase the progress line, if one is showing."""
        self._draw("")

    def _draw(self, text: str) -> None:
        if text != self._shown:
            self._shown = text
            self._stream.write(_ERASE_LINE + text)
