"""The two output streams."""

import contextlib
import io
import os
from enum import Enum
from typing import TextIO

_USUAL_WIDTH = 80


class Colour(Enum):
    RED = 31
    GREEN = 32
    YELLOW = 33
    CYAN = 36


class Stream:
    """Never raises: a reader that has gone away (`| head`) must not interrupt a run."""

    def __init__(self, file: TextIO | None) -> None:
        self._file = file
        self.is_terminal = bool(file and file.isatty())
        self.error: OSError | None = None  # Anything but a closed pipe.
        self._coloured = (
            self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def write(self, text: str) -> None:
        if not (self._file and text):
            return
        try:
            encoding = self._file.encoding
            self._file.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self._file.flush()
        except OSError as error:
            self._file, self.error = None, None if isinstance(error, BrokenPipeError) else error

    def write_exactly(self, text: str) -> None:
        """For a patch, which must be UTF-8 whatever the locale is."""
        if isinstance(self._file, io.TextIOWrapper) and text:
            self._file.reconfigure(encoding="utf-8", newline="")
        self.write(text)

    @property
    def width(self) -> int:
        with contextlib.suppress(OSError):
            return (self._file and os.get_terminal_size(self._file.fileno()).columns) or _USUAL_WIDTH
        return _USUAL_WIDTH

    def line(self, text: str) -> None:
        self.write(text + "\n")

    def paint(self, text: str, colour: Colour | None) -> str:
        return f"\033[{colour.value}m{text}\033[0m" if colour and self._coloured else text
