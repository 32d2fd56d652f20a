"""What rehearsing and writing share: catching up with an object, and failing cleanly."""

import contextlib
from collections.abc import Iterator

from kubectl_safelabel.core.objects import dig
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.errors import ServerFailing, Stale, Unreachable
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.workflows.run import Run

MOST_RACES = 20


def reread(run: Run, change: Change, ours: bool) -> None:
    fresh = run.cluster.get(change.ref, change.field, rereading=True)
    if fresh is None:
        change.vanish()
    else:
        change.replan(fresh, ours)


def catch_up(run: Run, change: Change, stale: Stale, attempt: int, ours: bool = False) -> None:
    """The guard may have failed, so plan again from the object as it is now."""
    patch, version = change.patch(), dig(change.body, "metadata.resourceVersion")
    reread(run, change, ours)
    if change.patch() == patch and dig(change.body, "metadata.resourceVersion") == version:
        change.refuse(Result.REJECTED, str(stale))  # Nothing has moved, so the server means it.
    elif attempt >= MOST_RACES:
        change.refuse(Result.FAILED, "someone else keeps changing these labels; try again later")


@contextlib.contextmanager
def failing_cleanly(run: Run, change: Change) -> Iterator[None]:
    try:
        yield
    except Unreachable as fault:
        run.report.fail(fault)
        change.refuse(Result.FAILED, fault.finding.message)
        # Errors from a server that does answer may concern this object alone.
        if not (run.options.partial and isinstance(fault, ServerFailing)):
            run.stop.set()
