"""Printing a run: its results on standard output, and its findings and summary on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.cli.command import Command, Format, Mode
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.outcomes import (
    CheckedObjects,
    ComparedObjects,
    EditedObjects,
    KeyUses,
    ListedLabels,
    Outcome,
    PastRun,
    RunList,
)
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.report.saved import to_json
from kubectl_safelabel.core.text import as_json
from kubectl_safelabel.output.by_workload import print_by_workload
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.formats import render
from kubectl_safelabel.output.listing import print_listing, print_runs, print_uses, print_wide_listing
from kubectl_safelabel.output.messages import (
    about_run,
    about_values,
    check_summary,
    diff_summary,
    print_findings,
    print_refusals,
    steps_hint,
    summary,
    undo_hint,
)
from kubectl_safelabel.output.table import print_table


class FinishedRun(NamedTuple):
    """A run that has ended, with everything that is needed to print it."""

    command: Command
    report: Report
    outcome: Outcome | None  # None if an error or a signal ended the mode early.


def show(run: FinishedRun, out: Stream, err: Stream, already_shown: set[Finding]) -> None:
    """Print the run, without the findings that were already shown before a question."""
    command, report = run.command, run.report
    if command.options.verbosity:
        text = "this file was skipped: it holds no manifest, or is excluded"
        named = {finding.place.file for finding in report.findings if finding.code == "passed-over"}
        files = (file for file in report.passed_over if file not in named)
        report.add(Finding(Severity.NOTE, "passed-over", text, place=Place(file)) for file in files)
    _FORMATS[command.view.format](run, out, err)
    if out.error:
        report.fail(ReportedError("output-failed", f"cannot write to standard output: {out.error.strerror}"))
    unseen = (
        finding for finding in report.findings if not (finding in already_shown or finding.is_annotated)
    )
    if command.view.format is Format.GITHUB and not out.error:
        pass  # The job's log already shows each workflow command as a finding.
    elif command.mode.checks:
        print_findings(unseen, err, fold=False)
    else:
        print_findings(for_the_screen(unseen, command, report.rows), err, fold=True)
    has_rows_on_stdout = command.mode.edits and command.view.format in (Format.TABLE, Format.REPORT)
    if has_rows_on_stdout and not (report.unreachable or out.is_terminal or out.shares_file_with(err)):
        print_refusals(report.rows, err)
    if not (command.view.table.quiet and report.as_asked):
        for line in filter(None, _closing_lines(run)):
            err.line(line)


def for_the_screen(findings: Iterable[Finding], command: Command, rows: Sequence[Row]) -> Iterator[Finding]:
    """Yield the findings that are worth printing. The JSON report always has them all.

    What an edit could not check is the same on every run, for a user who is confined to a namespace. So it
    is one short line, and only for an edit that could unselect something.
    """
    options, quiet = command.options, command.view.table.quiet
    for finding in findings:
        if finding.is_implied and not (options.verbosity or finding.code in options.gates.fail_on):
            continue
        if not (finding.brief and command.mode.edits) or finding.code in options.gates.fail_on:
            yield finding
        elif quiet or options.gates.lets_pass(finding):
            continue
        elif options.verbosity:
            yield finding
        elif any(row.before not in (None, row.requested) for row in rows):
            yield finding._replace(message=finding.brief)


def print_rows(report: Report, command: Command, stream: Stream) -> None:
    """Print the table of the rows or, for a migration of a cluster on a terminal, a summary by workload."""
    options = command.options
    is_long = command.mode is Mode.MIGRATE and not options.in_place and all(row.object for row in report.rows)
    if is_long and stream.is_terminal and not options.verbosity:
        print_by_workload(report, stream, command.view.table)
    else:
        print_table(report, stream, command.view.table)


def _print_tables(run: FinishedRun, out: Stream, err: Stream) -> None:
    view = run.command.view.table
    match run.outcome:
        case ListedLabels(groups) if run.command.view.format is Format.WIDE:
            print_wide_listing(groups, out, view)
        case ListedLabels(groups):
            print_listing(groups, out, by_query=bool(run.command.request.targets.types))
        case KeyUses() as found:
            print_uses(found, out, view.headers)
        case RunList(runs):
            print_runs(runs, out, view.headers)
        case PastRun(report=past):
            print_table(past, out, view)
        case _:
            print_rows(run.report, run.command, out)


def _print_report(run: FinishedRun, out: Stream, err: Stream) -> None:
    data = run.outcome.data if isinstance(run.outcome, PastRun) else to_json(run.report, run.outcome)
    out.line(as_json(data))


def _print_diff(run: FinishedRun, out: Stream, err: Stream) -> None:
    print_table(run.report, err, run.command.view.table)
    if isinstance(run.outcome, EditedObjects):
        out.write_exactly(run.outcome.diff)


def _print_for_pull_request(run: FinishedRun, out: Stream, err: Stream) -> None:
    from kubectl_safelabel.manifests.work_tree import in_repository
    from kubectl_safelabel.output import pull_requests

    print_table(run.report, err, run.command.view.table)
    findings = [finding for finding in run.report.findings if not finding.is_annotated]
    if run.command.mode is Mode.DIFF and not all(in_repository(found.place.file or "") for found in findings):
        from kubectl_safelabel.diff.versions import a_changed_file

        if file := a_changed_file(run.command.file):
            findings = [pull_requests.placed(finding, file, in_repository) for finding in findings]
    if run.command.view.format is Format.SARIF:
        out.line(as_json(pull_requests.sarif(findings, in_repository)))
    else:
        lines = (pull_requests.workflow_command(finding, in_repository) for finding in findings)
        out.write("".join(f"{line}\n" for line in lines))


def _print_objects(run: FinishedRun, out: Stream, err: Stream) -> None:
    command, report, outcome = run
    print_table(report, err, command.view.table)
    if command.view.objects and isinstance(outcome, EditedObjects) and (report.as_asked or report.changed):
        with report.catching():
            out.write(render(outcome.objects, command.view.objects))


_FORMATS: dict[Format, Callable[[FinishedRun, Stream, Stream], None]] = {
    Format.TABLE: _print_tables,
    Format.WIDE: _print_tables,
    Format.REPORT: _print_report,
    Format.DIFF: _print_diff,
    Format.GITHUB: _print_for_pull_request,
    Format.SARIF: _print_for_pull_request,
    Format.OBJECTS: _print_objects,
}


def _closing_lines(run: FinishedRun) -> list[str | None]:
    """Return the last lines for standard error, such as the summary. The caller skips any None."""
    command, report, outcome = run
    match outcome:
        case CheckedObjects(number):
            return [check_summary(report, number)]
        case ComparedObjects(unchanged_overlays):
            return [diff_summary(report, unchanged_overlays)]
        case KeyUses() as found:
            return [*about_values(found.values), None if found.uses or found.mentions else _no_uses(report)]
        case EditedObjects() if command.mode is Mode.RECREATE and report.as_asked and not report.rows:
            return ["Nothing needs to be recreated"]
        case _ if command.mode is Mode.RECREATE:  # --undo would refuse it.
            return [summary(report)]
        case PastRun(data=saved):
            return [about_run(saved)]
        case RunList([]):
            return ["The history has no matching run on this cluster"]
    return (
        [steps_hint(report) or undo_hint(report, command.options.connection), summary(report)]
        if command.mode.edits
        else []
    )


def _no_uses(report: Report) -> str | None:
    codes = {finding.code for finding in report.findings}
    if not report.as_asked:
        return None
    if codes & {"not-checked", "no-match"}:
        return "No use was found in what could be checked"
    return "No selector reads this key" if "active-label" in codes else "Nothing reads this key"
