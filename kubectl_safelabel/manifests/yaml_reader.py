"""YAML, built straight from libyaml's events: that is quick, keeps positions, and lets us stop at a limit."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from kubectl_safelabel.core.document import NO_SHAPE, Document, Layout, OddKey, Shape, Text, Token
from kubectl_safelabel.core.objects import Path, at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests import limits
from kubectl_safelabel.manifests.scalars import as_key, resolve

Event = Any  # PyYAML's stubs do not describe the C parser's events.
Shapes = dict[int, Shape]  # For each map or list, by its id.

Spans = Callable[[Path], bool]  # Whether to keep the positions in the map or list there.

_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}


def no_spans(_: Path) -> bool:
    return False


def all_spans(_: Path) -> bool:
    return True


def read_yaml(text: str, file: str, spans: Spans = no_spans) -> Iterator[Document]:
    """Positions take more room than the data. For one that `spans` leaves out, the text is read again."""
    try:
        yield from _Reader(Text(text, file), spans).documents()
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
        raise ReportedError(
            "syntax", f"not valid YAML: {error.reason}", "delete that character", place
        ) from None


def _syntax(problem: str, place: Place) -> ReportedError:
    return ReportedError(
        "syntax", f"not valid YAML: {problem}", "check the indentation (no tabs) and the quotes", place
    )


class _Reader:
    def __init__(self, text: Text, spans: Spans) -> None:
        parser: Any = yaml.CBaseLoader(text.content)
        self._next = parser.get_event
        self._text = text
        # A merge can come from anywhere.
        self._spans = all_spans if spans(()) and "<<" in text.content else spans
        self._aliased = 0
        self._last: Event = None  # The last event that stands for some text.

    def documents(self) -> Iterator[Document]:
        numbers = itertools.count()
        while event := self._next():
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors: dict[str, Any] = {}
                self._extents: dict[int, tuple[Any, int, int]] = {}
                self._shapes: Shapes = {}
                self._odd_keys: list[OddKey] = []
                root = self._next()
                data = self._value(root, ())
                kept = data if self._shapes else None
                shape = functools.partial(
                    _shape_at, kept, self._shapes, self._spans, self._text, next(numbers)
                )
                yield Document(data, Layout(self._text, root.start_mark.index, shape), self._odd_keys)

    def _value(self, event: Event, path: Path) -> Any:
        kind, self._last = type(event), event
        value: Any
        if kind is ScalarEvent:
            value = resolve(event.value) if event.implicit[0] or event.tag in _TYPED_TAGS else event.value
        elif kind is AliasEvent:
            return self._alias(event, len(path))
        elif len(path) >= limits.MOST_DEPTH:
            raise limits.too_deep(self._place(event))
        else:
            shape = Shape(bool(event.flow_style), {}, {}) if self._spans(path) else None
            value, end = self._map(path, shape) if kind is MappingStartEvent else self._list(path, shape)
            if event.flow_style:
                self._last = end
            if shape:
                self._shapes[id(value)] = shape
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _list(self, path: Path, shape: Shape | None) -> tuple[list[Any], Event]:
        items: list[Any] = []
        while type(event := self._next()) is not SequenceEndEvent:
            items.append(self._value(event, (*path, len(items))))
            if shape:
                shape.members[len(items) - 1] = (event.start_mark.index, self._last.end_mark.index) * 2
        return items, event

    def _map(self, path: Path, shape: Shape | None) -> tuple[dict[str, Any], Event]:
        members: dict[str, Any] = {}
        inherited: Collection[str] = ()
        while type(key_event := self._next()) is not MappingEndEvent:
            key = self._value(key_event, path)
            if type(key) is not str:
                key = self._retyped_key(key, key_event, path)
            event = self._next()
            if key == "<<" and getattr(key_event, "implicit", [False])[0]:
                inherited = {*inherited, *self._merge(members, self._value(event, path), event, shape)}
            else:
                value = self._value(event, (*path, key))
                if key in members and key not in inherited:
                    self._odd_keys.append(
                        OddKey((*path, key), self._token(key_event), True, members[key] == value)
                    )
                members[key] = value
            if shape:
                shape.members[key] = (
                    key_event.start_mark.index,
                    key_event.end_mark.index,
                    event.start_mark.index,
                    self._last.end_mark.index,
                )
        return members, key_event

    def _retyped_key(self, key: Any, event: Event, path: Path) -> str:
        if isinstance(key, dict | list):
            raise _syntax("a map or a list cannot be a key", self._place(event))
        name, token = as_key(key), self._token(event)
        if token.text != name and type(event) is ScalarEvent:
            self._odd_keys.append(OddKey((*path, name), token))
        return name

    def _merge(self, members: dict[str, Any], value: Any, event: Event, shape: Shape | None) -> set[str]:
        """As in kubectl, what `<<` brings replaces the keys above it, and the first of several maps wins."""
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _syntax('"<<" takes a map, or a list of maps', self._place(event))
        for source in reversed(sources):
            members.update(source)
            if shape:
                shape.merged.update(self._shapes[id(source)].merged | self._shapes[id(source)].members)
        return {key for source in sources for key in source}

    def _alias(self, event: Event, depth: int) -> Any:
        if event.anchor not in self._anchors:
            # Its name is left out, since it may be a password.
            message = "not valid YAML: this alias has no complete anchor above it"
            raise ReportedError(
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
        return self._text.place(event.start_mark.index)

    def _token(self, event: Event) -> Token:
        return Token(self._place(event), getattr(event, "value", "*"))


def _shape_at(data: Any, shapes: Shapes, spans: Spans, text: Text, number: int, path: Path) -> Shape:
    if shape := shapes.get(id(at(data, path))):
        return shape
    return NO_SHAPE if spans is all_spans else _layouts(text)(number).shape(path)


@functools.lru_cache(maxsize=1)
def _layouts(text: Text) -> Callable[[int], Layout]:
    """Reads no further than it must, since the rest of the file may not parse."""
    documents, layouts = _Reader(text, all_spans).documents(), list[Layout]()

    def layout(number: int) -> Layout:
        layouts.extend(
            document.layout for document in itertools.islice(documents, max(number + 1 - len(layouts), 0))
        )
        return layouts[number]

    return layout
