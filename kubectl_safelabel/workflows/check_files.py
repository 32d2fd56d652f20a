"""`--check -f` and `--check -k`, which need no cluster."""

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.files import FileCheck
from kubectl_safelabel.checks.state_rules import slim_manifest
from kubectl_safelabel.core.kinds.recognition import is_object
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.objects import type_in
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import Targets, unknown_types
from kubectl_safelabel.core.report.errors import ReportedError, TemplateSyntaxError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.judge import judge
from kubectl_safelabel.manifests.folder import ManifestFolder
from kubectl_safelabel.manifests.manifest_file import ManifestFile, manifest_files
from kubectl_safelabel.manifests.parsing import manifests_in
from kubectl_safelabel.manifests.sources import STDIN, no_files


def check_files(
    targets: Targets, conventions: Conventions, options: Options, report: Report
) -> CheckedObjects:
    """Check each file by itself, and then how the objects of all the files fit together."""
    folder, checked = ManifestFolder(manifest_files(targets, report.skip)), 0
    for file in folder.files():
        check = FileCheck(
            Origin(
                is_patch=folder.kustomizations.is_patch(file.path),
                namespace_is_set=folder.kustomizations.sets_namespace(file.path),
            ),
            conventions,
        )
        with report.catching(Place(file.name)):
            findings = _check_file(file, check, folder)
            report.add(map(_with_its_object, findings) if targets.kustomize else findings)
            if not (check.objects or findings):
                report.skip(file.name)
        checked += check.objects
    if not (checked or report.passed_over or report.findings):
        report.add([no_files(targets)])
    report.add(unknown_types(targets, map(type_in, folder.objects)))
    for effect in judge(Comparison(after=folder.objects), ObjectCache(), folder.fill, options, report.stop):
        entry = effect.entries[0]
        report.add([effect.finding(entry.object.namespace).at(folder.place_of(entry))])
    return CheckedObjects(checked)


def _check_file(file: ManifestFile, check: FileCheck, folder: ManifestFolder) -> list[Finding]:
    """Return the file's findings. The objects above a syntax error are still checked."""
    text, unread = file.source.read(), []
    if file.name == STDIN and not text.strip():
        fix = "see whether the command before the pipe failed"
        raise ReportedError("no-match", "standard input is empty", fix)
    try:
        for document in file.documents(text):
            objects = [manifest for manifest in manifests_in(document) if is_object(manifest.body)]
            check.add(document, objects)
            for manifest in [] if folder.kustomizations.is_patch(file.path) else objects:
                folder.add_object(file, manifest._replace(body=slim_manifest(manifest.body)))
    except TemplateSyntaxError as error:
        message = "the file is a template from this line on, so the rest was not checked"
        unread = (
            [Finding(Severity.NOTE, "not-checked", message, place=error.finding.place)]
            if check.objects
            else []
        )
    except ReportedError as error:
        unread = [error.finding]
    return [*check.findings(), *unread]


def _with_its_object(finding: Finding) -> Finding:
    """Name the finding's object, since a line of kustomize's output is in no file that the user has."""
    return finding._replace(message=f"{finding.object}: {finding.message}") if finding.object else finding
