"""Sending the patches, and finding out what became of each."""

import contextlib
import functools
import itertools
from collections.abc import Iterator

from kubectl_safelabel.cluster.session import TransientFailure
from kubectl_safelabel.core.plan.changes import Change, stages
from kubectl_safelabel.core.report.errors import Cancelled, Fault, Refusal, Stale
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.workflows.run import Run
from kubectl_safelabel.workflows.sending import catch_up, failing_cleanly, reread


def write(run: Run, changes: list[Change]) -> None:
    for number, stage in enumerate(stages(changes)):
        # A controller may have passed an earlier stage's labels on already, and that counts as our doing.
        handed_on = number > 0 and not stage[0].goes_last
        run.each("Writing", (c for c in stage if c.pending), functools.partial(_write, run, handed_on))
    for change in changes:
        change.refuse(Result.SKIPPED, "not written: the run stopped")


def _write(run: Run, handed_on: bool, change: Change) -> None:
    with failing_cleanly(run, change), contextlib.suppress(Cancelled):
        try:
            _until_settled(run, change, handed_on)
        except Refusal as refusal:
            change.refuse(Result.REJECTED, str(refusal))
    if change.refused and not run.options.partial:
        run.stop.set()


def _until_settled(run: Run, change: Change, handed_on: bool) -> None:
    in_doubt = False  # An earlier patch of ours may have been applied, or may yet be.
    races, failures = itertools.count(), itertools.count()
    while change.pending and (run.options.partial or not change.refused):
        try:
            outcome = run.cluster.write(change.ref, change.field, change.patch(), run.stop)
        except Stale as stale:
            with _unknown_on_failure(change) if in_doubt else contextlib.nullcontext():
                catch_up(run, change, stale, next(races), ours=in_doubt or handed_on)
            continue
        if isinstance(outcome, TransientFailure):
            in_doubt = True
            _settle_by_reading(run, change, outcome, next(failures))
        else:
            change.settle(outcome)


def _settle_by_reading(run: Run, change: Change, failure: TransientFailure, attempt: int) -> None:
    session = run.cluster.session
    patient = session.wait(failure, attempt, run.stop)  # Before the read, so that a late write can land.
    with _unknown_on_failure(change):
        reread(run, change, ours=True)
    if not change.pending:
        session.backoff.succeeded()
    elif not patient and attempt:  # The read shows a live server, so even a slow failure earns a second try.
        raise failure.error


@contextlib.contextmanager
def _unknown_on_failure(change: Change) -> Iterator[None]:
    try:
        yield
    except Fault:
        for row in change.pending:
            row.after = None
            row.mark(Result.UNKNOWN, "sent, but neither a reply nor a re-read says what became of it")
        raise
