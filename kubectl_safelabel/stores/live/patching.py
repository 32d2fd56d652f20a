"""Sending one object's patch, as a rehearsal or for real, and finding out what became of each label."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.cluster.session import TransientFailure
from kubectl_safelabel.core.objects import Json, labels_at, needs_whole, version_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.authorship import differences
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import (
    Cancelled,
    Forbidden,
    Refusal,
    ServerFailing,
    Stale,
    Unreachable,
)
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import AlsoChanged, NotWritten, Result, Row, State

_MAX_RACES = 20


class Patcher(NamedTuple):
    """The sender of one object's patch, as a rehearsal or as a write."""

    cluster: Cluster
    options: Options
    report: Report
    change: ObjectChange
    propagated: bool = False  # A controller may already have copied this run's labels to the object.

    def rehearse(self) -> None:
        """Send the patch as a server-side dry run, and refuse the labels that would not be stored as asked.

        After each refusal the rest is tried again, so that one run finds every refused label.
        """
        change, races = self.change, itertools.count()
        with self._failing_cleanly():
            while change.pending:
                try:
                    if answer := self._dry_run(next(races)):
                        change.advance(State.REHEARSED)
                        change.rehearsed = answer if self.options.dry_run == "server" else None
                        return
                except Refusal as refusal:
                    change.refuse(NotWritten(Result.REJECTED, str(refusal)), self._refused_rows(refusal))

    def write(self) -> None:
        """Send the patch until every row has a result. A refusal stops the run, unless it is --partial."""
        with self._failing_cleanly():
            try:
                self._write_until_settled()
            except Refusal as refusal:
                self._look_for_earlier_patch()
                self.change.refuse(NotWritten(Result.REJECTED, str(refusal)))
            except Cancelled:
                self._look_for_earlier_patch()
        if self.change.refused and not self.options.partial:
            self.report.stop.set()

    def _dry_run(self, attempt: int) -> Json | None:
        """Return the object as it would be stored, or None if the change had to be planned again."""
        change = self.change
        change.also = []
        try:
            reply = self.cluster.rehearse(change.ref, whole=needs_whole(change.fields), patch=change.patch())
        except Stale as stale:
            self._catch_up(stale, attempt)
            return None
        if not change.is_stored_as_asked(reply.body):
            return None
        change.also, change.warnings = self._changed_by_admission(reply.body), reply.warnings
        return reply.body

    def _changed_by_admission(self, answer: Json) -> list[AlsoChanged]:
        """Return the labels that admission changed in a dry run's answer, beside those that were asked for.

        The answer carries the stored resourceVersion. If that is not the version that was read, another
        writer may have changed a label, so the object is read again to tell the two apart.
        """
        change = self.change
        others = differences(change.ref, change.body, answer, change.accepted)
        if not others or version_of(answer) == version_of(change.body):
            return others
        fresh = self._read_again() or answer
        if version_of(fresh) == version_of(answer):
            now = differences(change.ref, fresh, answer, change.accepted)
            return [other for other in now if other in others]
        return [other for other in others if labels_at(fresh, other.field).get(other.key) == other.before]

    def _refused_rows(self, refusal: Refusal) -> list[Row]:
        """Return the rows that a refusal is about. Its message need not name them, so each is tried alone."""
        rows = self.change.pending
        if len(rows) == 1 or isinstance(refusal, Forbidden) or refusal.status >= 500:
            return rows
        alone = {row: self._refusal_of(row) for row in rows}
        return [row for row in rows if alone[row] == str(refusal)] or list(filter(alone.get, rows)) or rows

    def _refusal_of(self, row: Row) -> str | None:
        """Return why the server refuses this row, with the rest of its copy or rename, or else None."""
        rows = [r for r in self.change.pending if r is row or (row.moved and r.moved == row.moved)]
        try:
            self.cluster.rehearse(self.change.ref, whole=False, patch=self.change.patch(rows))
        except Stale:
            return None
        except Refusal as refusal:
            return str(refusal)
        return None

    def _write_until_settled(self) -> None:
        change, races, failures = self.change, itertools.count(), itertools.count()
        while change.pending and (self.options.partial or not change.refused):
            try:
                whole = needs_whole(change.fields)
                outcome = self.cluster.write(change.ref, whole, change.patch(), self.report.stop)
            except Stale as stale:
                self._catch_up(stale, next(races))
                continue
            if isinstance(outcome, TransientFailure):
                self._settle_by_reading(outcome, next(failures))
            else:
                change.settle(outcome, self.options.field_manager)

    def _settle_by_reading(self, failure: TransientFailure, attempt: int) -> None:
        """Find out from the object itself whether a patch whose reply was lost has been applied."""
        change, session = self.change, self.cluster.session
        may_yet_land = change.in_doubt or failure.may_yet_land
        change.advance(State.SENT)
        # Waiting comes before the read, to give the patch time to land.
        has_time_left = session.wait(failure, attempt, self.report.stop)
        self._replan()
        if not may_yet_land:
            change.advance(State.PLANNED)
        if not change.pending:
            session.backoff.succeeded()
        # The read shows that the server is up, so even a slow first failure earns a second try.
        elif attempt and not has_time_left:
            raise failure.error

    def _look_for_earlier_patch(self) -> None:
        """Read the object once more, since an earlier patch may have landed while a later one was refused."""
        if self.change.in_doubt:
            with contextlib.suppress(Refusal):
                self._replan()

    def _catch_up(self, stale: Stale, attempt: int) -> None:
        """Read the object and plan its edits again, after a `test` operation in the patch may have failed."""
        change = self.change
        patch, version = change.patch(), version_of(change.body)
        self._replan(self.propagated)
        # If nothing has changed, the guard did not fail: the server refused the patch itself.
        if change.patch() == patch and version_of(change.body) == version:
            change.refuse(NotWritten(Result.REJECTED, str(stale)))
        elif attempt >= _MAX_RACES:
            reason = "someone else keeps changing these labels; try again later"
            change.refuse(NotWritten(Result.FAILED, reason))

    def _replan(self, propagated: bool = False) -> None:
        if (fresh := self._read_again()) is None:
            self.change.mark_deleted(recreated=False)
        else:
            self.change.replan(fresh, self.options.field_manager, propagated)

    def _read_again(self) -> Json | None:
        return self.cluster.find(self.change.ref, needs_whole(self.change.fields), rereading=True)

    @contextlib.contextmanager
    def _failing_cleanly(self) -> Iterator[None]:
        """Fail the pending rows and stop the run, if the cluster cannot be reached."""
        try:
            yield
        except Unreachable as error:
            self.report.fail(error)
            self.change.refuse(NotWritten(Result.FAILED, error.finding.message))
            # Errors from a server that does answer may concern this object alone.
            if not (self.options.partial and isinstance(error, ServerFailing)):
                self.report.stop.set()
