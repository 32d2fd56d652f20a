"""The second half of the flow: record, write, and record again."""

import contextlib

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange, also_changed
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.workflows.prepare import Plan
from kubectl_safelabel.workflows.record import recorded


def execute(plan: Plan, store: Store, options: Options, report: Report) -> None:
    changes = plan.changes
    options.gates.enforce(report)
    if report.may_go_on(options.partial):
        report.add(consequences(changes, report.home))
        options.gates.enforce(report)
    if not report.may_go_on(options.partial):
        return
    if options.dry_run != "none":
        for change in changes:
            change.settle(change.rehearsed or change.preview())
    elif any(change.pending for change in changes):
        report.is_writing = True
        with recorded(report) if options.history else contextlib.nullcontext():
            _write(changes, store, options, report)
    report.objects = [change.body for change in changes if change.went_through]


def _write(changes: list[ObjectChange], store: Store, options: Options, report: Report) -> None:
    options.gates.enforce(report)  # The plan may not have been saved.
    try:
        store.write(changes)
    finally:
        for change in changes:
            change.refuse(NotWritten(Result.SKIPPED, "not written: the run stopped"))
        report.also_changed = also_changed(changes)
    options.gates.enforce(report)  # Warnings may have come with the writes.
