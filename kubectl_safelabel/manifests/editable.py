"""A file of manifests that is edited in place: its objects, and its bytes once they have changed."""

import bisect
import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.objects import NO_VALUE, Json, Path, at, dig, labels_at, path_of, replaced
from kubectl_safelabel.core.plan.patch import Wanted, patched
from kubectl_safelabel.core.report.errors import ReportedError, TemplateSyntaxError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests import diff
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.parsing import documents, manifests_in
from kubectl_safelabel.manifests.sources import BOM, decoded, without_boms
from kubectl_safelabel.manifests.splice import Splice, Splicer, document_changes, spliced
from kubectl_safelabel.manifests.yaml_reader import Spans

_ANCHOR = re.compile(r"&[\w-]|<<")
_ANCHORS, _ALIASES = re.compile(r"&([\w-]+)"), re.compile(r"\*([\w-]+)")
_PRIVATE = (
    ("data",),
    ("stringData",),
    ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"),
)


class ManifestEdit(NamedTuple):
    """The change to make to one object in a file."""

    item: Manifest
    new: Any  # The object as it should be afterwards.
    renames: Mapping[str, str]  # The new name of each key that is to keep its position.
    paths: Sequence[Path]  # The paths of the edited labels, from the top of the object.


class EditableFile:
    """A manifest file whose labels can be edited without changing the rest of its text."""

    def __init__(self, file: ManifestFile, spans: Spans) -> None:
        self.name, self.original = file.name, file.source.data()
        self._marked, self._encoding = decoded(self.original, self.name)
        self._text = without_boms(self._marked)
        self._splices: list[Splice] = []
        try:
            self.documents = list(file.documents(self._text, spans))
        except TemplateSyntaxError:
            self.documents = []

    def all_items(self) -> Iterator[Manifest]:
        """Yield each document in the file or, for a List, each of its items."""
        return (
            item for number, document in enumerate(self.documents) for item in manifests_in(document, number)
        )

    def items(self) -> Iterator[Manifest]:
        """Yield the objects in the file."""
        return (item for item in self.all_items() if is_object(item.body))

    def label_edit(self, item: Manifest, wanted: Wanted, renames: Mapping[str, str]) -> ManifestEdit:
        """Return the edit that gives an object's labels and selectors the wanted values."""
        new = at(self.documents[item.document].data, item.path)
        for field, key in wanted:
            if labels_at(new, field).get(key, "") is None:
                new = replaced(new, field, labels_at(new, field) | {key: NO_VALUE})
        new = _without_empty_maps(patched(new, wanted), {field for field, _ in wanted})
        for (field, key), value in wanted.items():
            if value == NO_VALUE:
                new = replaced(new, field, labels_at(new, field) | {key: None})
        return ManifestEdit(item, new, renames, [(*path_of(field), key) for field, key in wanted])

    def edit(self, edits: list[ManifestEdit]) -> list[ManifestEdit]:
        """Apply the edits to the original text in memory, and return those that cannot be made exactly.

        The new text may be written only if the returned list is empty.
        """
        planned = [document.data for document in self.documents]
        self._splices = []
        for edit in edits:
            item, new = edit.item, edit.new
            document = self.documents[item.document]
            planned[item.document] = _put(planned[item.document], item.path, new, document.data)
            self._splices += Splicer(document.layout, edit.renames).changes(
                item.path, at(document.data, item.path), new
            )
        if self._passes_quick_check(planned):
            return []
        try:
            parsed = self._parsed(self._splices)
        except ReportedError:
            # An alias has lost its anchor, or an edit has met text of a shape that cannot be spliced.
            removed = {
                name
                for splice in self._splices
                for name in _ANCHORS.findall(self._text, splice.start, splice.end)
            }
            return [edit for edit in edits if removed & self._anchors_around(edit)] or edits
        return [] if _is_same(planned, parsed) else self._edits_at_fault(edits, planned, parsed) or edits

    def rewrite(self, planned: list[Any], renames: Mapping[str, str]) -> bool:
        """Make the original text hold these documents, in memory. Return False if it cannot exactly."""
        self._splices = list(document_changes(self._text, self.documents, planned, renames))
        with contextlib.suppress(ReportedError):
            return _is_same(planned, self._parsed(self._splices))
        return False

    def new_bytes(self) -> bytes:
        """Return the file's content after the last `edit`, in its original encoding."""
        return spliced(self._marked, self._with_boms()).encode(self._encoding)

    def diff(self, name: str) -> str:
        """Return a diff of the last `edit`. Refuse to show a Secret's data or a non-UTF-8 file."""
        if self._encoding != "utf-8":
            raise ReportedError(
                "output-failed",
                f"git has no text diff for {self._encoding[:6].upper()}",
                "save it as UTF-8, or leave out -o diff",
                Place(self.name),
            )
        secrets = (
            (item, path) for item in self.items() if item.body["kind"] == "Secret" for path in _PRIVATE
        )
        private = [item.layout.span((*item.path, *path))[2:] for item, path in secrets if at(item.body, path)]
        text = diff.unified(
            name,
            self._marked,
            self._with_boms(),
            [(self._offset(start), self._offset(end)) for start, end in private],
        )
        if text is None:
            raise ReportedError(
                "output-failed",
                "this file's diff would show a Secret's data",
                "edit it without -o diff",
                Place(self.name),
            )
        return text

    def _parsed(self, splices: list[Splice]) -> list[Any]:
        """Return the data of each document in the text as these splices leave it."""
        return [document.data for document in documents(spliced(self._text, splices), self.name)]

    def _passes_quick_check(self, planned: list[Any]) -> bool:
        """Check the edit quickly, by parsing the new text with untouched top-level blocks cut out.

        False means that the full check must run. The cut is safe because, once the parser has met a
        top-level key, only an anchor could make it read that key's block another way.
        """
        if _ANCHOR.search(self._text):
            return False
        short, cuts = list(planned), list[Splice]()
        for number, (document, new) in enumerate(zip(self.documents, planned, strict=True)):
            has_same_keys = isinstance(new, dict) and new.keys() == document.data.keys()
            if has_same_keys and not (root := document.layout.shape(())).is_flow:
                same = [
                    key
                    for key in root.members
                    if isinstance(new.get(key), dict | list) and new[key] is document.data[key]
                ]
                short[number] = new | dict.fromkeys(same)
                cuts += (Splice(root.members[key][1], root.members[key][3], ":\n") for key in same)
        with contextlib.suppress(ReportedError):
            return bool(cuts) and _is_same(short, self._parsed([*self._splices, *cuts]))
        return False

    def _edits_at_fault(
        self, edits: list[ManifestEdit], planned: list[Any], parsed: list[Any]
    ) -> list[ManifestEdit]:
        """Return the edits that make an object differ from the plan.

        If such an object has an alias of something that an edit changes, that edit is at fault. Otherwise the
        object's own edit is.
        """
        by_item = {(edit.item.document, edit.item.path): edit for edit in edits}
        by_anchor = {
            (edit.item.document, name): edit for edit in edits for name in self._anchors_around(edit)
        }
        at_fault: list[ManifestEdit] = []
        for item in self.all_items():
            path = (item.document, *item.path)
            if not _is_same(at(planned, path), at(parsed, path)):
                aliases = _ALIASES.findall(self._text, *item.layout.span(item.path)[2:])
                leaking = [edit for name in aliases if (edit := by_anchor.get((item.document, name)))]
                at_fault += leaking or filter(None, [by_item.get((item.document, item.path))])
        return at_fault

    def _anchors_around(self, edit: ManifestEdit) -> set[str]:
        """Return the names of the anchors on the edited values, and on the maps that hold them."""
        paths = (edit.item.path + path[:length] for path in edit.paths for length in range(len(path) + 1))
        found = (_ANCHORS.match(self._text, edit.item.layout.span(path)[2]) for path in paths)
        return {anchor[1] for anchor in found if anchor}

    def _with_boms(self) -> list[Splice]:
        """Return the text replacements, with offsets into the text that still has its byte order marks."""
        return [Splice(self._offset(start), self._offset(end), text) for start, end, text in self._splices]

    def _offset(self, offset: int) -> int:
        """Convert an offset in the parsed text to an offset in the text with byte order marks."""
        return offset + bisect.bisect_right(self._boms, offset)

    @functools.cached_property
    def _boms(self) -> list[int]:
        """Return the offsets in the parsed text at which a byte order mark was removed."""
        marks = BOM.finditer(self._marked) if len(self._marked) > len(self._text) else ()
        return [mark.start() - number for number, mark in enumerate(marks)]


def _is_same(a: Any, b: Any) -> bool:
    return bool(a == b or repr(a) == repr(b))  # NaN does not equal NaN.


def _without_empty_maps(body: Json, fields: Iterable[str]) -> Json:
    """Return the object without those of these fields that are empty, or the parents that this empties."""
    for field in fields:
        while field and dig(body, field) == {}:
            field, _, key = field.rpartition(".")
            rest = {name: value for name, value in dig(body, field).items() if name != key}
            body = replaced(body, field, rest)
    return body


def _put(holder: Any, path: Path, value: Any, original: Any) -> Any:
    """Return `holder` with the value set at the path, and leave `original` unchanged.

    Each map or list on the path is copied only once, however many items of a List are set.
    """
    if not path:
        return value
    holder = holder.copy() if holder is original else holder
    holder[path[0]] = _put(holder[path[0]], path[1:], value, original[path[0]])
    return holder
