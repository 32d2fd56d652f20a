"""The reader for YAML files, which builds the data directly from libyaml's events.

Working from events is fast, keeps positions, and lets reading stop as soon as a limit is exceeded.
"""

import contextlib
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
Shapes = dict[int, Shape]  # The shape of each map or list, by its `id()`.

Spans = Callable[[Path], bool]  # Says whether to record positions in the map or list at a path.

_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("bool", "int", "float", "null")}


def no_spans(_: Path) -> bool:
    """Return False for every path, so that no positions are recorded."""
    return False


def all_spans(_: Path) -> bool:
    """Return True for every path, so that all positions are recorded."""
    return True


def read_yaml(text: str, file: str, spans: Spans = no_spans) -> Iterator[Document]:
    """Yield each YAML document in the text, recording positions for the paths that `spans` accepts.

    Positions take more memory than the data. If any other position is asked for, the text is parsed again.
    """
    try:
        yield from _Reader(Text(text, file), spans).documents()
    except yaml.MarkedYAMLError as error:
        # The message never uses str(error), which may quote a line of the file.
        mark = error.problem_mark
        place = Place(file, mark.line + 1, mark.column + 1) if mark else Place(file)
        # libyaml looks ahead, so it can reach its own depth limit first.
        if "nesting depth" in str(error.problem):
            raise limits.too_deep(place) from None
        raise _syntax(" ".join(filter(None, [error.problem, error.context])), place) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore").split("\n")
        place = Place(file, len(before), len(before[-1]) + 1)
        raise ReportedError(
            "syntax", f"not valid YAML: {error.reason}", "delete that character", place
        ) from None


def scalar_spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield each scalar's start offset, its end offset, and whether it is plain (not quoted or a block).

    If the text has a syntax error, the scalars end there.
    """
    # PyYAML's type stubs say that a token may have no position, but a scanned token always has one.
    tokens: Iterator[Any] = yaml.scan(text, yaml.CBaseLoader)
    with contextlib.suppress(yaml.YAMLError):
        for token in tokens:
            if token.id == yaml.ScalarToken.id:
                yield token.start_mark.index, token.end_mark.index, token.plain


def _syntax(problem: str, place: Place) -> ReportedError:
    return ReportedError(
        "syntax", f"not valid YAML: {problem}", "check the indentation (no tabs) and the quotes", place
    )


class _Reader:
    """A single pass over the parser's events for one file."""

    def __init__(self, text: Text, spans: Spans) -> None:
        parser: Any = yaml.CBaseLoader(text.content)
        self._next = parser.get_event
        self._text = text
        # A merge key can refer to any map, so a file that has one needs the positions of all maps.
        self._spans = all_spans if spans(()) and "<<" in text.content else spans
        self._aliased = 0
        self._last: Event = None  # The latest event that covers text, which marks the end of a value.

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
        elif len(path) >= limits.MAX_DEPTH:
            raise limits.too_deep(self._place(event))
        else:
            is_recorded = self._spans is not no_spans and self._spans(path)
            shape = Shape(is_flow=bool(event.flow_style), members={}, merged={}) if is_recorded else None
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
            # Most keys and values are plain words, for which a call of `_value` would take too long.
            is_word = type(key_event) is ScalarEvent and key_event.implicit[0] and not key_event.anchor
            key = resolve(key_event.value) if is_word else self._value(key_event, path)
            if type(key) is not str:
                key = self._retyped_key(key, key_event, path)
            event = self._next()
            if key == "<<" and getattr(key_event, "implicit", [False])[0]:
                inherited = {*inherited, *self._merge(members, self._value(event, path), event, shape)}
            else:
                is_word = type(event) is ScalarEvent and event.implicit[0] and not event.anchor
                self._last = event
                value = resolve(event.value) if is_word else self._value(event, (*path, key))
                if key in members and key not in inherited:
                    self._odd_keys.append(
                        OddKey(
                            (*path, key),
                            self._token(key_event),
                            duplicate=True,
                            harmless=members[key] == value,
                        )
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
        """Return a non-string key as kubectl spells it, and record the key if that changes its text."""
        if isinstance(key, dict | list):
            raise _syntax("a map or a list cannot be a key", self._place(event))
        name, token = as_key(key), self._token(event)
        if token.text != name and type(event) is ScalarEvent:
            self._odd_keys.append(OddKey((*path, name), token))
        return name

    def _merge(self, members: dict[str, Any], value: Any, event: Event, shape: Shape | None) -> set[str]:
        """Merge the value of a `<<` key into `members`, and return the merged keys.

        As in kubectl, merged keys replace the keys written above them, and the first of several maps wins.
        """
        sources = value if isinstance(value, list) else [value]
        if not all(isinstance(source, dict) for source in sources):
            raise _syntax('"<<" takes a map, or a list of maps', self._place(event))
        for source in reversed(sources):
            members.update(source)
            if shape:
                shape.merged.update(self._shapes[id(source)].merged | self._shapes[id(source)].members)
        return {key for source in sources for key in source}

    def _alias(self, event: Event, depth: int) -> Any:
        """Return the value that an alias refers to, or raise if expanding it would exceed a limit."""
        if event.anchor not in self._anchors:
            # The alias's name is left out, because it may be an unquoted password.
            message = "not valid YAML: this alias has no complete anchor above it"
            raise ReportedError(
                "syntax", message, 'put quotes around a value that starts with "*"', self._place(event)
            )
        value, size, height = self._extent(self._anchors[event.anchor])
        self._aliased += size
        if self._aliased > limits.MAX_ALIASED_NODES:
            raise limits.too_many_aliases(self._place(event))
        if depth + height > limits.MAX_DEPTH:
            raise limits.too_deep(self._place(event))
        return value

    def _extent(self, value: Any) -> tuple[Any, int, int]:
        """Return the value, and its node count and depth with all aliases expanded.

        The value is part of the cached result so that Python cannot reuse its `id()`.
        """
        if not isinstance(value, dict | list):
            return value, 1 + len(str(value)) // limits.CHARACTERS_PER_NODE, 0
        if id(value) not in self._extents:
            children = value.values() if isinstance(value, dict) else value
            parts = [self._extent(child) for child in children]
            size, height = sum(part[1] for part in parts), max((part[2] for part in parts), default=0)
            size += sum(map(len, value)) // limits.CHARACTERS_PER_NODE if isinstance(value, dict) else 0
            self._extents[id(value)] = (value, size + 1, height + 1)
        return self._extents[id(value)]

    def _place(self, event: Event) -> Place:
        return self._text.place(event.start_mark.index)

    def _token(self, event: Event) -> Token:
        return Token(self._place(event), getattr(event, "value", "*"))


def _shape_at(data: Any, shapes: Shapes, spans: Spans, text: Text, number: int, path: Path) -> Shape:
    """Return the style and member positions of the map or list at a path in document `number`.

    The text is parsed again if the positions were not recorded.
    """
    if shape := shapes.get(id(at(data, path))):
        return shape
    return NO_SHAPE if spans is all_spans else _layouts(text)(number).shape(path)


@functools.lru_cache(maxsize=1)
def _layouts(text: Text) -> Callable[[int], Layout]:
    """Return a function that gives a document's complete layout by the document's number.

    The function parses no further than that document, because the rest of the file may be invalid.
    """
    documents, layouts = _Reader(text, all_spans).documents(), list[Layout]()

    def layout(number: int) -> Layout:
        layouts.extend(
            document.layout for document in itertools.islice(documents, max(number + 1 - len(layouts), 0))
        )
        return layouts[number]

    return layout
