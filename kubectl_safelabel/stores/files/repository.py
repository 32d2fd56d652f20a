"""The manifests of a repository, for `--in-place` and `--uses`."""

import os
from collections.abc import Iterable, Iterator, Sequence

from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.kinds.recognition import (
    is_manifest,
    passed_on_labels,
    plain_ref,
)
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import (
    FILE_UID_PREFIX,
    Json,
    NotText,
    Ref,
    field_of,
    labels_at,
    path_of,
    replaced,
)
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, no_match
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import with_template_pods
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.manifests.editable import EditableFile, Edited, Item
from kubectl_safelabel.manifests.sources import Source, no_files, sources
from kubectl_safelabel.manifests.yaml_reader import Spans, all_spans, no_spans
from kubectl_safelabel.stores.files.replacing import Draft, real_path, replace_all

_LABEL_PARTS = ("self", "pods", "nodes")
_INEXACT = (
    "it cannot be made exactly, without changing anything else:"
    " an anchor, an alias, a merge key, a repeated key or the end of a block text is in the way;"
    " edit it by hand"
)


class Repository:
    where = "in these files"

    def __init__(self, request: LabelRequest, options: Options, report: Report) -> None:
        self._targets, self._options, self._report = request.targets, options, report
        self._origins: dict[str | None, tuple[EditableFile, Item]] = {}  # By uid.
        self._drafts: dict[EditableFile, Draft] = {}
        self._rehearsed: dict[ObjectChange, None] = {}
        self._bodies = list(self._load(_spans_for(request.for_parts) if options.in_place else no_spans))

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        target_objects = []
        for request in requests:
            picked = [body for body in self._bodies if request.targets.picks(body)]
            is_mixed = len({body["kind"] for body in picked}) > 1
            for body in picked:
                ref = Ref.of(body)
                file, _ = self._origins[ref.uid]
                fields = label_fields(ref.type, request.for_parts, lenient=is_mixed)
                target_objects.append(TargetObject(ref, body, file=file.name).asked(request.intents, fields))
            self._report.add(self._out_of_reach(request))
        if not (target_objects or self._report.refused or self._options.ignore_not_found):
            self._report.fail(no_match(self._targets))
        return target_objects

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """A file is rehearsed whole, with those of its changes that were rehearsed before."""
        self._rehearsed.update(dict.fromkeys(changes))
        touched = {self._origin(change)[0] for change in changes}
        for file, own in self._by_file(self._rehearsed).items():
            if file in touched:
                self._rehearse_file(file, own)

    def fill(self, cache: ObjectCache) -> None:
        cache.fill_with(with_template_pods(self._bodies))

    def place_of(self, entry: Entry) -> Place:
        if not (origin := self._origins.get(entry.object.uid)):
            return NOWHERE
        file, item = origin
        return file.token(item, path_of_key(item.body, entry.field or "", entry.key), of_key=True).place

    def write(self, changes: list[ObjectChange]) -> None:
        by_file = self._by_file(changes)
        files = {self._drafts[file]: file for file in by_file}
        contents = {draft: file.new_bytes() for draft, file in files.items()}
        for draft, failure in replace_all(contents, self._report.stop, self._options.partial).items():
            for change in by_file[files[draft]]:
                if failure:
                    change.refuse(NotWritten(Result.FAILED, f"the file was not written: {failure}"))
                else:
                    change.settle(change.preview())

    def diff(self) -> str:
        """Of what was written, or in a dry run would be."""
        changed = {row.file for row in self._report.rows if row.changed}
        parts = []
        for file in dict.fromkeys(file for file, _ in self._origins.values() if file.name in changed):
            with self._report.catching():
                parts.append(file.diff(os.path.relpath(real_path(file.name))))
        return "".join(parts)

    def _load(self, spans: Spans) -> Iterator[Json]:
        unique: dict[str, Source] = {}
        for source in sources(self._targets, self._report.passed_over.append):
            unique.setdefault(real_path(source.name), source)
        if not (unique or self._report.passed_over or self._options.ignore_not_found):
            self._report.add([no_files(self._targets)])
        for path, source in unique.items():
            with self._report.catching():
                file = EditableFile(source, spans)
                self._drafts[file] = Draft(path, file.original)
                bodies = [self._adopt(file, item) for item in file.items() if is_manifest(item.body)]
                self._report.passed_over += [] if bodies else [file.name]
                yield from bodies

    def _adopt(self, file: EditableFile, item: Item) -> Json:
        """The object as the flow can take it: with an identity of its own, and with text for labels."""
        ref = plain_ref(item.body)
        identity: Json = {"name": ref.name, "uid": f"{FILE_UID_PREFIX}{len(self._origins)}"}
        if "namespace" in item.body["metadata"]:
            identity["namespace"] = ref.namespace
        body = item.body | {"metadata": item.body["metadata"] | identity}
        for field in label_fields(ref.type, _LABEL_PARTS):
            labels = labels_at(body, field)
            if not all(type(value) is str for value in labels.values()):
                written = {key: NotText(file.token(item, (*path_of(field), key)).text) for key in labels}
                body = replaced(
                    body,
                    field,
                    {k: v if type(v) is str else written[k] for k, v in labels.items() if v is not None},
                )
        self._origins[identity["uid"]] = file, item
        return body

    def _origin(self, change: ObjectChange) -> tuple[EditableFile, Item]:
        return self._origins[change.ref.uid]

    def _by_file(self, changes: Iterable[ObjectChange]) -> dict[EditableFile, list[ObjectChange]]:
        by_file: dict[EditableFile, list[ObjectChange]] = {}
        for change in changes:
            if change.pending:
                by_file.setdefault(self._origin(change)[0], []).append(change)
        return by_file

    def _rehearse_file(self, file: EditableFile, changes: list[ObjectChange]) -> None:
        write_problem = self._drafts[file].write_problem()
        while pending := [change for change in changes if change.pending]:
            edits = {change: _edited(change, self._origin(change)[1]) for change in pending}
            refused = {
                id(edit) for edit in (edits.values() if write_problem else file.edit(list(edits.values())))
            }
            if not refused:
                return
            for change, edit in edits.items():
                if id(edit) in refused:
                    place = file.token(edit.item, path_of(change.pending[0].field), of_key=True).place
                    reason = f"{place._replace(column=None)}: {write_problem or _INEXACT}"
                    change.refuse(NotWritten(Result.REJECTED, reason))

    def _out_of_reach(self, request: LabelRequest) -> Iterator[Finding]:
        """What keeps the old key on objects that are in no file, and that a renamed selector would miss."""
        moves = [intent for intent in request.intents if isinstance(intent, KeyMove)]
        items = [(file, item) for file in self._drafts for item in file.items()] if moves else []
        for file, item in items:
            editable = label_fields(plain_ref(item.body).type, _LABEL_PARTS)
            for path, labels in passed_on_labels(item.body):
                keys = [quoted(key) for key in labels if any(t.covers(key) for t in moves)]
                if keys and field_of(path) not in editable:
                    message = f"{field_of(path)} also sets {listed(keys)}, and is not edited"
                    place = file.token(item, path, of_key=True).place
                    yield Finding(Severity.NOTE, "not-checked", message, "edit it by hand", place=place)


def _spans_for(for_parts: Sequence[str]) -> Spans:
    """An object's own labels lie outside its spec, which is most of it."""
    return all_spans if for_parts else lambda path: "spec" not in path


def _edited(change: ObjectChange, item: Item) -> Edited:
    return Edited(item, {(row.field, row.key): row.requested for row in change.pending}, change.renames)
