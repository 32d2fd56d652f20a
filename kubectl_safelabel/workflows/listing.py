"""`--list`: the flow, as far as reading."""

from kubectl_safelabel.core.labels.advice import EMPTY_ROLE, ROLE_PREFIX
from kubectl_safelabel.core.objects import labels_at
from kubectl_safelabel.core.plan.subjects import Subject
from kubectl_safelabel.core.plan.targets import LabelRequest, target_errors
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Result, Row, State
from kubectl_safelabel.stores.store import Store


def list_labels(request: LabelRequest, store: Store, report: Report) -> None:
    for subject in readable_subjects(request, store, report):
        for field in subject.fields:
            labels = sorted(labels_at(subject.body, field).items())
            rows = [Row(subject.ref, field, key, value, value, value, State.SETTLED) for key, value in labels]
            report.rows += rows
            report.listed.append((subject.ref, field if len(subject.fields) > 1 else None, rows))
    if any(row.key.startswith(ROLE_PREFIX) and row.after == "" for row in report.rows):
        report.add([EMPTY_ROLE])


def readable_subjects(request: LabelRequest, store: Store, report: Report) -> list[Subject]:
    """With no edits there are no rows, so an object that cannot be read becomes a finding."""
    report.add(target_errors(request.targets))
    subjects = [] if report.refused else store.read([request])
    for subject in subjects:
        if subject.unread and not subject.unread.excused:
            code = "forbidden" if subject.unread.result is Result.REJECTED else "no-such-object"
            report.add(
                [Finding(Severity.ERROR, code, f"{subject.ref}: {subject.unread.reason}", object=subject.ref)]
            )
    return [subject for subject in subjects if not subject.unread]
