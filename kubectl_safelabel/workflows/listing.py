"""`--list`: the flow, as far as reading."""

from kubectl_safelabel.core.labels.advice import EMPTY_ROLE, ROLE_PREFIX
from kubectl_safelabel.core.objects import labels_at
from kubectl_safelabel.core.plan.changes import Subject
from kubectl_safelabel.core.plan.targets import LabelRequest, target_faults
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Result, Row
from kubectl_safelabel.workflows.label import select
from kubectl_safelabel.workflows.run import Run


def list_labels(run: Run, request: LabelRequest) -> None:
    report = run.report
    for subject in readable_subjects(run, request):
        report.objects.append(subject.body)
        for key, value in sorted(labels_at(subject.body, subject.field).items()):
            report.rows.append(Row(subject.ref, subject.field, key, value, value, value, Result.UNCHANGED))
    if any(row.key.startswith(ROLE_PREFIX) and row.after == "" for row in report.rows):
        report.add([EMPTY_ROLE])


def readable_subjects(run: Run, request: LabelRequest) -> list[Subject]:
    """With no edits there are no rows, so an object that cannot be read becomes a finding."""
    run.report.add(target_faults(request.targets))
    subjects = [] if run.report.refused else select(run, [request])
    for subject in subjects:
        if subject.unread and subject.unread.result is not Result.SKIPPED:
            code = "forbidden" if subject.unread.result is Result.REJECTED else "no-such-object"
            message = f"{subject.ref}: {subject.unread.reason}"
            run.report.add([Finding(Severity.ERROR, code, message, object=subject.ref)])
    return [subject for subject in subjects if not subject.unread]
