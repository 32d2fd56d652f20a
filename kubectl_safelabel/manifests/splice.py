"""Text edits that change a document only where its data has changed.

YAML aliases are left alone, so the caller must parse the new text to check that it holds the intended data.
"""

import difflib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kubectl_safelabel.core.document import Document, Layout, Shape, Span
from kubectl_safelabel.core.objects import Json, Path
from kubectl_safelabel.manifests.scalars import resolve

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")  # The anchors and tags before a value.
# Text that may go unquoted. Dates are excluded, because other parsers do not read them as strings.
_PLAIN = re.compile(r"(?![0-9]{4}-[0-9]+-[0-9]+)[\w/][\w./-]*(:[\w./-]+)*", re.A)
_COLON = re.compile(r"\s*:(?:[ \t]+[&!]\S*)*")
_COMMA = re.compile(r"[ \t]*,")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NEWLINE = re.compile(r"\r\n?|\n")
_JSON_START = re.compile(r'\{\s*"')
_LINE = re.compile(r"(?:\r\n?|\n)([^\r\n]*)")  # A line, with the line break before it.
# A comment is group 1. Quoted strings are matched too, so that a "#" inside them is passed over.
_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(?<=\s)(#[^\r\n]*)""")


class Splice(NamedTuple):
    """A replacement of the characters from offset `start` up to `end` with `text`."""

    start: int
    end: int
    text: str


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Return the text with the splices applied."""
    parts, done = [], 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def aligned(old: Sequence[Any], new: Sequence[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Yield the indexes of the items that two lists share or change. An item in only one list gets None."""
    matcher = difflib.SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)), autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from itertools.zip_longest(range(old_start, old_end), range(new_start, new_end))


def document_changes(
    text: str, old: Sequence[Document], new: Sequence[Any], renames: Mapping[str, str]
) -> Iterator[Splice]:
    """Yield the splices that turn a text's documents into new ones, of which there may be more or fewer.

    The first document is never added or removed.
    """
    previous = 0
    for before, after in aligned([document.data for document in old], new):
        if before is not None and after is not None:
            if old[before].data != new[after]:
                yield from Splicer(old[before].layout, renames).changes((), old[before].data, new[after])
            previous = before
        elif after is not None:
            yield Splicer(old[previous].layout, renames).document_below(new[after])
        elif before is not None:
            start = text.rfind("\n---", 0, old[before].layout.start)
            start -= text.endswith("\r", 0, start)
            yield Splice(start, Splicer(old[before].layout, renames).end_of_document(), "")


class Splicer:
    """A maker of text replacements that edit one YAML or JSON document in the style that it is written in.

    `renames` maps old keys to new keys, so that a renamed key is edited in place.
    """

    def __init__(self, layout: Layout, renames: Mapping[str, str]) -> None:
        self._layout, self._text, self._renames = layout, layout.text.content, renames

    def changes(self, path: Path, old: Any, new: Any) -> Iterator[Splice]:
        """Yield the splices that turn `old` into `new`, which are two maps or two lists."""
        shape = self._layout.shape(path)
        if isinstance(old, list) and len(old) != len(new):
            yield from self._items(path, shape, old, new)
            return
        shared_steps = range(len(old)) if isinstance(old, list) else (key for key in old if key in new)
        for step in shared_steps:
            if old[step] is not new[step] and old[step] != new[step] and step in shape.members:
                yield from self._value((*path, step), shape, old[step], new[step])
        if isinstance(old, dict) and (old.keys() != new.keys() or shape.merged):
            yield from self._keys(path, shape, old, new)

    def end_of_document(self) -> int:
        """Return the end of the last line that holds any of the document's data."""
        _, _, start, end = max(self._layout.shape(()).members.values())
        return self._after(_REST_OF_LINE, self._trimmed(start, end))

    def document_below(self, data: Json) -> Splice:
        """Return a splice that adds another document below this one."""
        end = self.end_of_document()
        return self._lines_below(end, ["---", *self._block(data, 0, 2)])

    def _items(self, path: Path, shape: Shape, old: list[Any], new: list[Any]) -> Iterator[Splice]:
        """Yield the splices that change, add and remove the items of a list. None is added at the top."""
        if not shape.members:  # The list is an alias.
            return
        previous, has_kept = shape.members[0], False
        for before, after in aligned(old, new):
            if before is not None and after is not None:
                if old[before] != new[after]:
                    yield from self._value((*path, before), shape, old[before], new[after])
                previous, has_kept = shape.members[before], True
            elif after is not None:
                yield self._item_after(previous, new[after], shape.is_flow)
            elif before is not None:
                yield self._without_item(shape, before, has_kept)

    def _item_after(self, previous: Span, item: Any, is_flow: bool) -> Splice:
        _, _, start, end = previous
        if is_flow:
            margin = self._margin(start)
            gap = " " if margin is None else self._newline(end) + margin
            text = self._flow(item, start)
            if _JSON_START.match(self._text, start):  # A JSON patch is a list, and so is read as YAML.
                indent = 2 if _NEWLINE.search(self._text, start, end) else None
                text = json.dumps(item, indent=indent).replace("\n", gap)
            return Splice(end, end, f",{gap}{text}")
        dash = self._text.rfind("-", 0, start)
        return self._lines_below(self._trimmed(start, end), self._block([item], self._column(dash), 2))

    def _without_item(self, shape: Shape, index: int, follows_kept_item: bool) -> Splice:
        _, _, start, end = shape.members[index]
        if shape.is_flow and follows_kept_item:
            return Splice(shape.members[index - 1][3], end, "")
        if shape.is_flow:
            return Splice(start, shape.members.get(index + 1, (end,))[0], "")
        dash = self._text.rfind("-", 0, start)
        line_start, line_end = (
            dash - self._column(dash),
            self._after(_REST_OF_LINE, self._trimmed(start, end)),
        )
        if comments := self._comments(dash, line_end):
            return Splice(dash, line_end, (self._newline(end) + " " * self._column(dash)).join(comments))
        if not follows_kept_item:
            return Splice(line_start, self._after(_NEWLINE, line_end), "")
        return Splice(line_start - (2 if self._text.endswith("\r\n", 0, line_start) else 1), line_end, "")

    def _value(self, path: Path, parent: Shape, old: Any, new: Any) -> Iterator[Splice]:
        """Yield the splices that change the value of an existing member."""
        key_start, key_end, start, end = parent.members[path[-1]]
        if isinstance(new, list) and not old:
            yield Splice(start, end, " " * (start == end) + self._flow(new, key_start))
        elif path[-1] == "values" and isinstance(old, list) and len(old) != len(new):
            # Several values of an expression become one.
            items = f"[{', '.join(self._scalar(item, '') for item in new)}]"
            is_flow, colon = self._layout.shape(path).is_flow, self._after(_COLON, key_end)
            yield Splice(start, end, items) if is_flow else Splice(colon, end, f" {items}")
        elif isinstance(old, dict | list):
            # An alias is left alone, and so is a map or a list that is to become a single value.
            if self._text[start] != "*" and isinstance(new, dict | list):
                yield from self.changes(path, old, new)
        elif isinstance(new, dict) and not parent.is_flow:  # The old value was null.
            colon = self._after(_COLON, key_end)
            yield Splice(colon, max(end, colon), "")
            yield self._insert_lines(
                max(end, colon), new, self._column(key_start) + self._step(path), self._step(path)
            )
        elif isinstance(new, dict):
            yield Splice(start, end, " " * (start == end) + self._flow(new, key_start))
        else:
            start = min(self._after(_PROPERTIES, start), end)
            yield from (
                self._changed_lines(start, end, old, new)
                or self._changed_words(start, end, old, new)
                or [self._new_scalar(start, end, new)]
            )

    def _changed_lines(self, start: int, end: int, old: Any, new: str) -> list[Splice]:
        """Return splices that replace only the lines that differ in a literal block, or [] for other text."""
        if not (self._text.startswith("|", start) and "\n" in str(old).strip()):
            return []
        written = list(_LINE.finditer(self._text, self._after(_REST_OF_LINE, start), end))
        old_lines, new_lines = old.splitlines(), new.splitlines()
        if len(written) < len(old_lines):
            return []
        margin = next(
            line[1].removesuffix(text) for line, text in zip(written, old_lines, strict=False) if text
        )
        starts = [*(line.start() for line in written), written[-1].end()]
        matcher = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False)
        return [
            Splice(
                starts[old_start],
                starts[old_end],
                "".join(self._newline(start) + margin + line for line in new_lines[new_start:new_end]),
            )
            for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
            if tag != "equal"
        ]

    def _new_scalar(self, start: int, end: int, new: str) -> Splice:
        """Return a splice that replaces a scalar. The comment on a block scalar's first line stays."""
        end = self._trimmed(start, end)
        comment = "".join(f"  {comment}" for comment in self._comments(start, end))
        return Splice(start, end, " " * (start == end) + self._scalar(new, self._text[start:end]) + comment)

    def _changed_words(self, start: int, end: int, old: Any, new: str) -> list[Splice]:
        """Return splices that replace only the words that differ in a text, such as an inline patch.

        That keeps the text's quoting, folding and indentation. The list is empty if this cannot be done.
        """
        old_words, new_words, splices = str(old).split(), new.split(), []
        if len(old_words) < 2 or len(old_words) != len(new_words):
            return []
        if self._text[start] in "|>":
            start = self._after(_REST_OF_LINE, start)
        escape = {'"': lambda word: json.dumps(word)[1:-1], "'": lambda word: word.replace("'", "''")}
        spelled = escape.get(self._text[start], str)
        for old_word, new_word in zip(map(spelled, old_words), map(spelled, new_words), strict=True):
            if (found := self._text.find(old_word, start, end)) < 0:
                return []
            start = found + len(old_word)
            splices += [Splice(found, start, new_word)] if old_word != new_word else []
        return splices

    def _comments(self, start: int, end: int) -> list[str]:
        """Return the comments between two offsets. In a block scalar, only the first line can have one."""
        if self._text.startswith(("|", ">"), start):
            end = min(end, self._after(_REST_OF_LINE, start))
        return [found[1] for found in _COMMENT.finditer(self._text, start, end) if found[1]]

    def _keys(self, path: Path, shape: Shape, old: Json, new: Json) -> Iterator[Splice]:
        """Yield the splices that add, remove and rename the keys of a map."""
        # A value inherited through `<<` is overridden by adding its key to this map.
        added = {
            key: value
            for key, value in new.items()
            if key not in old or (key not in shape.members and isinstance(value, str) and value != old[key])
        }
        removed: list[str | int] = []
        for key in (key for key in old if key not in new and key in shape.members):
            start, end, *_ = shape.members[key]
            if (name := self._renames.get(key)) in added and added[name] == old[key]:
                yield Splice(start, end, self._scalar(str(name), like=self._text[start:end]))
                del added[name]
            else:
                removed.append(key)
        if shape.is_flow:
            yield from self._in_flow(path, shape, removed, added)
            return
        for gone in removed:
            yield from self._remove_lines((*path, gone), shape.members[gone], old[str(gone)])
        if added:
            key_start, _, start, end = max(shape.members.values())
            yield self._insert_lines(
                self._trimmed(start, end), added, self._column(key_start), self._step(path)
            )

    def _insert_lines(self, after: int, members: Json, indent: int, step: int) -> Splice:
        """Return a splice that adds members in block style below the line that holds offset `after`."""
        return self._lines_below(after, self._block(members, indent, step))

    def _lines_below(self, after: int, lines: Iterable[str]) -> Splice:
        end = self._after(_REST_OF_LINE, after)
        return Splice(end, end, "".join(self._newline(end) + line for line in lines))

    def _block(self, value: Any, indent: int, step: int) -> Iterator[str]:
        """Yield the lines of a value in block style."""
        margin = " " * indent
        if not _is_nested(value):
            yield margin + self._flow(value, 0)
        elif isinstance(value, list):
            for item in value:
                first, *rest = self._block(item, indent + 2, step)
                yield from (f"{margin}- {first.lstrip()}", *rest)
        else:
            for key, member in value.items():
                head = f"{margin}{self._scalar(key)}:"
                if _is_nested(member):
                    yield from (head, *self._block(member, indent + step, step))
                else:
                    yield f"{head} {self._flow(member, 0)}"

    def _remove_lines(self, path: Path, span: Span, value: Any) -> Iterator[Splice]:
        """Yield the splices that remove a block-style member and keep its comments.

        Each line is removed with the line break before it, which exactly reverses `_insert_lines`.
        """
        key_start, key_end, start, end = span
        end = self._trimmed(start, end)
        if (
            isinstance(value, dict)
            and self._text[start] != "*"
            and not (inner := self._layout.shape(path)).is_flow
        ):
            for key, member in inner.members.items():
                yield from self._remove_lines((*path, key), member, value.get(key))
            start = end = self._after(_COLON, key_end)
        line_start, line_end = key_start - self._column(key_start), self._after(_REST_OF_LINE, end)
        rest = self._text[end:line_end].strip() and self._text[end:line_end].lstrip()
        kept = [*self._comments(key_end, start), *self._comments(start, end), *filter(None, [rest])]
        if kept or not line_start or self._text[line_start:key_start].strip():
            yield Splice(key_start, line_end, (self._newline(end) + " " * self._column(key_start)).join(kept))
        else:
            yield Splice(line_start - (2 if self._text.endswith("\r\n", 0, line_start) else 1), line_end, "")

    def _in_flow(self, path: Path, shape: Shape, removed: list[str | int], added: Json) -> Iterator[Splice]:
        """Yield the splices that remove and add members in a flow-style or JSON map."""
        spans = sorted(shape.members.values())
        gone = {shape.members[key] for key in removed}
        _, _, start, end = self._layout.span(path)
        if len(gone) == len(spans):
            start, end = (spans[0][0], spans[-1][3]) if spans else (self._after(_PROPERTIES, start) + 1,) * 2
            new_line = self._newline(end) + " " * self._column(start)
            kept = "".join(comment + new_line for comment in self._comments(start, end))
            members = ", ".join(self._member(key, value, start, ": ") for key, value in added.items())
            yield Splice(start, end if members else self._after(_COMMA, end), kept + members)
            return
        first_kept = next(span for span in spans if span not in gone)
        for index, span in enumerate(spans):
            if span in gone:
                gap = (span[3], spans[index + 1][0]) if span < first_kept else (spans[index - 1][3], span[0])
                between = self._text[gap[0] : gap[1]]
                yield Splice(span[0], span[3], "")
                yield Splice(*gap, between.replace(",", "", 1) if "#" in between else "")
        key_start, key_end, start, end = spans[-1]
        colon = ":" if self._text[key_end:start] == ":" and self._layout.is_json else ": "
        comma = "," + (
            self._newline(end) + margin if (margin := self._margin(key_start)) is not None else colon[1:]
        )
        members = "".join(comma + self._member(key, value, key_start, colon) for key, value in added.items())
        after_comma, line_end = self._after(_COMMA, end), self._after(_REST_OF_LINE, end)
        if members and spans[-1] not in gone and self._text[after_comma:line_end].lstrip().startswith("#"):
            # The comment is about the last member, so the new members go below it.
            indent = self._newline(end) + " " * self._column(key_start)
            yield Splice(end, end, "," * (after_comma == end))
            yield Splice(line_end, line_end, indent + members.removeprefix(comma) + "," * (after_comma > end))
        else:
            yield Splice(end, end, members)

    def _member(self, key: str, value: Any, beside: int, colon: str) -> str:
        return self._scalar(key) + colon + self._flow(value, beside, colon)

    def _flow(self, members: Any, beside: int, colon: str = ": ") -> str:
        """Return a value as flow-style text. In JSON that has one key to a line, a new map does too."""
        if not isinstance(members, dict | list):
            return self._scalar(members) if isinstance(members, str) else json.dumps(members)
        if self._layout.is_json and (margin := self._margin(beside)):
            step = re.compile(r"\n([ \t]+)").search(self._text, self._layout.start)
            return json.dumps(members, indent=step[1] if step else 2).replace(
                "\n", self._newline(beside) + margin
            )
        if isinstance(members, list):
            return "[" + f",{colon[1:]}".join(self._flow(item, beside, colon) for item in members) + "]"
        return (
            "{"
            + f",{colon[1:]}".join(self._member(key, value, beside, colon) for key, value in members.items())
            + "}"
        )

    def _scalar(self, text: str, like: str = "") -> str:
        """Return the string as a scalar, quoted as `like` is, or else quoted only if it has to be."""
        if like.startswith("'"):
            return "'" + text.replace("'", "''") + "'"
        is_plain = not (self._layout.is_json or like.startswith('"')) and _PLAIN.fullmatch(text)
        return text if is_plain and isinstance(resolve(text), str) else json.dumps(text)

    def _step(self, path: Path) -> int:
        """Return how many columns the file indents a map by, judging by the map nearest to the path."""
        columns = [
            self._column(self._layout.span(path[:length])[0])
            for length in range(1, len(path) + 1)
            if isinstance(path[length - 1], str)
        ]
        columns += [self._column(span[0]) for span in list(self._layout.shape(path).members.values())[:1]]
        return columns[-1] - columns[-2] if len(columns) > 1 and columns[-1] > columns[-2] else 2

    def _trimmed(self, start: int, end: int) -> int:
        """Return `end` moved back over whitespace, since a block scalar's span includes blank lines."""
        while end > start and self._text[end - 1] in " \t\r\n":
            end -= 1
        return end

    def _column(self, offset: int) -> int:
        start = self._text.rfind("\n", 0, offset) + 1
        return offset - max(start, self._text.rfind("\r", start, offset) + 1)

    def _margin(self, offset: int) -> str | None:
        """Return the indentation before the offset, or None if other text precedes it on the line."""
        before = self._text[offset - min(self._column(offset), 500) : offset]
        return None if before.strip() else before

    def _newline(self, offset: int) -> str:
        """Return the style of line break that the file uses at the offset."""
        found = _NEWLINE.search(self._text, offset) or _NEWLINE.search(self._text)
        return found[0] if found else "\n"

    def _after(self, pattern: re.Pattern[str], offset: int) -> int:
        """Return the end of the pattern's match at the offset, or the offset if there is no match."""
        found = pattern.match(self._text, offset)
        return found.end() if found else offset


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)
