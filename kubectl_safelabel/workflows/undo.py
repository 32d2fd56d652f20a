"""`--undo`: a past run as the source of edits."""

from kubectl_safelabel import history
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.changes import Subject, Unread, deleted
from kubectl_safelabel.core.plan.replay import PastRun, check_undoable, read_past_run
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.manifests.sources import file_source
from kubectl_safelabel.workflows.label import apply
from kubectl_safelabel.workflows.lookups import Lookup
from kubectl_safelabel.workflows.run import Run
from kubectl_safelabel.workflows.select import fetch


def undo(run: Run, file: str | None) -> None:
    past = _last_run(run.cluster.server) if file is None else _read(file)
    check_undoable(past, run.cluster.server)
    labels = counted(sum(map(len, past.reversals.values())), "label")
    message = f"undoing {past.file}: {labels} on {counted(len(past.reversals), 'object')}"
    run.report.add([Finding(Severity.NOTE, "undoing", message)])

    types = run.cluster.types
    lookups = {
        (ref, field): Lookup(types.of(ref), field, ref.namespace, ref.name) for ref, field in past.reversals
    }
    found = fetch(run, lookups.values())
    subjects = [
        _still_there(ref, subject)._replace(edits=tuple(edits.values()), may_vanish=True)
        for (ref, field), edits in past.reversals.items()
        for subject in found[lookups[ref, field]].subjects
    ]
    apply(run, subjects)


def _read(file: str) -> PastRun:
    source = file_source(file)
    return read_past_run(source.read(), source.name)


def _last_run(server: str) -> PastRun:
    """A damaged record ends the search: passing over it might undo an older run than the user means."""
    for record in history.newest_first():
        if (past := _read(str(record))).server == server:
            return past
    raise Fault("no-history", f"{history.folder()} has no run that wrote to {server}", "give --undo a report")


def _still_there(ref: Ref, subject: Subject) -> Subject:
    was_refused = subject.unread and subject.unread.result is Result.REJECTED
    if subject.ref.uid == ref.uid or was_refused:
        return subject
    return subject._replace(
        ref=ref, body={}, unread=Unread(Result.SKIPPED, deleted(recreated=not subject.unread))
    )
