"""`--undo` and `--apply`: a saved report as the source of edits."""

import os
from collections.abc import Iterator
from pathlib import Path

from kubectl_safelabel import history
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.plan.past_runs import check_cluster, read_past_run
from kubectl_safelabel.core.plan.replay import Edits, leftovers, planned, reversals
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.outcomes import PastRun
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import REFUSED
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.manifests.sources import file_source


def plan_edits(file: str, server: str, partial: bool, report: Report) -> Edits:
    """Return the edits in a saved dry run, for `--apply`.

    Refuse a plan from another cluster and, without `partial`, a plan in which labels were refused.
    """
    past, place = open_report(file), Place(file)
    if past.report.dry_run == "none":
        raise ReportedError(
            "bad-report",
            "this report is not from a dry run",
            "make a plan with --dry-run=server -o report",
            place,
        )
    check_cluster(past, server)
    if past.report.refused and not partial:
        raise ReportedError(
            "bad-report",
            "some labels were refused in this plan",
            "correct them and plan again, or add --partial",
            place,
        )
    for row in past.report.rows:
        if row.result in REFUSED and not (row.object and row.object.uid):
            report.fail(ReportedError("no-such-object", f"{row.object or row.target}: {row.reason}"), place)
    return planned(past)


def undo_edits(name: str | None, server: str, report: Report, finish: bool) -> tuple[str, Edits]:
    """Return the file of the run to undo, and the edits that undo it. With no name, it is the last run.

    With `finish`, an undo that stopped part of the way is finished instead of being reversed.
    """
    past = _last_run(server) if name is None else open_report(find_report(name))
    if past.report.dry_run != "none":
        raise ReportedError(
            "bad-report", "this is a dry run's report, so there is nothing to undo", None, Place(past.file)
        )
    check_cluster(past, server)
    if finish and past.report.is_undo and (edits := leftovers(past)):
        report.finishes = past.file
        return past.file, edits
    return past.file, reversals(_with_what_it_finished(past, report))


def announce_undo(file: str, edits: Edits, report: Report) -> None:
    """Add a note that says which run is being undone, and how many labels and objects that covers."""
    doing = "finishing the undo in" if report.finishes else "undoing"
    labels, objects = counted(sum(map(len, edits.values())), "label"), counted(len(edits), "object")
    report.add([Finding(Severity.NOTE, "undoing", f"{doing} {file}: {labels} on {objects}")])


def find_report(name: str) -> str:
    """Return the report file that a file name or run ID means. An existing file wins over an ID."""
    if os.path.exists(name) or not history.is_id(name):
        return name
    if record := history.record_of(name):
        return str(record)
    raise ReportedError("no-history", f"{history.folder()} has no run {name}", "--history lists the runs")


def open_report(file: str) -> PastRun:
    """Return the past run that is saved in this file."""
    source = file_source(file, limited=False)
    return read_past_run(source.read(), source.name)


def records_of(server: str, report: Report) -> Iterator[tuple[str, Json]]:
    """Yield the file and the summary fields of each saved run on this server, newest first.

    A damaged record gets a warning, and does not hide the others.
    """
    for record in history.newest_first():
        try:
            head = history.head(record)
        except ReportedError as error:
            warn_and_skip(error, report)
            continue
        if head.get("server") == server:
            yield str(record), head


def warn_and_skip(error: ReportedError, report: Report) -> None:
    """Warn that a record is skipped because of this error."""
    report.add(
        [
            error.finding._replace(
                severity=Severity.WARNING, code="bad-report", suggestion="this record is skipped"
            )
        ]
    )


def _with_what_it_finished(past: PastRun, report: Report) -> list[PastRun]:
    """Return this run and any unfinished undo runs that it continued, which are reversed as one step."""
    runs = [past]
    while (earlier := runs[-1].report.finishes) and earlier not in [run.file for run in runs]:
        try:
            runs.append(open_report(earlier))
        except ReportedError as error:
            warn_and_skip(error, report)
            break
    return runs


def _last_run(server: str) -> PastRun:
    """Return the newest run that changed something on this server.

    If a newer record is damaged, raise an error, because the user may mean that run and not an older one.
    """
    damaged: tuple[Path, Finding] | None = None
    fix = "to undo another run, give its ID from --history"
    for record in history.newest_first():
        try:
            head = history.head(record)
            if head.get("server") == server and head.get("changed"):
                past = open_report(str(record))
                if not damaged:
                    return past
                fix = f"to undo the run before it, use --undo {history.id_and_time(past.file)[0]}"
                break
        except ReportedError as error:
            if not damaged and history.server_of(record) in (None, server):
                damaged = record, error.finding
    if not damaged:
        message = f"{history.folder()} has no run that wrote to {server}"
        raise ReportedError("no-history", message, "give --undo a report")
    record, finding = damaged
    message = f"the last run is {history.id_and_time(str(record))[0]}, and {finding.message}"
    raise ReportedError("bad-report", message, fix, finding.place)
