"""The wrapper for standard output and standard error."""

import contextlib
import io
import os
from enum import Enum
from typing import TextIO

_USUAL_WIDTH = 80


class Colour(Enum):
    """A text colour, whose value is its ANSI code."""

    RED = 31
    GREEN = 32
    YELLOW = 33
    CYAN = 36


class Stream:
    """An output stream that never raises, so that a closed pipe (`| head`) cannot interrupt a run."""

    def __init__(self, file: TextIO | None) -> None:
        self._file = file
        self.is_terminal = bool(file and file.isatty())
        self.error: OSError | None = None  # The error that stopped the output, unless it was a closed pipe.
        self._coloured = (
            self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        )

    def write(self, text: str) -> None:
        """Write and flush the text, escaping the characters that the stream's encoding lacks."""
        if not (self._file and text):
            return
        try:
            encoding = self._file.encoding
            self._file.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self._file.flush()
        except OSError as error:
            self._file, self.error = None, None if isinstance(error, BrokenPipeError) else error

    def write_exactly(self, text: str) -> None:
        """Write the text as UTF-8 with its line endings unchanged, as a diff needs in any locale."""
        if isinstance(self._file, io.TextIOWrapper) and text:
            self._file.reconfigure(encoding="utf-8", newline="")
        self.write(text)

    @property
    def width(self) -> int:
        """Return the terminal's width in columns, or 80 if the width is unknown."""
        with contextlib.suppress(OSError):
            return (self._file and os.get_terminal_size(self._file.fileno()).columns) or _USUAL_WIDTH
        return _USUAL_WIDTH

    def shares_file_with(self, other: "Stream") -> bool:
        """Return True if both streams lead to the same place, as they do after `2>&1`."""
        with contextlib.suppress(OSError):
            if self._file and other._file:
                return os.path.sameopenfile(self._file.fileno(), other._file.fileno())
        return False

    def line(self, text: str) -> None:
        """Write the text and a newline."""
        self.write(text + "\n")

    def paint(self, text: str, colour: Colour | None) -> str:
        """Return the text in the colour, or unchanged if this stream does not use colour."""
        return f"\033[{colour.value}m{text}\033[0m" if colour and self._coloured else text
