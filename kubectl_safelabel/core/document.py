"""A parsed YAML or JSON document, which can say how it was written."""

import bisect
import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.findings import Place


class Token(NamedTuple):
    place: Place
    text: str  # As written.


class OddKey(NamedTuple):
    """A key that the parsed data does not show as it was written."""

    path: Path  # Ends in the key as kubectl reads it.
    token: Token
    duplicate: bool = False  # Otherwise it is read as another string.
    harmless: bool = False  # A duplicate with the same value.


# Offsets in the text: where a member's key starts and ends, and where its value does.
Span = tuple[int, int, int, int]


class Shape(NamedTuple):
    """How a map or a list is written."""

    is_flow: bool
    members: dict[str | int, Span]
    merged: dict[str | int, Span]  # What `<<` brings.


class Text:
    def __init__(self, content: str, file: str) -> None:
        self.content, self.file = content, file

    def place(self, offset: int) -> Place:
        line = bisect.bisect_right(self._line_starts, offset)
        return Place(self.file, line, offset - self._line_starts[line - 1] + 1)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.content))]


class Layout(NamedTuple):
    """Where a document's parts are. It holds none of its data, so it is cheap to keep."""

    text: Text
    start: int
    shape: Callable[[Path], Shape]
    is_json: bool = False

    def span(self, path: Path) -> Span:
        """Of the member at the path or, if there is none, of the nearest above it."""
        found = (self.start,) * 4
        for length, step in enumerate(path):
            shape = self.shape(path[:length])
            if not (span := shape.members.get(step) or shape.merged.get(step)):
                break
            found = span
        return found

    def token(self, path: Path, of_key: bool = False) -> Token:
        start, end = self.span(path)[:2] if of_key else self.span(path)[2:]
        return Token(self.text.place(start), self.text.content[start : min(end, start + 100)])


NO_SHAPE = Shape(False, {}, {})


class Document(NamedTuple):
    data: Any
    layout: Layout
    odd_keys: list[OddKey]


class Manifest(NamedTuple):
    """One document of a file or, if the document is a List, one of its items. It need not be an object."""

    body: Any
    path: Path  # From the top of the document.
    layout: Layout
    document: int  # The document's number in its file, counted from 0.

    def token(self, path: Path, of_key: bool = False) -> Token:
        """Return the text and position of the value, or of the key, at this path of the manifest."""
        return self.layout.token((*self.path, *path), of_key)
