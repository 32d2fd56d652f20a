"""What rehearsing and writing share: catching up with an object, and failing cleanly."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.objects import Json, needs_whole, version_of
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import ServerFailing, Stale, Unreachable
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result

MOST_RACES = 20


class Sender(NamedTuple):
    cluster: Cluster
    report: Report
    partial: bool
    manager: str

    def read_again(self, change: ObjectChange) -> Json | None:
        return self.cluster.find(change.ref, needs_whole(change.fields), rereading=True)

    def replan(self, change: ObjectChange, propagated: bool = False) -> None:
        fresh = self.read_again(change)
        if fresh is None:
            change.vanish(recreated=False)
        else:
            change.replan(fresh, self.manager, propagated)

    def catch_up(self, change: ObjectChange, stale: Stale, attempt: int, propagated: bool = False) -> None:
        """The guard may have failed, so plan again from the object as it is now."""
        patch, version = change.patch(), version_of(change.body)
        self.replan(change, propagated)
        if change.patch() == patch and version_of(change.body) == version:
            change.refuse(
                NotWritten(Result.REJECTED, str(stale))
            )  # Nothing has moved, so the server means it.
        elif attempt >= MOST_RACES:
            change.refuse(
                NotWritten(Result.FAILED, "someone else keeps changing these labels; try again later")
            )

    @contextlib.contextmanager
    def failing_cleanly(self, change: ObjectChange) -> Iterator[None]:
        try:
            yield
        except Unreachable as error:
            self.report.fail(error)
            change.refuse(NotWritten(Result.FAILED, error.finding.message))
            # Errors from a server that does answer may concern this object alone.
            if not (self.partial and isinstance(error, ServerFailing)):
                self.report.stop.set()
