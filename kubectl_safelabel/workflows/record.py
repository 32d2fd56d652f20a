"""Keeping a run in the history: its plan before the first write, and its report after the last."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from kubectl_safelabel import history
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import State
from kubectl_safelabel.core.report.saved import to_json


@contextlib.contextmanager
def recorded(report: Report) -> Iterator[None]:
    record = history.new_record(report.run.id if report.run else "")
    if _save(record, _as_if_killed(report), report):
        report.record = str(record)
    try:
        yield
    finally:
        if report.record:
            _save(record, report, report)
            history.prune()


def _as_if_killed(report: Report) -> Report:
    """The plan, as the report that will be true if we never get to write another."""
    rows = [dataclasses.replace(row, state=State.SENT) if row.pending else row for row in report.rows]
    return dataclasses.replace(report, rows=rows)


def _save(record: Path, content: Report, report: Report) -> bool:
    try:
        history.save(record, to_json(content))
    except OSError as error:
        message = f"cannot keep this run's record in {record.parent}: {error.strerror}"
        fix = "a plain --undo may not find it; set XDG_STATE_HOME, or pass --no-history"
        report.add([Finding(Severity.WARNING, "history-failed", message, fix)])
        return False
    return True
