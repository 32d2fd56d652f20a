"""Trying each patch as a server-side dry run."""

import functools
import itertools

from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.errors import Forbidden, Refusal, Stale
from kubectl_safelabel.core.report.report import Result, Row
from kubectl_safelabel.workflows.run import Run
from kubectl_safelabel.workflows.sending import catch_up, failing_cleanly


def rehearse(run: Run, changes: list[Change]) -> None:
    run.each(
        "Rehearsing", (change for change in changes if change.pending), functools.partial(_rehearse, run)
    )


def _rehearse(run: Run, change: Change) -> None:
    """Goes on with what is left after each refusal, so that one run finds every refused label."""
    races = itertools.count()
    with failing_cleanly(run, change):
        while change.pending:
            try:
                if _passes(run, change, next(races)):
                    return
            except Refusal as refusal:
                _blame(run, change, refusal)


def _passes(run: Run, change: Change, attempt: int) -> bool:
    try:
        reply = run.cluster.rehearse(change.ref, change.field, change.patch())
    except Stale as stale:
        catch_up(run, change, stale, attempt)
        return False
    if not change.holds_in(reply.body):
        return False
    change.rehearsed = reply.body if run.options.dry_run == "server" else None
    change.warnings = reply.warnings
    return True


def _blame(run: Run, change: Change, refusal: Refusal) -> None:
    """A message need not name the label that it is about, so ask about each label alone."""
    rows = change.pending
    if len(rows) > 1 and not isinstance(refusal, Forbidden) and refusal.status < 500:
        alone = {row: _refusal_of(run, change, row) for row in rows}
        rows = (
            [row for row in rows if alone[row] == str(refusal)] or [row for row in rows if alone[row]] or rows
        )
    change.refuse(Result.REJECTED, str(refusal), rows)


def _refusal_of(run: Run, change: Change, row: Row) -> str | None:
    try:
        run.cluster.rehearse(change.ref, change.field, change.patch([row]))
    except Stale:
        return None
    except Refusal as refusal:
        return str(refusal)
    return None
