"""A file of manifests that is edited in place: its objects, and its bytes once they have changed."""

import bisect
import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from kubectl_safelabel.core.document import Manifest
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.objects import Json, Path, at, dig, replaced
from kubectl_safelabel.core.plan.patch import Wanted, patched
from kubectl_safelabel.core.report.errors import ReportedError, TemplateSyntaxError
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests import diff
from kubectl_safelabel.manifests.folder import ManifestFile
from kubectl_safelabel.manifests.parsing import documents, manifests_in
from kubectl_safelabel.manifests.sources import BOM, decoded, without_boms
from kubectl_safelabel.manifests.splice import Splice, Splicer, spliced
from kubectl_safelabel.manifests.yaml_reader import Spans

_ANCHOR = re.compile(r"&[\w-]|<<")
_PRIVATE = (
    ("data",),
    ("stringData",),
    ("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"),
)


class Edited(NamedTuple):
    item: Manifest
    wanted: Wanted
    renames: Mapping[str, str]


class EditableFile:
    def __init__(self, file: ManifestFile, spans: Spans) -> None:
        self.name, self.original = file.name, file.source.data()
        self._marked, self._encoding = decoded(self.original, self.name)
        self._text = without_boms(self._marked)
        self._splices: list[Splice] = []
        try:
            self.documents = list(file.documents(self._text, spans))
        except TemplateSyntaxError:
            self.documents = []

    def items(self) -> Iterator[Manifest]:
        """Yield the objects in the file."""
        for number, document in enumerate(self.documents):
            yield from (manifest for manifest in manifests_in(document, number) if is_object(manifest.body))

    def edit(self, edits: list[Edited]) -> list[Edited]:
        """Returns those that cannot be made exactly. Only if there are none is the new text fit to write."""
        planned = [document.data for document in self.documents]
        self._splices = []
        for item, wanted, renames in edits:
            document = self.documents[item.document]
            old = at(document.data, item.path)
            new = _without_empty_maps(patched(old, wanted), {field for field, _ in wanted})
            planned[item.document] = _put(planned[item.document], item.path, new, document.data)
            self._splices += Splicer(document.layout, renames).changes(item.path, old, new)
        try:
            wrong = set() if self._holds_in_short(planned) else self._misread(planned, self._splices)
        except ReportedError:
            return self._blame(edits, narrowed=False)
        suspects = [edit for edit in edits if edit.item.document in wrong]
        return self._blame(suspects or edits, narrowed=bool(suspects)) if wrong else []

    def new_bytes(self) -> bytes:
        return spliced(self._marked, self._with_boms()).encode(self._encoding)

    def diff(self, name: str) -> str:
        if self._encoding != "utf-8":
            raise ReportedError(
                "output-failed",
                "git has no text diff for UTF-16",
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

    def _misread(self, planned: list[Any], splices: list[Splice]) -> set[int]:
        """The documents that, parsed again, are not as planned."""
        parsed = (document.data for document in documents(spliced(self._text, splices), self.name))
        pairs = enumerate(itertools.zip_longest(planned, parsed))
        return {number for number, (a, b) in pairs if a != b and repr(a) != repr(b)}  # NaN is not itself.

    def _holds_in_short(self, planned: list[Any]) -> bool:
        """The same proof, without the values of the top-level keys that no edit touches.

        Once the parser has met such a key, only an anchor could make it read the same bytes another way.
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
            return bool(cuts) and not self._misread(short, [*self._splices, *cuts])
        return False

    def _blame(self, edits: list[Edited], narrowed: bool) -> list[Edited]:
        """No anchor reaches past its document. Among edits that share one, halving finds those at fault."""
        if len(edits) < 2 or (narrowed and len({edit.item.document for edit in edits}) == len(edits)):
            return edits
        half = len(edits) // 2
        return self.edit(edits[:half]) + self.edit(edits[half:]) or edits

    def _with_boms(self) -> list[Splice]:
        return [Splice(self._offset(start), self._offset(end), text) for start, end, text in self._splices]

    def _offset(self, offset: int) -> int:
        """From the text that was parsed to the one that still has its byte order marks."""
        return offset + bisect.bisect_right(self._boms, offset)

    @functools.cached_property
    def _boms(self) -> list[int]:
        marks = BOM.finditer(self._marked) if len(self._marked) > len(self._text) else ()
        return [mark.start() - number for number, mark in enumerate(marks)]


def _without_empty_maps(body: Json, fields: Iterable[str]) -> Json:
    for field in fields:
        while field and dig(body, field) == {}:
            field, _, key = field.rpartition(".")
            rest = {name: value for name, value in dig(body, field).items() if name != key}
            body = replaced(body, field, rest)
    return body


def _put(holder: Any, path: Path, value: Any, original: Any) -> Any:
    """Each map or list on the way is copied once, however many items of a List are put into it."""
    if not path:
        return value
    holder = holder.copy() if holder is original else holder
    holder[path[0]] = _put(holder[path[0]], path[1:], value, original[path[0]])
    return holder
