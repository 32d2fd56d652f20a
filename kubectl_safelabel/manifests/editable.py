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
from kubectl_safelabel.manifests.manifest_file import ManifestFile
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


class ManifestEdit(NamedTuple):
    """The label edits to make to one object in a file."""

    item: Manifest
    wanted: Wanted
    renames: Mapping[str, str]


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

    def items(self) -> Iterator[Manifest]:
        """Yield the objects in the file."""
        for number, document in enumerate(self.documents):
            yield from (manifest for manifest in manifests_in(document, number) if is_object(manifest.body))

    def edit(self, edits: list[ManifestEdit]) -> list[ManifestEdit]:
        """Apply the edits to the original text in memory, and return those that cannot be made exactly.

        The new text may be written only if the returned list is empty.
        """
        planned = [document.data for document in self.documents]
        self._splices = []
        for item, wanted, renames in edits:
            document = self.documents[item.document]
            old = at(document.data, item.path)
            new = _without_empty_maps(patched(old, wanted), {field for field, _ in wanted})
            planned[item.document] = _put(planned[item.document], item.path, new, document.data)
            self._splices += Splicer(document.layout, renames).changes(item.path, old, new)
        try:
            wrong = (
                set()
                if self._passes_quick_check(planned)
                else self._documents_not_as_planned(planned, self._splices)
            )
        except ReportedError:
            return self._edits_at_fault(edits, narrowed=False)
        suspects = [edit for edit in edits if edit.item.document in wrong]
        return self._edits_at_fault(suspects or edits, narrowed=bool(suspects)) if wrong else []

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

    def _documents_not_as_planned(self, planned: list[Any], splices: list[Splice]) -> set[int]:
        """Parse the spliced text, and return the numbers of the documents that differ from the plan."""
        parsed = (document.data for document in documents(spliced(self._text, splices), self.name))
        pairs = enumerate(itertools.zip_longest(planned, parsed))
        return {number for number, (a, b) in pairs if a != b and repr(a) != repr(b)}  # NaN != NaN.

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
            return bool(cuts) and not self._documents_not_as_planned(short, [*self._splices, *cuts])
        return False

    def _edits_at_fault(self, edits: list[ManifestEdit], narrowed: bool) -> list[ManifestEdit]:
        """Return the edits that made the check fail, found by trying each half of the list.

        `narrowed` means that all these edits are in misread documents. No anchor reaches past its
        document, so halving is then needed only if some edits share a document.
        """
        if len(edits) < 2 or (narrowed and len({edit.item.document for edit in edits}) == len(edits)):
            return edits
        half = len(edits) // 2
        return self.edit(edits[:half]) + self.edit(edits[half:]) or edits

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
