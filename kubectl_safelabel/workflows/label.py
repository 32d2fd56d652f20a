"""The flow: check, read, plan, vet, record, write."""

from collections.abc import Sequence

from kubectl_safelabel.core.labels.advice import advice
from kubectl_safelabel.core.objects import OWN_LABELS
from kubectl_safelabel.core.plan.changes import Change, Subject, plan, unread_row
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.plan.targets import LabelRequest, misnamed_targets, target_faults
from kubectl_safelabel.core.report.errors import Unreachable, UsageError
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.workflows.run import Run


def label(run: Run, requests: Sequence[LabelRequest]) -> None:
    if not _arguments_pass(run, requests):
        return
    try:
        subjects = select(run, requests)
    except Unreachable:
        for row in run.report.rows:
            if row.result is Result.SKIPPED:
                row.mark(Result.FAILED, "no connection to the cluster")
        raise
    apply(run, subjects)


def select(run: Run, requests: Sequence[LabelRequest]) -> list[Subject]:
    # Each of the two loads a large library that the other may not need.
    if run.options.local:
        from kubectl_safelabel.workflows.files import local_subjects

        return [subject for request in requests for subject in local_subjects(run, request)]
    from kubectl_safelabel.workflows.existing import with_existing
    from kubectl_safelabel.workflows.select import live_subjects

    subjects = live_subjects(run, requests)
    return with_existing(run, subjects) if run.options.existing else subjects


def apply(run: Run, subjects: list[Subject]) -> None:
    """The rest of the flow, wherever the subjects came from."""
    options, report = run.options, run.report
    if options.policy.resource_version and len(subjects) > 1:
        raise UsageError(f"--resource-version is for one object, and these targets are {len(subjects)}")
    changes = plan(subjects, options.policy)
    report.rows = [row for change in changes for row in change.rows]
    if not options.local:
        from kubectl_safelabel.workflows.vet import vet

        vet(run, changes)
    run.stop_for_warnings()
    if not run.may_go_on:
        return
    report.add(consequences(changes))
    if options.dry_run != "none":
        for change in changes:
            change.settle(change.rehearsed or change.preview())
    elif any(change.pending for change in changes):
        _record_and_write(run, changes)
    report.objects = [change.body for change in changes if change.went_through]


def _record_and_write(run: Run, changes: list[Change]) -> None:
    from kubectl_safelabel.workflows.record import recorded
    from kubectl_safelabel.workflows.write import write

    run.is_writing = True
    with recorded(run, changes):
        run.stop_for_warnings()  # That the plan could not be saved.
        write(run, changes)
        run.stop_for_warnings()  # Those that came with the writes.


def _arguments_pass(run: Run, requests: Sequence[LabelRequest]) -> bool:
    """Report every fault that shows without a cluster. These rows stand until the objects are read."""
    report = run.report
    for request in requests:
        report.add(
            f.at(request.targets.place) for f in (*target_faults(request.targets), *advice(request.edits))
        )
        typed = request.targets.as_typed()
        report.rows += (unread_row(edit, OWN_LABELS, target) for target in typed for edit in request.edits)
    # Under --for, only the objects can tell whether an invalid key is there to be removed.
    edits = (edit for request in requests for edit in request.edits)
    hopeful = [not edit.problem or bool(run.options.hand_to and edit.if_stored is not None) for edit in edits]
    if (any(hopeful) if run.options.partial else all(hopeful)) and not report.count(Severity.ERROR):
        return True
    report.add(f.at(request.targets.place) for request in requests for f in misnamed_targets(request.targets))
    return False
