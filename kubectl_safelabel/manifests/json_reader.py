"""JSON, one document or several in a row. Positions are worked out only when they are asked for."""

import bisect
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.document import Document, OddKey, Token
from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests import limits

_FILLER = re.compile(r"[\s,:]*")
_NON_SPACE = re.compile(r"\S")
# An escaped backslash, a surrogate pair, or half of one.
_SURROGATE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f][0-9a-f]{2})", re.I)

Member = tuple[str | int, int, int]  # Its key or index, where that starts, and where its value starts.


def read_json(text: str, file: str) -> Iterator[Document]:
    # As kubectl does. Both are six characters long, so no position moves.
    text = _SURROGATE.sub(lambda found: r"\ufffd" if found[1] else found[0], text)
    positions = _Positions(text, file)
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
            raise Fault("syntax", f"not valid JSON: {problem}", fix, positions.place(place)) from None
        if _is_too_deep(data):
            raise limits.too_deep(positions.place(start))
        odd_keys = list(positions.duplicates(start, ())) if duplicates else []
        yield Document(data, functools.partial(positions.token, start), odd_keys)


def _is_too_deep(data: Any) -> bool:
    level = [data] if isinstance(data, dict | list) else []
    for _ in range(limits.MOST_DEPTH):
        children = (child for node in level for child in (node.values() if type(node) is dict else node))
        level = [child for child in children if type(child) in (dict, list)]
        if not level:
            return False
    return True


class _Positions:
    """Walks text that is known to be valid."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        self._decode = functools.partial(json.JSONDecoder().raw_decode, text)
        self._index = functools.cache(lambda start: {m[0]: m[1:] for m in self._members(start)})

    def token(self, start: int, path: Path, of_key: bool) -> Token:
        key_start = start
        for step in path:
            key_start, start = self._index(start)[step]
        start = key_start if of_key else start
        value, end = (None, start) if self._text[start] in "{[" else self._decode(start)
        return Token(self.place(start), value if isinstance(value, str) else self._text[start:end])

    def duplicates(self, start: int, path: Path) -> Iterator[OddKey]:
        starts: dict[str | int, int] = {}
        for key, key_start, value_start in self._members(start):
            if key in starts:
                same = self._decode(starts[key])[0] == self._decode(value_start)[0]
                yield OddKey((*path, key), Token(self.place(key_start), str(key)), True, same)
            starts[key] = value_start
        for key, value_start in starts.items():
            yield from self.duplicates(value_start, (*path, key))

    def place(self, offset: int) -> Place:
        line = bisect.bisect_right(self._line_starts, offset)
        return Place(self._file, line, offset - self._line_starts[line - 1] + 1)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self._text))]

    def _members(self, start: int) -> list[Member]:
        opener = self._text[start]
        members: list[Member] = []
        at = self._skip(start + 1)
        while opener in "{[" and self._text[at] not in "}]":
            key, key_end = self._decode(at) if opener == "{" else (len(members), at)
            value_start = self._skip(key_end)
            members.append((key, at, value_start))
            at = self._skip(self._decode(value_start)[1])
        return members

    def _skip(self, at: int) -> int:
        filler = _FILLER.match(self._text, at)
        return filler.end() if filler else at
