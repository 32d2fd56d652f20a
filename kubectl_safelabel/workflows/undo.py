"""`--undo`: a past run as the source of edits."""

from kubectl_safelabel import history
from kubectl_safelabel.core.plan.replay import (
    Edits,
    PastRun,
    check_cluster,
    leftovers,
    read_past_run,
    reversals,
)
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.manifests.sources import file_source


def undo_edits(file: str | None, server: str, report: Report) -> Edits:
    past = _last_run(server, report) if file is None else open_run(file)
    if past.report.dry_run != "none":
        raise Fault(
            "bad-report", "this is a dry run's report, so there is nothing to undo", None, Place(past.file)
        )
    check_cluster(past, server)
    if file is None and past.is_unfinished_undo:
        edits, doing, report.finishes = leftovers(past), "finishing the undo in", past.file
    else:
        edits, doing = reversals(_with_what_it_finished(past, report)), "undoing"
    labels = counted(sum(map(len, edits.values())), "label")
    report.add(
        [
            Finding(
                Severity.NOTE, "undoing", f"{doing} {past.file}: {labels} on {counted(len(edits), 'object')}"
            )
        ]
    )
    return edits


def open_run(file: str) -> PastRun:
    source = file_source(file, limited=False)
    return read_past_run(source.read(), source.name)


def _with_what_it_finished(past: PastRun, report: Report) -> list[PastRun]:
    """An undo that took several runs is one step."""
    runs = [past]
    while (earlier := runs[-1].report.finishes) and earlier not in [run.file for run in runs]:
        try:
            runs.append(open_run(earlier))
        except Fault as fault:
            report.add(
                [fault.finding._replace(severity=Severity.WARNING, suggestion="its part is left as it is")]
            )
            break
    return runs


def _last_run(server: str, report: Report) -> PastRun:
    """If it is the run itself that is damaged, the search ends: the user does not mean an older one."""
    for record in history.newest_first():
        try:
            head = history.head(record)
        except Fault as fault:
            report.add([fault.finding._replace(severity=Severity.WARNING, suggestion="it is passed over")])
            continue
        if head.get("server") == server and head.get("changed"):
            try:
                return open_run(str(record))
            except Fault as fault:
                fix = "it is this cluster's last run; to undo another, name it"
                raise Fault("bad-report", fault.finding.message, fix, fault.finding.place) from None
    raise Fault("no-history", f"{history.folder()} has no run that wrote to {server}", "give --undo a report")
