"""The manifests of a repository, for `--in-place` and `--uses`."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.kinds.recognition import (
    KUSTOMIZE,
    is_encrypted,
    is_kustomization,
    is_manifest,
    is_object,
)
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import (
    NO_VALUE,
    Json,
    Ref,
    Visit,
    field_of,
    labels_at,
    replaced,
    type_in,
)
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.consequences import unedited_labels
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, no_match, unknown_types
from kubectl_safelabel.core.report.findings import Entry, Finding, Place, Severity, about
from kubectl_safelabel.core.report.outcomes import Mention, Use
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import with_template_pods
from kubectl_safelabel.manifests.editable import EditableFile, ManifestEdit
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.kustomize.config import KustomizeConfig
from kubectl_safelabel.manifests.kustomize.inputs import InputFinder
from kubectl_safelabel.manifests.kustomize.overlays import may_relabel
from kubectl_safelabel.manifests.manifest_file import ManifestFile, manifest_files
from kubectl_safelabel.manifests.sources import no_files
from kubectl_safelabel.manifests.yaml_reader import Spans, all_spans, no_spans
from kubectl_safelabel.mentions.in_files import mentions_in_text, placed
from kubectl_safelabel.mentions.in_objects import found_in, found_in_object, outside
from kubectl_safelabel.stores.files.left_behind import left_behind, uneditable_files
from kubectl_safelabel.stores.files.proof import BuildProof, EditedFile
from kubectl_safelabel.stores.files.replacing import Draft, remove_abandoned_drafts, replace_all
from kubectl_safelabel.stores.store import Proved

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
        self._for_parts = request.for_parts
        self._folder = ManifestFolder(manifest_files(request.targets, report.skip))
        self._editable: dict[ManifestFile, EditableFile] = {}
        self._configs: dict[Ref, KustomizeConfig] = {}
        self._loaded: set[ManifestFile] = set()  # The files that hold objects, or configure kustomize.
        self._encrypted: set[ManifestFile] = set()
        self._rehearsed: dict[ObjectChange, None] = {}
        self._expected_builds: Mapping[
            str, list[Json]
        ] = {}  # By the kustomization's file, if they are known.
        spans = all_spans if options.is_migration else _spans_for(request.for_parts)
        self._load(spans if options.in_place else no_spans)

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        self._report.add(unknown_types(self._targets, map(type_in, self._folder.objects)))
        targets = [target for request in requests for target in self._targets_of(request)]
        if not (targets or self._report.refused or self._options.ignore_not_found):
            self._report.fail(no_match(self._targets))
        for request in requests:
            self._report.add(self._unedited_uses(request, targets))
        return [target for target in targets if not self._is_encrypted(target)]

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """Rehearse each affected file as a whole, together with its changes from earlier rehearsals."""
        self._rehearsed.update(dict.fromkeys(changes))
        touched = {self._file_of(change.ref) for change in changes}
        for file, file_changes in self._by_file(self._rehearsed).items():
            if file in touched:
                self._rehearse_file(file, file_changes)

    def prove(self, changes: list[ObjectChange]) -> Iterable[Proved]:
        rows = {
            file: [row for change in file_changes for row in change.pending]
            for file, file_changes in self._by_file(changes).items()
        }
        yield from left_behind(
            self._skipped(),
            {file.path for file in self._loaded},
            {f.path: file_rows for f, file_rows in rows.items()},
        )
        edited = {
            str(file.source.real_path): EditedFile(self._editable[file].new_bytes, rows[file])
            for file in rows
        }
        # Only a rename of everything at once should leave no trace of the old key in a build.
        whole = (
            () if self._targets.picks_some or self._options.is_migration else self._loaded - self._encrypted
        )
        loaded = {str(file.source.real_path) for file in whole}
        proof = BuildProof(
            self._folder.kustomizations, edited, loaded, self._for_parts, self._expected_builds
        )
        yield from proof.results(file.path for file in rows)

    def other_uses(self, query: Query) -> Iterable[Use]:
        return (use for config in self._configs.values() for use in config.uses(query))

    def mentions(
        self, query: Query, cache: ObjectCache, namespaces: Sequence[str | None], visit: Visit
    ) -> Iterable[Mention]:
        for body in self._folder.objects:
            if (ref := Ref.of(body)).namespace in (None, namespaces[0]) or not namespaces[0]:
                for labeled in with_template_pods([body], {}):
                    visit(labeled)
                yield from placed(ref, self._folder.origin(ref)[1], found_in_object(body, query, cache.types))
        for config in self._configs.values():
            known = (
                key_field.inline[0] if key_field.inline else key_field.path
                for key_field in config.key_fields.values()
            )
            yield from placed(config.ref, config.item, outside(found_in(config.item.body, query), known))
        finder, loaded = InputFinder(self._folder.kustomizations), {file.path for file in self._loaded}
        inputs = [finder.inputs(kustomization) for kustomization in self._folder.kustomizations.found]
        secrets = {file for build_inputs in inputs for file in build_inputs.secrets}
        embedded = [file for build_inputs in inputs for file in build_inputs.others]
        for file in uneditable_files([*self._skipped(), *embedded], (), loaded | secrets):
            yield from mentions_in_text(file, query.key)

    def starting_lists(self, requests: Sequence[object]) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def fill(self, cache: ObjectCache) -> None:
        cache.fill_with_manifests(self._folder.objects, self._folder.folders)
        cache.may_gain_labels = any(map(may_relabel, self._folder.kustomizations.found))

    def place_of(self, entry: Entry) -> Place:
        return self._configs.get(entry.object, self._folder).place_of(entry)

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
        finder = InputFinder(self._folder.kustomizations)
        configs = {
            path
            for kustomization in self._folder.kustomizations.found
            for path in finder.inputs(kustomization).configs
        }
        for file in files:
            with self._report.catching(Place(file.name)):
                self._editable[file] = EditableFile(file, spans)
                self._add_items(file, file.path in configs)

    def _add_items(self, file: ManifestFile, configures_kustomize: bool) -> None:
        # A patch may look like a whole object, but a migration goes by what the patch does to the build.
        may_have_objects = not (configures_kustomize and self._options.is_migration)
        has_objects = False
        for item in self._editable[file].all_items():
            if may_have_objects and is_object(item.body) and is_manifest(item.body):
                self._folder.add_object(file, item)
                has_objects = True
            elif configures_kustomize or (is_object(item.body) and is_kustomization(item.body)):
                config = KustomizeConfig(file, item)
                self._configs[config.ref] = config
            else:
                continue
            self._loaded.add(file)
        if any(is_encrypted(document.data) for document in self._editable[file].documents):
            self._encrypted.add(file)
        if may_have_objects and not has_objects:
            self._report.skip(file.name)

    def _skipped(self) -> list[str]:
        """Return the paths of the files that were read, and hold nothing that can be edited."""
        return [file.path for file in self._editable if file not in self._loaded]

    def _targets_of(self, request: LabelRequest) -> Iterator[TargetObject]:
        picked = [body for body in self._folder.objects if request.targets.picks(body)]
        is_mixed = len({body["kind"] for body in picked}) > 1
        for body in picked:
            ref = Ref.of(body)
            file, item = self._folder.origin(ref)
            fields = label_fields(ref.type, request.for_parts, is_mixed)
            target = TargetObject(ref, body, file=file.name).with_edits(request.intents, fields)
            yield target._replace(body=_with_null_keys(body, item.body, target.intents))
        # What a kustomization says holds for all that it builds, and not for a choice of objects.
        if not request.targets.picks_some:
            for config in self._configs.values():
                if (target := config.target(request)).intents:
                    yield target

    def _is_encrypted(self, target: TargetObject) -> bool:
        """Return True if SOPS has encrypted the target's file, and warn if the run would have changed it."""
        if not self._encrypted or (file := self._file_of(target.ref)) not in self._encrypted:
            return False
        if any(not row.as_asked for row in ObjectChange(target, self._options.rules).rows):
            text, fix = "it is not edited, because it would no longer decrypt", "edit it with sops"
            finding = about(
                [Entry(target.ref)], target.ref.namespace, Severity.WARNING, "encrypted", text, fix
            )
            self._report.add([finding.at(self.place_of(Entry(target.ref)))])
        self._report.skip(file.name)
        return True

    def _file_of(self, ref: Ref) -> ManifestFile:
        return self._configs[ref].file if ref.group == KUSTOMIZE else self._folder.origin(ref)[0]

    def _draft(self, file: ManifestFile) -> Draft:
        return Draft(str(file.source.real_path), self._editable[file].original)

    def _by_file(self, changes: Iterable[ObjectChange]) -> dict[ManifestFile, list[ObjectChange]]:
        by_file: dict[ManifestFile, list[ObjectChange]] = {}
        for change in changes:
            if change.pending:
                by_file.setdefault(self._file_of(change.ref), []).append(change)
        return by_file

    def _edit_of(self, change: ObjectChange) -> ManifestEdit:
        if config := self._configs.get(change.ref):
            return config.edit(change.pending)
        file, item = self._folder.origin(change.ref)
        wanted = {(row.field, row.key): row.requested for row in change.pending}
        return self._editable[file].label_edit(item, wanted, change.renames)

    def _rehearse_file(self, file: ManifestFile, changes: list[ObjectChange]) -> None:
        """Refuse the changes that cannot be made exactly, until the file's new text holds all the others."""
        draft = self._draft(file)
        if not (problem := draft.write_problem()) and draft.is_hard_linked():
            message = "this file has a hard link, and the other name will keep the old labels"
            self._report.add([Finding(Severity.WARNING, "hard-link", message, place=Place(file.name))])
        while pending := [change for change in changes if change.pending]:
            refused = pending if problem else self._edit_text(file, pending)
            if not refused:
                return
            for change in refused:
                place = self.place_of(Entry(change.ref, change.pending[0].field))._replace(column=None)
                change.refuse(NotWritten(Result.REJECTED, f"{place}: {problem or _INEXACT}"))

    def _edit_text(self, file: ManifestFile, changes: list[ObjectChange]) -> list[ObjectChange]:
        """Make the changes in the file's text, in memory, and return those that cannot be made exactly."""
        edits = {change: self._edit_of(change) for change in changes}
        refused = set(map(id, self._editable[file].edit(list(edits.values()))))
        return [change for change, edit in edits.items() if id(edit) in refused]

    def _unedited_uses(self, request: LabelRequest, targets: list[TargetObject]) -> Iterator[Finding]:
        """Yield a note for each label map in a kustomization that keeps a copied or renamed key."""
        edited = {
            (target.ref, intent.field)
            for target in targets
            if target.ref in self._configs
            for intent in target.intents
        }
        moves = [intent for intent in request.intents if isinstance(intent, KeyMove)]
        if not moves:
            return
        for ref, config in self._configs.items():
            for path, message in unedited_labels(config.body, moves, ()):
                if (ref, field := field_of(path)) not in edited:
                    place = config.place_of(Entry(ref, field))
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
