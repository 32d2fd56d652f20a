"""`--diff` without `--base`: comparing manifests with the cluster that they would be applied to."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.checks.live import broken_conventions, check_stored
from kubectl_safelabel.core.kinds.recognition import is_kustomization, is_manifest
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Ref, type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.errors import Forbidden
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity, about
from kubectl_safelabel.core.report.outcomes import ComparedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.comparing import compare
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.text import it_or_them
from kubectl_safelabel.diff.applying import before_and_after
from kubectl_safelabel.diff.findings import add_rows, new_findings, unrendered
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.compared import Manifests
from kubectl_safelabel.stores.store import ClusterStore, Counterpart
from kubectl_safelabel.workflows.manifest_checks import check_targets


def diff_with_cluster(
    targets: Targets, conventions: Conventions, store: ClusterStore, options: Options, report: Report
) -> ComparedObjects:
    """Report what applying the manifests would change, and what that would break. Nothing is pruned."""
    # The team's conventions are checked later, on the objects with the labels that the cluster adds.
    checked = check_targets(targets, Conventions(), report)
    manifests = checked.manifests
    report.add(
        [*unrendered(checked, lambda _: False), *unknown_types(targets, map(type_in, manifests.objects))]
    )
    if errors := [*checked.unread.values(), *_not_applicable(manifests)]:
        report.add([*checked.findings, *errors])
        return ComparedObjects()
    counterparts = store.counterparts(manifests.objects, targets.namespace)
    if errors := list(_duplicates(counterparts, manifests)):
        report.add(errors)
        return ComparedObjects()
    report.add(_unread(counterparts, manifests))
    pairs = {
        Ref.of(own.manifest): before_and_after(own.live, own.manifest) for own in counterparts if own.live
    }
    new = [own.manifest for own in counterparts if not (own.live or own.error)]
    before, after = [old for old, _ in pairs.values()], [*(young for _, young in pairs.values()), *new]
    comparison = compare(list(pairs.values()), new)._replace(before=before, after=after)
    add_rows(comparison, len(pairs), report)
    in_files = {Ref.of(young): ref for ref, (_, young) in pairs.items()}

    def place_of(*entries: Entry) -> Place:
        places = (
            manifests.place_of(own._replace(object=in_files.get(own.object, own.object))) for own in entries
        )
        return next((place for place in places if place.file), NOWHERE)

    cache = ObjectCache()
    for effect in judge(comparison, cache, store.fill, options, report.stop):
        report.add([effect.finding(effect.entries[0].object.namespace).at(place_of(*effect.likely_causes()))])
    broken = (finding for body in after for finding in broken_conventions(body, conventions))
    findings = [*checked.findings, *(own.at(place_of(own.entry)) for own in broken if own.entry)]
    earlier = (finding for body in before if findings for finding in check_stored(body, conventions, False))
    report.add([*new_findings(earlier, findings), *cache.gaps()])
    return ComparedObjects()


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
    for entry in (Entry(Ref.of(own.manifest)) for own in counterparts):
        ref = entry.object
        if ref.name and (other := first.setdefault((ref.type, ref.namespace, ref.name), entry)) != entry:
            message, fix = (
                f"{ref} is also at {manifests.place_of(other)}",
                "give each object once, or compare with --base",
            )
            yield Finding(Severity.ERROR, "duplicate-object", message, fix, entry, manifests.place_of(entry))


def _unread(counterparts: Sequence[Counterpart], manifests: Manifests) -> Iterator[Finding]:
    """Yield a note for the objects that the user may not read, and an error for any other failure."""
    forbidden = [Entry(Ref.of(own.manifest)) for own in counterparts if isinstance(own.error, Forbidden)]
    if forbidden:
        text = f"not compared, because you may not read {it_or_them(forbidden)}"
        yield about(forbidden, forbidden[0].object.namespace, Severity.NOTE, "not-checked", text).at(
            manifests.place_of(forbidden[0])
        )
    for manifest, _, error in counterparts:
        if error and not isinstance(error, Forbidden):
            yield error.finding.at(manifests.place_of(Entry(Ref.of(manifest))))
