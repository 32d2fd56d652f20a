"""Trying each patch as a server-side dry run."""

import itertools

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.objects import Json, labels_at, needs_whole, version_of
from kubectl_safelabel.core.plan.authorship import differences
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import Forbidden, Refusal, Stale
from kubectl_safelabel.core.report.rows import AlsoChanged, NotWritten, Result, Row, State
from kubectl_safelabel.stores.live.sending import Sender


def rehearse(sender: Sender, keep_answer: bool, change: ObjectChange) -> None:
    """Goes on with what is left after each refusal, so that one run finds every refused label."""
    races = itertools.count()
    with sender.failing_cleanly(change):
        while change.pending:
            try:
                if answer := _answer(sender, change, next(races)):
                    change.advance(State.REHEARSED)
                    change.rehearsed = answer if keep_answer else None
                    return
            except Refusal as refusal:
                _blame(sender.cluster, change, refusal)


def _answer(sender: Sender, change: ObjectChange, attempt: int) -> Json | None:
    """The object as it would be stored, if that is as asked."""
    change.also = []
    try:
        reply = sender.cluster.rehearse(change.ref, needs_whole(change.fields), change.patch())
    except Stale as stale:
        sender.catch_up(change, stale, attempt)
        return None
    if not change.holds_in(reply.body):
        return None
    change.also, change.warnings = _admissions(sender, change, reply.body), reply.warnings
    return reply.body


def _admissions(sender: Sender, change: ObjectChange, answer: Json) -> list[AlsoChanged]:
    """The answer has the stored version.

    If that is not the one read, another writer may have moved a label.
    """
    others = differences(change.ref, change.body, answer, change.accepted)
    if not others or version_of(answer) == version_of(change.body):
        return others
    fresh = sender.read_again(change) or answer
    if version_of(fresh) == version_of(answer):
        now = differences(change.ref, fresh, answer, change.accepted)
        return [other for other in now if other in others]
    return [other for other in others if labels_at(fresh, other.field).get(other.key) == other.before]


def _blame(cluster: Cluster, change: ObjectChange, refusal: Refusal) -> None:
    """A message need not name the label that it is about, so ask about each label alone."""
    rows = change.pending
    if len(rows) > 1 and not isinstance(refusal, Forbidden) and refusal.status < 500:
        alone = {row: _refusal_of(cluster, change, row) for row in rows}
        rows = (
            [row for row in rows if alone[row] == str(refusal)] or [row for row in rows if alone[row]] or rows
        )
    change.refuse(NotWritten(Result.REJECTED, str(refusal)), rows)


def _refusal_of(cluster: Cluster, change: ObjectChange, row: Row) -> str | None:
    try:
        cluster.rehearse(
            change.ref,
            False,
            change.patch(
                [
                    other
                    for other in change.pending
                    if other is row or (row.moved and other.moved == row.moved)
                ]
            ),
        )
    except Stale:
        return None
    except Refusal as refusal:
        return str(refusal)
    return None
