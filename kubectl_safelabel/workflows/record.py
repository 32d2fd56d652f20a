"""Keeping a run in the history: its plan before the first write, and its report after the last."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from kubectl_safelabel import history
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report, Result
from kubectl_safelabel.core.report.saved import to_json
from kubectl_safelabel.workflows.run import Run


@contextlib.contextmanager
def recorded(run: Run, changes: list[Change]) -> Iterator[None]:
    record = history.new_record()
    if run.options.history and _save(run, record, _as_if_killed(run.report, changes)):
        run.report.record = str(record)
    try:
        yield
    finally:
        if run.report.record:
            _save(run, record, run.report)
            history.prune()


def _as_if_killed(report: Report, changes: list[Change]) -> Report:
    """The plan, as the report that will be true if we never get to write another."""
    pending = {row for change in changes for row in change.pending}
    reason = "planned; the run did not get to record what became of it"
    rows = [
        dataclasses.replace(row, result=Result.UNKNOWN, after=None, reason=reason) if row in pending else row
        for row in report.rows
    ]
    return dataclasses.replace(report, rows=rows)


def _save(run: Run, record: Path, report: Report) -> bool:
    try:
        history.save(record, to_json(report))
    except OSError as error:
        message = f"cannot keep this run's record in {record.parent}: {error.strerror}"
        fix = "a plain --undo may not find it; set XDG_STATE_HOME, or pass --no-history"
        run.report.add([Finding(Severity.WARNING, "history-failed", message, fix)])
        return False
    return True
