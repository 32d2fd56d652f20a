"""`--diff --base`: comparing two versions of some manifests, with no cluster."""

from collections import Counter
from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, dig, type_in, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.report.outcomes import ComparedObjects
from kubectl_safelabel.core.report.report import DiffCounts, Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison, ObjectDiff
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.diff import deployers
from kubectl_safelabel.diff.changed_files import USE_RENDER, ChangedFiles
from kubectl_safelabel.diff.charts import Render
from kubectl_safelabel.diff.findings import new_findings
from kubectl_safelabel.diff.flux_owners import FluxOwners
from kubectl_safelabel.diff.groups import WordIndex, groups_of, related_parts
from kubectl_safelabel.diff.loading import Loaded, Loader
from kubectl_safelabel.diff.parts import Part, parts_of, parts_of_commands, resources_in
from kubectl_safelabel.diff.together import Together
from kubectl_safelabel.diff.variables import key_with_changed_variable
from kubectl_safelabel.diff.versions import Versions, base_and_new
from kubectl_safelabel.diff.waivers import Waivers
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.compared import ComparedManifests
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize, text_of
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.sources import no_files
from kubectl_safelabel.workflows.overlay_findings import OverlayFindings

_UNUSED_COMPONENT = "it belongs to a component that no overlay here uses"


def diff_with_base(
    targets: Targets, base: str, conventions: Conventions, options: Options, report: Report
) -> ComparedObjects:
    """Compare each changed part with its version in the base, and account for every changed file."""
    with Kustomize(may_fetch=bool(targets.kustomize)) as kustomize:
        versions = base_and_new(targets, base, kustomize.scratch, report.skip)
        parts = parts_of_commands(versions) if targets.render else parts_of(versions)
        touched = [part for part in parts if part.is_touched or targets.kustomize]
        files = ChangedFiles(versions.later.root, versions.changed, targets)
        links_out = (versions.earlier.links_out | versions.later.links_out) & (versions.changed or set())
        files.not_checked(links_out, "a link leads out of the repository")
        files.unless_judged(_of_unused_components(versions, parts), _UNUSED_COMPONENT, USE_RENDER)
        loader = Loader(versions, targets, kustomize, files, report)
        loaded = loader.changed(touched, conventions)
        _BaseDiff(versions, parts, targets.namespace, files, conventions, options, report).compare(
            loaded, loader
        )
        if not targets.render:
            files.add_to(report)
    if not (parts or versions.later.files or report.passed_over or report.findings):
        report.add([no_files(targets)])
    if len(loaded) == len(parts):
        types = (type_in(body) for part in loaded.values() for body in part.after.manifests.objects)
        report.add(unknown_types(targets, types))
    return ComparedObjects(sum(isinstance(part.new, Overlay) for part in set(parts).difference(touched)))


def _of_unused_components(versions: Versions, parts: list[Part]) -> set[str]:
    """Return the changed files that a component reads, and no overlay."""
    read = {
        tree.key(file)
        for tree in (versions.earlier, versions.later)
        for overlay in tree.kustomizations.values()
        if overlay.kustomization.is_component
        for file in overlay.inputs.files
    }
    return read.intersection(versions.changed or ()).difference(*(part.changed for part in parts))


class _BaseDiff:
    """One comparison of some manifests with their base."""

    def __init__(
        self,
        versions: Versions,
        parts: list[Part],
        namespace: str | None,
        files: ChangedFiles,
        conventions: Conventions,
        options: Options,
        report: Report,
    ) -> None:
        self._versions, self._namespace, self._files = versions, namespace, files
        self._options, self._report, self._words = options, report, WordIndex(parts)
        self._conventions, self._has_one_part = conventions, len(parts) == 1
        self._flux_owners = FluxOwners(versions.later, self._words)
        plain = any(not part.name for part in parts)
        self._has_several = plain + sum(bool(part.name and part.is_touched) for part in parts) > 1
        self._findings = OverlayFindings()
        self._filled_in_later: set[str | None] = set()  # The uids of objects with a variable that changed.
        self._diffs: dict[str | None, tuple[ObjectDiff, Together]] = {}  # By uid.
        self._compared, self._new, self._deleted = set[str | None](), set[str | None](), set[str | None]()

    def compare(self, changed: dict[Part, Loaded], loader: Loader) -> None:
        """Add the rows and the new findings of the changed parts to the report."""
        related = {part: self._related(loaded, list(changed)) for part, loaded in changed.items()}
        groups = groups_of(related)
        loaded = changed | loader.unchanged(
            list({part: None for group in groups for part in group if not part.is_touched})
        )
        for group in groups:
            if unread := [part.name for part in group if part not in loaded and part.name]:
                reason = f"it may concern {listed(unread)}, which cannot be built here"
                self._files.not_checked(
                    (key for part in group if part in changed for key in part.changed), reason, USE_RENDER
                )
            self._judge([loaded[part] for part in group if part in loaded], changed.values())
        self._report.add(finding for finding, _ in self._findings)
        self._add_rows()

    def _related(self, loaded: Loaded, changed: list[Part]) -> set[Part]:
        """Return the other parts that a part's change may concern, and record what cannot be judged in it."""
        compared = ComparedManifests(loaded.before.manifests, loaded.after.manifests)
        edited = [new for old, new in compared.pairs if old != new]
        for old, new in compared.pairs:
            if key := key_with_changed_variable(old, new):
                self._filled_in_later.add(uid_of(new))
                self._not_checked(new, loaded, f"the value of {key} in {Ref.of(new)} is filled in later")
        for body in (*edited, *compared.new, *compared.deleted):
            if reason := self._why_opaque(body, loaded):
                self._not_checked(body, loaded, reason)
        is_alone = loaded.part.is_alone or self._has_one_part
        return set() if is_alone else related_parts(compared.comparison, self._words, changed)

    def _why_opaque(self, body: Json, loaded: Loaded) -> str | None:
        ref = Ref.of(body)
        if deployers.describes_objects(body):
            return f"the {ref.kind} {ref.name}".rstrip() + " describes more objects"
        if ref.type in ("ConfigMap", "Secret"):
            name = loaded.after.manifests.as_written(ref).name
            # A generator adds a hash to the name.
            names = (
                {name, name.rpartition("-")[0] or name}
                if isinstance(loaded.after.manifests, Build)
                else {name}
            )
            if any(
                self._words.parts_with(field, name) for field in deployers.SETTINGS_FIELDS for name in names
            ):
                return f"Flux may read values from {ref}"
        return None

    def _not_checked(self, body: Json, loaded: Loaded, reason: str, fix: str | None = USE_RENDER) -> None:
        """Record that the files which may have changed an object are not checked."""
        part, (earlier, later, _) = loaded.part, self._versions
        if not part.changed:
            self._report.add(
                [Finding(Severity.NOTE, "not-checked", f"a change was not checked: {reason}", fix)]
            )
        sides = ((earlier, part.old), (later, part.new))
        resources = [
            (tree.key(file), file)
            for tree, side in sides
            for file in resources_in(side)
            if tree.key(file) in part.changed
        ]
        # A file that holds only objects of other kinds cannot have changed this one.
        others = {key for key, _ in resources} - {
            key for key, file in resources if body["kind"] in text_of(file)
        }
        self._files.not_checked(part.changed - others or part.changed, reason, fix)

    def _judge(self, group: list[Loaded], changed: Iterable[Loaded]) -> None:
        before = Together(((loaded.part, loaded.before.manifests) for loaded in group), self._as_deployed)
        after = Together(((loaded.part, loaded.after.manifests) for loaded in group), self._as_deployed)
        compared = ComparedManifests(before, after, counts_as_unchanged=self._counts_as_unchanged)
        comparison = compared.comparison._replace(before=compared.earlier, after=compared.later)
        for diff in comparison.changed:
            self._diffs[diff.ref.uid] = (diff, after)
        self._compared.update(uid_of(body) for _, body in compared.pairs)
        self._new.update(uid_of(body) for body in comparison.new)
        self._deleted.update(uid_of(body) for body in comparison.deleted)

        expired = {uid_of(old) for old, _ in compared.pairs if deployers.soon_deletes_itself(old)}
        absent = expired | {uid for loaded in group for uid in self._repaired(loaded, comparison)}
        waivers = Waivers(compared.pairs, comparison.new)
        findings = [
            waivers.applied_to(effect)
            .finding(effect.entries[0].object.namespace)
            .at(compared.place_of(effect))
            for effect in judge(comparison, ObjectCache(), compared.fill, self._options, self._report.stop)
            if effect.code != "immutable-selector" or effect.entries[0].object.uid not in absent
        ]
        findings += (
            finding.at(after.place_of(finding.entry)) for finding in waivers.unknown_codes() if finding.entry
        )
        for loaded in (loaded for loaded in group if loaded.after.findings):
            # A new part may hold objects that were in another, as when a folder is moved.
            earlier = group if loaded.part.old else changed
            known = (fault for other in earlier for fault in other.before.findings)
            faults = new_findings(known, loaded.after.findings)
            findings += (fault for fault in faults if not self._is_mended_when_applied(fault, loaded.part))
        self._add_findings([group[0].in_source(finding) for finding in findings], group, after)

    def _add_findings(self, findings: list[Finding], group: list[Loaded], after: Together) -> None:
        """Add each finding under the changed build that has its object, or else under every changed one."""
        parts = (loaded.part for loaded in group if self._has_several)
        names = [part.name for part in parts if part.is_touched and part.new and part.name] or [""]
        holders = [finding.entry and after.name_of_part_with(finding.entry.object) for finding in findings]
        for name in names:
            in_build = (
                finding
                for finding, holder in zip(findings, holders, strict=True)
                if holder == name or holder not in names
            )
            self._findings.add(
                name, after, ((self._options.gates.marked(finding), ()) for finding in in_build)
            )

    def _counts_as_unchanged(self, _: Json, new: Json) -> bool:
        return deployers.is_never_applied(new) or uid_of(new) in self._filled_in_later

    def _repaired(self, loaded: Loaded, comparison: Comparison) -> Iterator[str | None]:
        """Yield the uid of each workload whose earlier selector the server refused, and so never held."""
        edited = [
            diff
            for diff in comparison.changed
            if dig(diff.before, "spec.selector") != dig(diff.after, "spec.selector")
        ]
        if not edited:
            return
        mismatched = {
            (finding.entry.object.type, finding.entry.object.name)
            for finding in loaded.before.findings
            if finding.entry and finding.code == "selector-mismatch" and finding.severity is Severity.ERROR
        }
        in_part = {uid_of(body) for body in loaded.after.manifests.objects}
        for diff in (diff for diff in edited if diff.ref.uid in in_part):
            ref = diff.ref
            if (ref.type, ref.name) in mismatched or (
                ref.group == "apps" and not dig(diff.before, "spec.selector")
            ):
                reason = f"the base was broken already: the server refuses the selector of {ref}"
                self._not_checked(diff.after, loaded, reason, None)
                yield ref.uid

    def _is_mended_when_applied(self, finding: Finding, part: Part) -> bool:
        """Return True for a required label that a manifest lacks, and that the tool which applies it adds."""
        entry, added = finding.entry, deployers.labels_added_by(self._owner(part))
        if finding.code != "missing-label" or not entry or entry.field != OWN_LABELS:
            return False
        required = [query for query in self._conventions.required if query.key == entry.key]
        return entry.key in added and all(
            added[query.key] in query.values for query in required if query.values
        )

    def _add_rows(self) -> None:
        names = Counter(diff.ref[:4] for diff, _ in self._diffs.values())
        is_ambiguous = self._has_several or len(names) < len(self._diffs)
        for diff, after in self._diffs.values():
            if is_ambiguous:
                file = after.part_of(diff.ref).name or after.place_of(Entry(diff.ref)).file
                for row in diff.rows:
                    row.file = file
            self._report.rows += diff.rows
        self._report.diff = DiffCounts(
            len(self._compared), len(self._new - self._compared), len(self._deleted)
        )

    def _as_deployed(self, part: Part, manifest: Json) -> Json:
        if owner := self._owner(part):
            manifest = deployers.in_target_namespace(owner, deployers.as_applied_by(owner, manifest))
        return deployers.in_namespace(self._namespace, manifest)

    def _owner(self, part: Part) -> Json | None:
        return deployers.BY_HELM if isinstance(part.new or part.old, Render) else self._flux_owners.of(part)
