"""Sending a patch, and finding out what became of it."""

import contextlib
import itertools

from kubectl_safelabel.cluster.session import TransientFailure
from kubectl_safelabel.core.objects import needs_whole
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import Cancelled, Refusal, Stale
from kubectl_safelabel.core.report.rows import NotWritten, Result, State
from kubectl_safelabel.stores.live.sending import Sender


def write(sender: Sender, propagated: bool, change: ObjectChange) -> None:
    with sender.failing_cleanly(change):
        try:
            _until_settled(sender, change, propagated)
        except Refusal as refusal:
            _last_look(sender, change)
            change.refuse(NotWritten(Result.REJECTED, str(refusal)))
        except Cancelled:
            _last_look(sender, change)
    if change.refused and not sender.partial:
        sender.report.stop.set()


def _until_settled(sender: Sender, change: ObjectChange, propagated: bool) -> None:
    races, failures = itertools.count(), itertools.count()
    while change.pending and (sender.partial or not change.refused):
        try:
            outcome = sender.cluster.write(
                change.ref, needs_whole(change.fields), change.patch(), sender.report.stop
            )
        except Stale as stale:
            sender.catch_up(change, stale, next(races), propagated)
            continue
        if isinstance(outcome, TransientFailure):
            _settle_by_reading(sender, change, outcome, next(failures))
        else:
            change.settle(outcome, sender.manager)


def _settle_by_reading(sender: Sender, change: ObjectChange, failure: TransientFailure, attempt: int) -> None:
    session, may_yet_land = sender.cluster.session, change.in_doubt or failure.may_yet_land
    change.advance(State.SENT)
    patient = session.wait(failure, attempt, sender.report.stop)  # Before the read, so that it can land.
    sender.replan(change)
    if not may_yet_land:
        change.advance(State.PLANNED)
    if not change.pending:
        session.backoff.succeeded()
    elif not patient and attempt:  # The read shows a live server, so even a slow failure earns a second try.
        raise failure.error


def _last_look(sender: Sender, change: ObjectChange) -> None:
    """An earlier patch may have landed while a later one was being refused."""
    if change.in_doubt:
        with contextlib.suppress(Refusal):
            sender.replan(change)
