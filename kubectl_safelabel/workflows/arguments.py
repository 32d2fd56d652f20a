"""Checking the edits from the command line or a batch, and reading their target objects."""

from collections.abc import Sequence

from kubectl_safelabel.core.labels.advice import advice
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import new_row
from kubectl_safelabel.core.plan.expand import placeholder_edit
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest, misnamed_targets, target_errors
from kubectl_safelabel.core.report.errors import Unreachable
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.stores.store import Store


def arguments_pass(requests: Sequence[LabelRequest], options: Options, report: Report) -> bool:
    """Report every error that shows without a cluster, and return True if the run may go on.

    This adds placeholder rows to the report, which are replaced once the objects are read.
    """
    for request in requests:
        targets = request.targets
        report.add(f.at(targets.place) for f in (*target_errors(targets), *advice(request.intents)))
        report.rows += (
            _unread_row(placeholder_edit(intent), target)
            for target in targets.as_typed() or ["<all>"]
            for intent in request.intents
        )
    # Under --for, only the objects can tell whether an invalid key is there to be removed.
    edits = (
        (placeholder_edit(intent), request.for_parts) for request in requests for intent in request.intents
    )
    may_pass = [
        not edit.problem or bool(for_parts and edit.invalid_key_to_remove is not None)
        for edit, for_parts in edits
    ]
    if (any(may_pass) if options.partial else all(may_pass)) and not report.count(Severity.ERROR):
        return True
    report.add(f.at(request.targets.place) for request in requests for f in misnamed_targets(request.targets))
    return False


def requested_objects(requests: Sequence[LabelRequest], store: Store, report: Report) -> list[TargetObject]:
    """Return the target objects. If the cluster is unreachable, fail the pending rows and re-raise."""
    try:
        return store.read(requests)
    except Unreachable:
        for row in report.rows:
            if row.pending:
                row.refuse(NotWritten(Result.FAILED, "no connection to the cluster"))
        raise


def _unread_row(edit: Edit, target: str) -> Row:
    """Return the placeholder row for a target that has not been read, rejected if the edit is invalid."""
    row = new_row(None, edit)
    row.target = target
    if edit.problem:
        row.refuse(NotWritten(Result.REJECTED, *edit.problem))
    return row
