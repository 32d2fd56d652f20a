"""The flow: check, read, plan, rehearse, write."""

from collections.abc import Sequence

from kubectl_safelabel.core.advice import advice
from kubectl_safelabel.core.errors import Fault, Unreachable, UsageError
from kubectl_safelabel.core.findings import Severity
from kubectl_safelabel.core.objects import OWN_LABELS
from kubectl_safelabel.core.plan import Change, Subject, unread_row
from kubectl_safelabel.core.report import Result
from kubectl_safelabel.core.targets import Order, misnamed_targets, target_faults
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.workflows.run import Run


def label(run: Run, orders: Sequence[Order]) -> None:
    if not _arguments_pass(run, orders):
        return
    try:
        subjects = select(run, orders)
    except Unreachable:
        for row in run.report.rows:
            if row.result is Result.SKIPPED:
                row.mark(Result.FAILED, "no connection to the cluster")
        raise
    apply(run, subjects)


def select(run: Run, orders: Sequence[Order]) -> list[Subject]:
    # Each of the two loads a large library that the other may not need.
    if run.options.local:
        from kubectl_safelabel.workflows.files import local_subjects

        return [subject for order in orders for subject in local_subjects(run, order)]
    from kubectl_safelabel.workflows.select import live_subjects

    return live_subjects(run, orders)


def apply(run: Run, subjects: list[Subject]) -> None:
    """The rest of the flow, wherever the subjects came from."""
    options, report = run.options, run.report
    if options.policy.resource_version and len(subjects) > 1:
        raise UsageError(f"--resource-version is for one object, and these targets are {len(subjects)}")
    changes = [Change(subject, options.policy) for subject in subjects]
    report.rows = [row for change in changes for row in change.rows]
    if run.may_go_on and (options.dry_run == "server" or (options.dry_run == "none" and options.preflight)):
        from kubectl_safelabel.workflows.rehearse import rehearse

        rehearse(run, changes)
    _stop_for_warnings(run)
    if not run.may_go_on:
        return
    if options.dry_run != "none":
        for change in changes:
            change.settle(change.rehearsed or change.preview())
    elif any(change.pending for change in changes):
        from kubectl_safelabel.workflows.write import write

        write(run, changes)
        _stop_for_warnings(run)
    report.objects = [change.body for change in changes if change.went_through]


def _arguments_pass(run: Run, orders: Sequence[Order]) -> bool:
    """Report every fault that shows without a cluster. These rows stand until the objects are read."""
    report = run.report
    for order in orders:
        report.add([*target_faults(order.targets), *advice(order.edits)])
        typed = order.targets.as_typed()
        report.rows += (unread_row(edit, OWN_LABELS, target) for target in typed for edit in order.edits)
    anything_valid = any(row.result is Result.SKIPPED for row in report.rows)
    if run.may_go_on and anything_valid and not report.count(Severity.ERROR):
        return True
    report.add(finding for order in orders for finding in misnamed_targets(order.targets))
    return False


def _stop_for_warnings(run: Run) -> None:
    if run.options.warnings_as_errors and (count := run.report.count(Severity.WARNING)):
        message = f"--warnings-as-errors is set, and the run has {counted(count, 'warning')}"
        run.report.fail(Fault("warnings-as-errors", message))
        run.stop.set()
