"""`--check -f` and `--check -k`, offline."""

import os

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.conventions import Conventions
from kubectl_safelabel.checks.cross_object import CrossObjectCheck
from kubectl_safelabel.checks.files import FileCheck
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.manifests.kustomize import Kustomizations
from kubectl_safelabel.manifests.parsing import documents, opened
from kubectl_safelabel.manifests.sources import STDIN, Source, no_files, sources
from kubectl_safelabel.manifests.templates import is_template_or_other_file


def check_files(targets: Targets, conventions: Conventions, report: Report) -> CheckedObjects:
    checked = 0
    kustomizations, cross_object = Kustomizations(), CrossObjectCheck()
    for source in sources(targets, report.passed_over.append):
        origin = Origin(
            is_patch=kustomizations.is_patch(source.name),
            namespace_is_set=kustomizations.sets_namespace(source.name),
        )
        with report.catching():
            check = FileCheck(
                origin, conventions, cross_object, os.path.dirname(os.path.abspath(source.name))
            )
            findings = _check(source, check, report)
            checked += check.objects
            report.add(map(_with_its_object, findings) if targets.kustomize else findings)
    if not (checked or report.passed_over or report.findings):
        report.add([no_files(targets)])
    report.add(cross_object.findings(kustomizations.added_keys))
    return CheckedObjects(checked)


def _check(source: Source, check: FileCheck, report: Report) -> list[Finding]:
    text, errors = source.read(), []
    if source.name == STDIN and not text.strip():
        raise ReportedError(
            "no-match", "standard input is empty", "see whether the command before the pipe failed"
        )
    try:
        for document in documents(text, source.name):
            check.add(document, opened(document.data))
    except ReportedError as error:
        if error.finding.code != "syntax" or not is_template_or_other_file(text, error.finding.place):
            errors.append(error.finding)
        elif check.objects:
            message = "this is a template from here on, and the rest was not read"
            errors.append(Finding(Severity.NOTE, "not-checked", message, place=error.finding.place))
    if not (check.objects or errors):
        report.passed_over.append(source.name)
    return [*check.findings(), *errors]


def _with_its_object(finding: Finding) -> Finding:
    """A line of kustomize's output is in no file that the user has."""
    return finding._replace(message=f"{finding.object}: {finding.message}") if finding.object else finding
