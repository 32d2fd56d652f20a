"""`--list`: reading the target objects and reporting their labels."""

from kubectl_safelabel.core.labels.advice import EMPTY_ROLE, ROLE_PREFIX
from kubectl_safelabel.core.labels.field_managers import setters
from kubectl_safelabel.core.objects import labels_at
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, target_errors
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.report.outcomes import LabelGroup, ListedLabels
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Result, Row, State
from kubectl_safelabel.stores.store import Store


def list_labels(request: LabelRequest, store: Store, report: Report) -> ListedLabels:
    """Return the targets' labels, sorted by key, and add a row for each to the report."""
    groups = []
    for target_object in readable_objects(request, store, report):
        for field in target_object.fields:
            labels = sorted(labels_at(target_object.body, field).items())
            rows = [
                Row(
                    target_object.ref,
                    field,
                    key,
                    requested=value,
                    before=value,
                    stored=value,
                    state=State.SETTLED,
                )
                for key, value in labels
            ]
            report.rows += rows
            managers = {key: setters(target_object.body, field, key) for key, _ in labels}
            shown_field = field if len(target_object.fields) > 1 else None
            groups.append(LabelGroup(target_object.ref, shown_field, rows, managers))
    if any(row.key.startswith(ROLE_PREFIX) and row.after == "" for row in report.rows):
        report.add([EMPTY_ROLE])
    return ListedLabels(groups)


def readable_objects(request: LabelRequest, store: Store, report: Report) -> list[TargetObject]:
    """Return the targets that could be read, and report an error for the rest unless they may be missing.

    The errors are findings because, without edits, there are no rows to hold them.
    """
    report.add(target_errors(request.targets))
    target_objects = [] if report.refused else store.read([request])
    for target_object in target_objects:
        if target_object.unread and not target_object.unread.excused:
            code = "forbidden" if target_object.unread.result is Result.REJECTED else "no-such-object"
            report.add(
                [
                    Finding(
                        Severity.ERROR,
                        code,
                        f"{target_object.ref}: {target_object.unread.reason}",
                        entry=Entry(target_object.ref),
                    )
                ]
            )
    return [target_object for target_object in target_objects if not target_object.unread]
