"""The reader for JSON files of one or more documents. It works out positions only on request."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.document import Document, Layout, OddKey, Shape, Span, Text, Token
from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests import limits

_FILLER = re.compile(r"[\s,:]*")
_NON_SPACE = re.compile(r"\S")
# This matches an escaped backslash, a surrogate pair, or (as group 1) a lone surrogate.
_SURROGATE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][0-9a-f]{2})", re.I)


def read_json(written: str, file: str) -> Iterator[Document]:
    """Yield each JSON document in the text, or raise if one is invalid or too deeply nested."""
    # Replace lone surrogates, as kubectl does. Both escapes have six characters, so no position moves.
    text = _SURROGATE.sub(lambda found: r"\ufffd" if found[1] else found[0], written)
    positions = _Positions(Text(written, file), text)
    duplicates = 0

    def to_map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal duplicates
        members = dict(pairs)
        duplicates += len(pairs) - len(members)
        return members

    decoder, end = json.JSONDecoder(object_pairs_hook=to_map), 0
    while found := _NON_SPACE.search(text, end):
        start, duplicates = found.start(), 0
        try:
            data, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise limits.too_deep(positions.place(start)) from None
        except ValueError as error:
            problem, place = getattr(error, "msg", "a number is too long"), getattr(error, "pos", start)
            fix = "check the commas, quotes and brackets"
            raise ReportedError("syntax", f"not valid JSON: {problem}", fix, positions.place(place)) from None
        if _is_too_deep(data):
            raise limits.too_deep(positions.place(start))
        odd_keys = list(positions.duplicates(start, ())) if duplicates else []
        yield Document(
            data,
            Layout(positions.written, start, functools.partial(positions.shape, start), is_json=True),
            odd_keys,
        )


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(limits.MAX_DEPTH):
        families = (node.values() if type(node) is dict else node for node in level)
        level = [child for children in families for child in children if type(child) in (dict, list)]
        if not level:
            return False
    return True


class _Positions:
    """A finder of the positions of keys and values, in JSON text that is known to be valid."""

    def __init__(self, written: Text, text: str) -> None:
        self.written, self.place, self._text = written, written.place, text
        self._decode = functools.partial(json.JSONDecoder().raw_decode, text)
        self._shape = functools.cache(
            lambda start: Shape(is_flow=True, members=dict(self._members(start)), merged={})
        )

    def shape(self, start: int, path: Path) -> Shape:
        """Return the style and member positions of the map or list at a path in the document at `start`."""
        for step in path:
            start = self._shape(start).members[step][2]
        return self._shape(start)

    def duplicates(self, start: int, path: Path) -> Iterator[OddKey]:
        """Yield every duplicate key, at any depth, in the value that begins at `start`."""
        starts: dict[str | int, int] = {}
        for key, (key_start, _, value_start, _) in self._members(start):
            if key in starts:
                same = self._decode(starts[key])[0] == self._decode(value_start)[0]
                yield OddKey(
                    (*path, key), Token(self.place(key_start), str(key)), duplicate=True, harmless=same
                )
            starts[key] = value_start
        for key, value_start in starts.items():
            yield from self.duplicates(value_start, (*path, key))

    def _members(self, start: int) -> list[tuple[str | int, Span]]:
        opener = self._text[start]
        members: list[tuple[str | int, Span]] = []
        offset = self._skip(start + 1)
        while opener in "{[" and self._text[offset] not in "}]":
            key, key_end = self._decode(offset) if opener == "{" else (len(members), offset)
            value_start = self._skip(key_end)
            value_end = self._decode(value_start)[1]
            members.append((key, (offset, key_end, value_start, value_end)))
            offset = self._skip(value_end)
        return members

    def _skip(self, at: int) -> int:
        filler = _FILLER.match(self._text, at)
        return filler.end() if filler else at
