"""`--diff --base`: comparing two versions of some manifests, with no cluster."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future

from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.findings import Entry, Finding, Place, Severity
from kubectl_safelabel.core.report.outcomes import ComparedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.diff.findings import add_rows, new_findings, unrendered
from kubectl_safelabel.diff.parts import ManifestTree, Part
from kubectl_safelabel.diff.versions import base_and_new
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.compared import ComparedManifests
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize
from kubectl_safelabel.manifests.kustomize.overlays import Overlay
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import no_files
from kubectl_safelabel.workflows.manifest_checks import CheckedManifests, check_build, check_folder

Started = Future[Build] | list[ManifestFile]


def diff_with_base(
    targets: Targets, base: str, conventions: Conventions, options: Options, report: Report
) -> ComparedObjects:
    """Compare each overlay, and the other files, with its version in the base."""
    with Kustomize(may_fetch=bool(targets.kustomize)) as kustomize:
        earlier, later = base_and_new(targets, base, kustomize.scratch, report.skip)
        run = _BaseDiff(earlier, later, conventions, options, report)
        parts = list(later.parts_with(earlier))
        # A repository has many overlays, of which a change reaches few. Those that -k names are always built.
        changed = [pair for pair in parts if targets.kustomize or not run.is_unchanged(*pair)]
        run.compare([pair for pair in changed if targets.kustomize or run.can_build(*pair)], kustomize)
    if not (any(report.diff or ()) or report.passed_over or report.findings or later.overlays):
        report.add([no_files(targets)])
    report.add(unknown_types(targets, run.types) if len(changed) == len(parts) else ())
    return ComparedObjects(len(parts) - len(changed))


class _BaseDiff:
    """One comparison of some manifests with their base."""

    def __init__(
        self,
        earlier: ManifestTree,
        later: ManifestTree,
        conventions: Conventions,
        options: Options,
        report: Report,
    ) -> None:
        self._earlier, self._later, self._conventions = earlier, later, conventions
        self._options, self._report = options, report
        self.types: set[str] = set()
        self._old_faults: list[Finding] = []  # Those of the parts that have been compared so far.

    def is_unchanged(self, old: Part, new: Part) -> bool:
        """Return True if an overlay reads the same files, with the same content, in both versions."""
        # One that has become the base of a new overlay is built for its faults, which that overlay inherits.
        if not (
            isinstance(old, Overlay) and isinstance(new, Overlay) and new in self._later.overlays.values()
        ):
            return False
        return len(old.inputs.files) == len(new.inputs.files) and all(
            map(self._is_as_in_base, new.inputs.files)
        )

    def can_build(self, *versions: Part) -> bool:
        """Return False, and say so, if building an overlay would need the network or a plugin."""
        blocked = [part for part in versions if isinstance(part, Overlay) and part.inputs.obstacles]
        for overlay in blocked[-1:]:
            message = f"{overlay.name} is not built, because {overlay.inputs.obstacles[0]}"
            self._report.add(
                [Finding(Severity.NOTE, "not-checked", message, "to build it anyway, name it with -k")]
            )
        return not blocked

    def compare(self, parts: list[tuple[Part, Part]], kustomize: Kustomize) -> None:
        """Add the rows and the new findings of each part to the report."""
        parts = sorted(parts, key=lambda pair: not pair[0])
        started = [
            [kustomize.start(*part) if isinstance(part, Overlay) else part for part in pair] for pair in parts
        ]
        has_several = sum(any(pair) for pair in parts) > 1
        overlays: dict[Finding, list[str]] = {}
        for (_, part), (old, new) in zip(parts, started, strict=True):
            name = part.name if isinstance(part, Overlay) and has_several else ""
            with self._report.catching():
                for finding in self._compare_part(old, new, name, has_several):
                    overlays.setdefault(finding, []).extend(filter(None, [name]))
        self._report.add(finding.in_overlay(listed(names)) for finding, names in overlays.items())

    def _compare_part(self, old: Started, new: Started, name: str, has_several: bool) -> Iterator[Finding]:
        after = self._checked(new, self._conventions)
        before = self._checked(old, self._conventions if after.findings or not new else None)
        self.types.update(map(type_in, after.manifests.objects))
        self._report.passed_over += (file.name for file in after.skipped)
        yield from unrendered(after, self._is_as_in_base)
        if errors := self._unread(before, after):
            yield from errors
            return
        for pipe in (file for file in before.skipped if not os.path.isfile(file.path)):
            message, fix = (
                "the base is empty, so every object counts as new",
                "see whether its command failed",
            )
            yield Finding(Severity.WARNING, "bad-base", message, fix, place=Place(pipe.name))
        compared = ComparedManifests(before.manifests, after.manifests)
        comparison = compared.comparison._replace(before=compared.earlier, after=after.manifests.objects)
        names = Counter(diff.ref[:4] for diff in comparison.changed)
        is_ambiguous = has_several or len(names) < len(comparison.changed)
        for diff in comparison.changed if is_ambiguous else ():
            for row in diff.rows:
                row.file = name or after.manifests.place_of(Entry(diff.ref)).file
        add_rows(comparison, len(compared.pairs), self._report)
        for effect in judge(comparison, ObjectCache(), compared.fill, self._options, self._report.stop):
            yield effect.finding(effect.entries[0].object.namespace).at(compared.place_of(effect))
        self._old_faults += before.findings
        # A new part may hold objects that were in another, as when a folder is moved.
        yield from new_findings(before.findings if old else self._old_faults, after.findings)

    def _checked(self, part: Started, conventions: Conventions | None) -> CheckedManifests:
        return (
            check_folder(part, conventions)
            if isinstance(part, list)
            else check_build(part.result(), conventions)
        )

    def _unread(self, before: CheckedManifests, after: CheckedManifests) -> list[Finding]:
        """Return the errors that keep a part from being judged, and note each file that was broken before."""
        still_broken = {file.key: file for file in after.unread if self._is_as_in_base(file.path)}
        for file in still_broken.values():
            after.findings.remove(finding := after.unread[file])
            message = (
                f"this file was not compared, because it has the same fault in the base: {finding.message}"
            )
            self._report.add([Finding(Severity.NOTE, "not-checked", message, place=finding.place)])
        return [
            error
            for side in (before, after)
            for file, error in side.unread.items()
            if file.key not in still_broken
        ]

    def _is_as_in_base(self, path: str) -> bool:
        return self._later.has_unchanged(path, self._earlier)
