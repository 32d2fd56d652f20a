"""YAML, built straight from libyaml's events: that is quick, keeps positions, and lets us stop at a limit."""

import functools
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from kubectl_safelabel.core.document import Document, OddKey, Token
from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests import limits
from kubectl_safelabel.manifests.scalars import as_key, resolve

Event = Any  # PyYAML's stubs do not describe the C parser's events.
Events = dict[int, Any]  # For each map or list, by its id: the (key, value) events of its members.

_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}


def read_yaml(text: str, file: str) -> Iterator[Document]:
    try:
        yield from _Reader(text, file).documents()
    except yaml.MarkedYAMLError as error:
        # Never str(error), which may quote the line.
        mark = error.problem_mark
        place = Place(file, mark.line + 1, mark.column + 1) if mark else Place(file)
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, and can meet its own limit first.
            raise limits.too_deep(place) from None
        raise _syntax(" ".join(filter(None, [error.problem, error.context])), place) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore").split("\n")
        place = Place(file, len(before), len(before[-1]) + 1)
        raise Fault("syntax", f"not valid YAML: {error.reason}", "delete that character", place) from None


def _syntax(problem: str, place: Place) -> Fault:
    return Fault(
        "syntax", f"not valid YAML: {problem}", "check the indentation (no tabs) and the quotes", place
    )


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        parser: Any = yaml.CBaseLoader(text)
        self._next = parser.get_event
        self._file = file
        self._aliased = 0

    def documents(self) -> Iterator[Document]:
        while event := self._next():
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors: dict[str, Any] = {}
                self._extents: dict[int, tuple[Any, int, int]] = {}
                self._events: Events = {}
                self._odd_keys: list[OddKey] = []
                root = self._next()
                data = self._value(root, ())
                locate = functools.partial(_locate, self._file, data, root, self._events)
                yield Document(data, locate, self._odd_keys)

    def _value(self, event: Event, path: Path) -> Any:
        kind = type(event)
        value: Any
        if kind is ScalarEvent:
            value = resolve(event.value) if event.implicit[0] or event.tag in _TYPED_TAGS else event.value
        elif kind is AliasEvent:
            return self._alias(event, len(path))
        elif len(path) >= limits.MOST_DEPTH:
            raise limits.too_deep(self._place(event))
        else:
            value = self._map(path) if kind is MappingStartEvent else self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, path: Path) -> list[Any]:
        items: list[Any] = []
        events = self._events[id(items)] = []
        while type(event := self._next()) is not SequenceEndEvent:
            events.append((event, event))
            items.append(self._value(event, (*path, len(items))))
        return items

    def _map(self, path: Path) -> dict[str, Any]:
        members: dict[str, Any] = {}
        events = self._events[id(members)] = {}
        inherited: set[str] = set()
        while type(key_event := self._next()) is not MappingEndEvent:
            key = self._value(key_event, (*path, ""))
            if type(key) is not str:
                key = self._retyped_key(key, key_event, path)
            event = self._next()
            if key == "<<" and getattr(key_event, "implicit", [False])[0]:
                inherited |= self._merge(members, self._value(event, path), event)
                continue
            value = self._value(event, (*path, key))
            if key in members and key not in inherited:
                token = _token(self._file, key_event)
                self._odd_keys.append(OddKey((*path, key), token, True, harmless=members[key] == value))
            members[key], events[key] = value, (key_event, event)
        return members

    def _retyped_key(self, key: Any, event: Event, path: Path) -> str:
        if isinstance(key, dict | list):
            raise _syntax("a map or a list cannot be a key", self._place(event))
        name, token = as_key(key), _token(self._file, event)
        if token.text != name and type(event) is ScalarEvent:
            self._odd_keys.append(OddKey((*path, name), token))
        return name

    def _merge(self, members: dict[str, Any], value: Any, event: Event) -> set[str]:
        """As in kubectl, what `<<` brings replaces the keys above it, and the first of several maps wins."""
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _syntax('"<<" takes a map, or a list of maps', self._place(event))
        for source in reversed(sources):
            members.update(source)
            self._events[id(members)].update(self._events[id(source)])
        return {key for source in sources for key in source}

    def _alias(self, event: Event, depth: int) -> Any:
        if event.anchor not in self._anchors:
            message = (
                "not valid YAML: this alias has no complete anchor above it"  # Its name may be a password.
            )
            raise Fault(
                "syntax", message, 'put quotes around a value that starts with "*"', self._place(event)
            )
        value, size, height = self._extent(self._anchors[event.anchor])
        self._aliased += size
        if self._aliased > limits.MOST_ALIASED_NODES:
            raise limits.too_many_aliases(self._place(event))
        if depth + height > limits.MOST_DEPTH:
            raise limits.too_deep(self._place(event))
        return value

    def _extent(self, value: Any) -> tuple[Any, int, int]:
        """The value, which keeps its id from being reused, with the size and height that it expands to."""
        if not isinstance(value, dict | list):
            return value, 1 + len(str(value)) // limits.CHARACTERS_PER_NODE, 0
        if id(value) not in self._extents:
            parts = [self._extent(part) for part in (value.values() if isinstance(value, dict) else value)]
            size, height = sum(part[1] for part in parts), max((part[2] for part in parts), default=0)
            size += sum(map(len, value)) // limits.CHARACTERS_PER_NODE if isinstance(value, dict) else 0
            self._extents[id(value)] = (value, size + 1, height + 1)
        return self._extents[id(value)]

    def _place(self, event: Event) -> Place:
        return _token(self._file, event).place


def _locate(file: str, data: Any, root: Event, events: Events, path: Path, of_key: bool) -> Token:
    pair = (root, root)
    for step in path:
        pair, data = events[id(data)][step], data[step]
    return _token(file, pair[0] if of_key else pair[1])


def _token(file: str, event: Event) -> Token:
    mark = event.start_mark
    text = f"*{event.anchor}" if type(event) is AliasEvent else getattr(event, "value", "")
    return Token(Place(file, mark.line + 1, mark.column + 1), text)
