"""A parsed YAML or JSON document, with the position and original text of each key and value."""

import bisect
import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.findings import Place


class Token(NamedTuple):
    """A key or a value as it appears in a file."""

    place: Place
    text: str  # The text as it is written, up to 100 characters.


class OddKey(NamedTuple):
    """A map key that is given twice, or that kubectl reads as a different string than was written."""

    path: Path  # The path to the key, ending in the key as kubectl reads it.
    token: Token
    duplicate: bool = False  # True if the key is given twice. False if kubectl reads it as another string.
    harmless: bool = False  # Whether the key is a duplicate with the same value.


# Four offsets in the text: the start and end of a member's key, then the start and end of its value.
Span = tuple[int, int, int, int]


class Shape(NamedTuple):
    """The style of a map or a list, and the positions of its members."""

    is_flow: bool  # Whether it is written in braces or brackets, rather than by indentation.
    members: dict[str | int, Span]
    merged: dict[str | int, Span]  # The members that a YAML merge key (`<<`) brings in.


class Text:
    """The content of a file, which can turn an offset into a line and a column."""

    def __init__(self, content: str, file: str) -> None:
        self.content, self.file = content, file

    def place(self, offset: int) -> Place:
        line = bisect.bisect_right(self._line_starts, offset)
        return Place(self.file, line, offset - self._line_starts[line - 1] + 1)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.content))]


class Layout(NamedTuple):
    """The positions of a document's parts. A layout holds no parsed data, so it is cheap to keep."""

    text: Text
    start: int
    shape: Callable[[Path], Shape]
    is_json: bool = False

    def span(self, path: Path) -> Span:
        """Return the span of the member at the path or, if there is none, of its nearest ancestor."""
        found = (self.start,) * 4
        for length, step in enumerate(path):
            shape = self.shape(path[:length])
            if not (span := shape.members.get(step) or shape.merged.get(step)):
                break
            found = span
        return found

    def token(self, path: Path, of_key: bool = False) -> Token:
        """Return the text and position of the value, or of the key, at this path."""
        start, end = self.span(path)[:2] if of_key else self.span(path)[2:]
        return Token(self.text.place(start), self.text.content[start : min(end, start + 100)])


NO_SHAPE = Shape(is_flow=False, members={}, merged={})


class Document(NamedTuple):
    """One parsed document of a file, with its layout."""

    data: Any
    layout: Layout
    odd_keys: list[OddKey]


class Manifest(NamedTuple):
    """One document of a file or, if the document is a List, one of its items. It need not be an object."""

    body: Any
    path: Path  # The path to the manifest from the top of the document.
    layout: Layout
    document: int  # The document's number in its file, counted from 0.

    def token(self, path: Path, of_key: bool = False) -> Token:
        """Return the text and position of the value, or of the key, at this path of the manifest."""
        return self.layout.token((*self.path, *path), of_key)

    def place_in_text(self, path: Path, lines_before: int) -> Place:
        """Return the position of one line of the string at this path."""
        token = self.token(path)
        # Only in a literal block does each line of the text stand on a line of the file.
        below = lines_before + 1 if token.text.startswith("|") else 0
        return Place(token.place.file, (token.place.line or 1) + below)
