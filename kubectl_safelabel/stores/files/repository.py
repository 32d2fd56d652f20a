"""The manifests of a repository, for `--in-place` and `--uses`."""

import os
from collections.abc import Iterable, Iterator, Sequence

from kubectl_safelabel.core.kinds.propagation import LABEL_PARTS, label_fields
from kubectl_safelabel.core.kinds.recognition import (
    is_manifest,
    passed_on_labels,
    plain_ref,
)
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove
from kubectl_safelabel.core.objects import (
    NO_VALUE,
    Json,
    Ref,
    field_of,
    labels_at,
    replaced,
)
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, no_match
from kubectl_safelabel.core.report.findings import Entry, Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.manifests.editable import EditableFile, ManifestEdit
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import no_files
from kubectl_safelabel.manifests.yaml_reader import Spans, all_spans, no_spans
from kubectl_safelabel.stores.files.replacing import Draft, remove_abandoned_drafts, replace_all

_INEXACT = (
    "this edit cannot be made without changing something else:"
    " an anchor, an alias, a merge key, a repeated key or the end of a block scalar is in the way;"
    " edit it by hand"
)


class Repository:
    """The store that reads manifest files and edits them in place."""

    where = "in these files"

    def __init__(self, request: LabelRequest, options: Options, report: Report) -> None:
        self._targets, self._options, self._report = request.targets, options, report
        self._folder = ManifestFolder(request.targets, report.skip)
        self._editable: dict[ManifestFile, EditableFile] = {}
        self._rehearsed: dict[ObjectChange, None] = {}
        self._load(_spans_for(request.for_parts) if options.in_place else no_spans)

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        targets = []
        for request in requests:
            picked = [body for body in self._folder.objects if request.targets.picks(body)]
            is_mixed = len({body["kind"] for body in picked}) > 1
            for body in picked:
                ref = Ref.of(body)
                file, item = self._folder.origin(ref)
                fields = label_fields(ref.type, request.for_parts, is_mixed)
                target = TargetObject(ref, body, file=file.name).with_edits(request.intents, fields)
                targets.append(target._replace(body=_with_null_keys(body, item.body, target.intents)))
            self._report.add(self._unedited_uses(request))
        if not (targets or self._report.refused or self._options.ignore_not_found):
            self._report.fail(no_match(self._targets))
        return targets

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """Rehearse each affected file as a whole, together with its changes from earlier rehearsals."""
        self._rehearsed.update(dict.fromkeys(changes))
        touched = {self._folder.origin(change.ref)[0] for change in changes}
        for file, own in self._by_file(self._rehearsed).items():
            if file in touched:
                self._rehearse_file(file, own)

    def fill(self, cache: ObjectCache) -> None:
        self._folder.fill(cache)

    def place_of(self, entry: Entry) -> Place:
        return self._folder.place_of(entry)

    def write(self, changes: list[ObjectChange]) -> None:
        by_file = self._by_file(changes)
        files = {self._draft(file): file for file in by_file}
        contents = {draft: self._editable[file].new_bytes() for draft, file in files.items()}
        for draft, failure in replace_all(contents, self._report.stop, self._options.partial).items():
            for change in by_file[files[draft]]:
                if failure:
                    change.refuse(NotWritten(Result.FAILED, f"the file was not written: {failure}"))
                else:
                    change.settle(change.preview())

    def diff(self) -> str:
        """Return a unified diff of what was written, or in a dry run would be."""
        changed = {row.file for row in self._report.rows if row.changed}
        parts = []
        for file in (file for file in self._editable if file.name in changed):
            with self._report.catching():
                parts.append(self._editable[file].diff(os.path.relpath(str(file.source.real_path))))
        return "".join(parts)

    def _load(self, spans: Spans) -> None:
        files = list(self._folder.files())
        if not (files or self._report.passed_over or self._options.ignore_not_found):
            self._report.add([no_files(self._targets)])
        if self._options.in_place and self._options.dry_run == "none":
            remove_abandoned_drafts({os.path.dirname(str(file.source.real_path)) for file in files})
        for file in files:
            with self._report.catching(Place(file.name)):
                editable = self._editable[file] = EditableFile(file, spans)
                if not [
                    self._folder.add_object(file, item) for item in editable.items() if is_manifest(item.body)
                ]:
                    self._report.skip(file.name)

    def _draft(self, file: ManifestFile) -> Draft:
        return Draft(str(file.source.real_path), self._editable[file].original)

    def _by_file(self, changes: Iterable[ObjectChange]) -> dict[ManifestFile, list[ObjectChange]]:
        by_file: dict[ManifestFile, list[ObjectChange]] = {}
        for change in changes:
            if change.pending:
                by_file.setdefault(self._folder.origin(change.ref)[0], []).append(change)
        return by_file

    def _edit_of(self, change: ObjectChange) -> ManifestEdit:
        file, item = self._folder.origin(change.ref)
        wanted = {(row.field, row.key): row.requested for row in change.pending}
        return self._editable[file].label_edit(item, wanted, change.renames)

    def _rehearse_file(self, file: ManifestFile, changes: list[ObjectChange]) -> None:
        """Refuse the changes that cannot be made exactly, until the file's new text holds all the others."""
        draft, editable = self._draft(file), self._editable[file]
        if not (problem := draft.write_problem()) and draft.is_hard_linked():
            message = "this file has a hard link, and the other name will keep the old labels"
            self._report.add([Finding(Severity.WARNING, "hard-link", message, place=Place(file.name))])
        while pending := [change for change in changes if change.pending]:
            edits = {change: self._edit_of(change) for change in pending}
            refused = set(map(id, edits.values() if problem else editable.edit(list(edits.values()))))
            if not refused:
                return
            for change, edit in edits.items():
                if id(edit) in refused:
                    place = self.place_of(Entry(change.ref, change.pending[0].field))._replace(column=None)
                    change.refuse(NotWritten(Result.REJECTED, f"{place}: {problem or _INEXACT}"))

    def _unedited_uses(self, request: LabelRequest) -> Iterator[Finding]:
        """Yield a note for each uneditable field, such as `podLabels`, that sets a copied or renamed key.

        The objects that get their labels from such a field are in no file and would keep the old key, so a
        renamed selector would miss them.
        """
        moves = [intent for intent in request.intents if isinstance(intent, KeyMove)]
        items = [item for file in self._editable.values() for item in file.items()] if moves else []
        for item in items:
            editable = label_fields(plain_ref(item.body).type, LABEL_PARTS)
            for path, labels in passed_on_labels(item.body):
                keys = [quoted(key) for key in labels if any(t.covers(key) for t in moves)]
                if keys and field_of(path) not in editable:
                    message = f"{field_of(path)} also sets {listed(keys)}, and is not edited"
                    place = item.token(path, of_key=True).place
                    yield Finding(Severity.NOTE, "not-checked", message, "edit it by hand", place=place)


def _spans_for(for_parts: Sequence[str]) -> Spans:
    """Return the test for which paths need their positions in the text recorded.

    Without --for, `spec` is skipped: it is most of an object, and the object's own labels are outside it.
    """
    return all_spans if for_parts else lambda path: "spec" not in path


def _with_null_keys(body: Json, written: Json, intents: Sequence[Intent]) -> Json:
    """Return the object with `NO_VALUE` for each key that has no value in the file, and that is to go.

    kubectl drops such a key, and in a patch it removes the label, so for any other edit it is absent.
    """
    for intent in intents:
        for key, value in labels_at(written, intent.field).items():
            if value is None and intent.removes_key(key):
                body = replaced(body, intent.field, labels_at(body, intent.field) | {key: NO_VALUE})
    return body
