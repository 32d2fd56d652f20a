"""`--check -f` and `--check -k`, offline."""

from kubectl_safelabel.checks.files import FileCheck, is_no_manifest
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.manifests.kustomize import Patches
from kubectl_safelabel.manifests.reading import documents, opened
from kubectl_safelabel.manifests.sources import Source, sources
from kubectl_safelabel.workflows.run import Run


def check_files(run: Run, targets: Targets) -> None:
    patches = Patches()
    for source in sources(targets):
        with run.reporting_faults():
            findings = _check(run, source, source.name in patches)
            run.report.add(map(_with_its_object, findings) if targets.kustomize else findings)


def _check(run: Run, source: Source, is_patch: bool) -> list[Finding]:
    text, check, faults = source.read(), FileCheck(is_patch), []
    try:
        for document in documents(text, source.name):
            check.add(document, opened(document.data))
    except Fault as fault:
        if fault.finding.code != "syntax" or not is_no_manifest(text, fault.finding.place):
            faults.append(fault.finding)
    run.report.checked += check.objects
    run.report.passed_over += not (check.objects or faults)
    return [*check.findings(), *faults]


def _with_its_object(finding: Finding) -> Finding:
    """A line of kustomize's output is in no file that the user has."""
    return finding._replace(message=f"{finding.object}: {finding.message}") if finding.object else finding
