"""`--diff` without `--base`: comparing manifests with the cluster that they would be applied to."""

import os
from collections.abc import Iterator, Sequence

from kubectl_safelabel.checks.live import broken_conventions, check_stored
from kubectl_safelabel.core.kinds.recognition import is_kustomization, is_manifest
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.labels.special_labels import HELM_RELEASE
from kubectl_safelabel.core.objects import Ref, labels_at, type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.errors import Forbidden
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity, about
from kubectl_safelabel.core.report.outcomes import ComparedObjects
from kubectl_safelabel.core.report.report import DiffCounts, Report
from kubectl_safelabel.core.selection.comparing import Pair, compare
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.text import it_or_them
from kubectl_safelabel.diff import deployers
from kubectl_safelabel.diff.applying import before_and_after
from kubectl_safelabel.diff.changed_files import USE_RENDER
from kubectl_safelabel.diff.findings import new_findings, not_manifests
from kubectl_safelabel.diff.inputs import files_of
from kubectl_safelabel.diff.rendering import in_template, rendered_files
from kubectl_safelabel.diff.waivers import Waivers
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.compared import Manifests
from kubectl_safelabel.manifests.manifest_file import ManifestFile
from kubectl_safelabel.manifests.sources import BUILT, no_files
from kubectl_safelabel.manifests.templates import chart_of
from kubectl_safelabel.stores.store import ClusterStore, Counterpart
from kubectl_safelabel.workflows.manifest_checks import CheckedManifests, check_folder, check_targets


def diff_with_cluster(
    targets: Targets, conventions: Conventions, store: ClusterStore, options: Options, report: Report
) -> ComparedObjects:
    """Report what applying the manifests would change, and what that would break. Nothing is pruned."""
    for checked, printed in _read(targets, report):
        for finding in _compared(checked, targets, conventions, store, options, report):
            report.add([in_template(finding, printed) if printed else finding])
    return ComparedObjects()


def _read(targets: Targets, report: Report) -> Iterator[tuple[CheckedManifests, ManifestFile | None]]:
    """Yield each set of manifests that is judged by itself, with its file if a program has printed it."""
    # The team's conventions are checked later, on the objects with the labels that the cluster adds.
    for file in rendered_files(targets.render):
        with report.catching():
            file.source.fetch()
            checked = check_folder([file], Conventions())
            if fault := not_manifests(checked, file.name.removesuffix(BUILT)):
                raise fault
            yield checked, file
    if targets.kustomize:
        yield check_targets(targets, Conventions(), report), None
    elif targets.files:
        files = files_of(targets, report.skip)
        checked = check_folder(files, Conventions())
        report.passed_over += (file.name for file in checked.skipped)
        report.add(_templates(checked) if files or report.passed_over else [no_files(targets)])
        yield checked, next((file for file in files if not os.path.isfile(file.path)), None)


def _templates(checked: CheckedManifests) -> Iterator[Finding]:
    """Yield a note for each chart, and each other template, because only the user knows its values."""
    names: dict[str, str] = {}
    for file in (*checked.templates, *checked.skipped):
        chart = chart_of(os.path.dirname(file.path)) if file.path else None
        if chart or file in checked.templates:
            names.setdefault(os.path.relpath(chart) if chart else file.name, file.name)
    for name, first_file in names.items():
        message = f"{name} was not compared, because it is a template"
        yield Finding(Severity.NOTE, "not-checked", message, USE_RENDER, place=Place(first_file))


def _compared(
    checked: CheckedManifests,
    targets: Targets,
    conventions: Conventions,
    store: ClusterStore,
    options: Options,
    report: Report,
) -> Iterator[Finding]:
    """Add the rows of some manifests to the report, and yield their findings."""
    manifests = checked.manifests
    yield from unknown_types(targets, map(type_in, manifests.objects))
    if errors := [*checked.unread.values(), *_not_applicable(manifests)]:
        yield from (*checked.findings, *errors)
        return
    counterparts = store.counterparts(manifests.objects, targets.namespace)
    if errors := list(_duplicates(counterparts, manifests)):
        yield from errors
        return
    yield from _unread(counterparts, manifests)

    pairs = _applied(counterparts, store)
    new = [found.manifest for found in counterparts if not (found.live or found.error)]
    before, after = [old for old, _ in pairs.values()], [*(young for _, young in pairs.values()), *new]
    comparison = compare(list(pairs.values()), new)._replace(before=before, after=after)
    report.rows += (row for diff in comparison.changed for row in diff.rows)
    report.diff = (report.diff or DiffCounts()).plus(len(pairs), len(new), 0)
    in_files = {Ref.of(young): ref for ref, (_, young) in pairs.items()}

    def place_of(*entries: Entry) -> Place:
        places = (
            manifests.place_of(entry._replace(object=in_files.get(entry.object, entry.object)))
            for entry in entries
        )
        return next((place for place in places if place.file), NOWHERE)

    cache, waivers = ObjectCache(), Waivers(list(pairs.values()), new)
    for effect in map(waivers.applied_to, judge(comparison, cache, store.fill, options, report.stop)):
        yield effect.finding(effect.entries[0].object.namespace).at(place_of(*effect.likely_causes()))
    broken = [
        *(finding for body in after for finding in broken_conventions(body, conventions)),
        *waivers.unknown_codes(),
    ]
    findings = [
        *checked.findings,
        *(finding.at(place_of(finding.entry)) for finding in broken if finding.entry),
    ]
    earlier = (finding for body in before if findings for finding in check_stored(body, conventions, False))
    yield from (*new_findings(earlier, findings), *cache.gaps())


def _applied(counterparts: Sequence[Counterpart], store: ClusterStore) -> dict[Ref, Pair]:
    """Return each object that exists as it is and as it will be, by the reference to its manifest."""
    existing = [(manifest, live) for manifest, live, _ in counterparts if live]
    names = {Ref.of(owner): owner for _, live in existing if (owner := deployers.flux_owner(live))}
    owners = (
        {Ref.of(found.manifest): found.live for found in store.counterparts(list(names.values()), None)}
        if names
        else {}
    )
    pairs = {}
    for manifest, live in existing:
        owner = deployers.flux_owner(live)
        applied = deployers.as_applied_by(owner and owners.get(Ref.of(owner)), manifest)
        if HELM_RELEASE in labels_at(live, "metadata.annotations"):
            applied = deployers.as_applied_by(deployers.BY_HELM, applied)
        before, after = before_and_after(live, applied)
        pairs[Ref.of(manifest)] = before, before if deployers.is_never_applied(manifest) else after
    return pairs


def _not_applicable(manifests: Manifests) -> Iterator[Finding]:
    """Yield an error for each document that kubectl could not apply as it is."""
    for body in manifests.objects:
        if not is_manifest(body):
            message, fix = (
                ("this configures kustomize, and is no object for a cluster", "name its folder with -k")
                if is_kustomization(body)
                else (f"this {body['kind']} has no name", "give it metadata.name")
            )
            yield Finding(
                Severity.ERROR, "bad-manifest", message, fix, place=manifests.place_of(Entry(Ref.of(body)))
            )


def _duplicates(counterparts: Sequence[Counterpart], manifests: Manifests) -> Iterator[Finding]:
    first: dict[tuple[str, str | None, str], Entry] = {}
    for entry in (Entry(Ref.of(found.manifest)) for found in counterparts):
        ref = entry.object
        if ref.name and (other := first.setdefault((ref.type, ref.namespace, ref.name), entry)) != entry:
            message, fix = (
                f"{ref} is also at {manifests.place_of(other)}",
                "give each object once, or compare with --base",
            )
            yield Finding(Severity.ERROR, "duplicate-object", message, fix, entry, manifests.place_of(entry))


def _unread(counterparts: Sequence[Counterpart], manifests: Manifests) -> Iterator[Finding]:
    """Yield a note for the objects that the user may not read, and an error for any other failure."""
    forbidden = [
        Entry(Ref.of(found.manifest)) for found in counterparts if isinstance(found.error, Forbidden)
    ]
    if forbidden:
        text = f"not compared, because you may not read {it_or_them(forbidden)}"
        yield about(forbidden, forbidden[0].object.namespace, Severity.NOTE, "not-checked", text).at(
            manifests.place_of(forbidden[0])
        )
    for manifest, _, error in counterparts:
        if error and not isinstance(error, Forbidden):
            yield error.finding.at(manifests.place_of(Entry(Ref.of(manifest))))
