"""`--check -f` and `--check -k`, which need no cluster."""

import os
from collections.abc import Iterator, Mapping, Sequence

from kubectl_safelabel.checks.slimming import slim_manifest
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import Json, type_in, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.core.text import it_or_them, listed
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.compared import Manifests
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.kustomize.build import Build, Kustomize
from kubectl_safelabel.manifests.kustomize.overlays import Overlay, relabeling_overlays
from kubectl_safelabel.workflows.manifest_checks import check_targets
from kubectl_safelabel.workflows.overlay_findings import OverlayFindings


def check_files(
    targets: Targets, conventions: Conventions, options: Options, report: Report
) -> CheckedObjects:
    """Check each object by itself, and then how all the objects fit together."""
    checked = check_targets(targets, conventions, report, slim_manifest)
    manifests = checked.manifests
    report.add([*checked.findings, *unknown_types(targets, map(type_in, manifests.objects))])
    if isinstance(manifests, ManifestFolder):
        _check_together(manifests, options, report)
    else:
        report.add(_faults(manifests.objects, manifests, manifests.objects, {}, options, report))
    return CheckedObjects(checked.number)


def _check_together(folder: ManifestFolder, options: Options, report: Report) -> None:
    """Judge the objects as they are built where kustomize may change labels, and otherwise as written."""
    given = set(map(folder.file_of, folder.objects))
    overlays = relabeling_overlays(folder.kustomizations, given)
    in_overlays = {file for overlay in overlays for file in overlay.inputs.resources}
    loose = [body for body in folder.objects if folder.file_of(body) not in in_overlays]
    neighbours, folders, findings = list(loose), folder.folders, OverlayFindings()
    for overlay, build in _builds(overlays, report):
        sources = {uid_of(body): build.source_of(body) for body in build.objects}
        checked = [body for body in build.objects if sources[uid_of(body)] in given]
        faults = _faults(checked, build, build.objects, {}, options, report)
        findings.add(overlay.name, build, ((fault, ()) for fault in faults))
        if loose:
            neighbours += map(slim_manifest, build.objects)
            folders |= {uid: os.path.dirname(file) for uid, file in sources.items()}
    report.add(_faults(loose, folder, neighbours, folders, options, report))
    report.add(finding for finding, _ in findings)


def _builds(overlays: Sequence[Overlay], report: Report) -> Iterator[tuple[Overlay, Build]]:
    """Yield each overlay with its build, and note those that cannot be built."""
    unbuilt = {overlay.name: overlay.inputs.obstacles[0] for overlay in overlays if overlay.inputs.obstacles}
    if buildable := [overlay for overlay in overlays if overlay.name not in unbuilt]:
        with Kustomize() as kustomize:
            started = [kustomize.start(*overlay) for overlay in buildable]
            for overlay in buildable:
                try:
                    yield overlay, started.pop(0).result()
                except ReportedError as error:
                    is_missing = error.finding.code == "no-kubectl"
                    unbuilt[overlay.name] = "there is no kubectl or oc" if is_missing else "the build fails"
    for why in dict.fromkeys(unbuilt.values()):
        names = [name for name in unbuilt if unbuilt[name] == why]
        message = f"the objects of {listed(names)} are not compared with each other, because {why}"
        report.add([Finding(Severity.NOTE, "not-checked", message, f"check {it_or_them(names)} with -k")])


def _faults(
    checked: Sequence[Json],
    manifests: Manifests,
    neighbours: Sequence[Json],
    folders: Mapping[str | None, str],
    options: Options,
    report: Report,
) -> Iterator[Finding]:
    cache = ObjectCache()
    cache.fill_with_manifests(neighbours, folders, with_pods=False)
    for effect in judge(Comparison(after=checked), cache, lambda _: None, options, report.stop):
        entry = effect.entries[0]
        yield effect.finding(entry.object.namespace).at(manifests.place_of(entry))
