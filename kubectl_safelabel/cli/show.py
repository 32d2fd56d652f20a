"""Which part of the report goes to which stream."""

import json

from kubectl_safelabel.cli.command import Command, Mode
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.saved import to_json
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.formats import render
from kubectl_safelabel.output.listing import print_listing, print_runs, print_uses
from kubectl_safelabel.output.messages import about_run, check_summary, print_findings, summary, undo_hint
from kubectl_safelabel.output.table import print_table


def show(report: Report, command: Command, out: Stream, err: Stream, shown: set[Finding]) -> None:
    if command.options.verbosity:
        text = "passed over: it holds no manifest, or is excluded"
        report.add(
            Finding(Severity.NOTE, "passed-over", text, place=Place(file)) for file in report.passed_over
        )
    _show_results(report, command, out, err)
    if out.error:
        report.fail(ReportedError("output-failed", f"cannot write to standard output: {out.error.strerror}"))
    unseen = [finding for finding in report.findings if finding not in shown]
    print_findings(unseen, err, fold=command.mode is not Mode.CHECK)
    if not (command.view.table.quiet and report.as_asked):
        for line in filter(None, _closing_lines(report, command)):
            err.line(line)


def _show_results(report: Report, command: Command, out: Stream, err: Stream) -> None:
    view = command.view
    if view.as_report:
        out.line(json.dumps(report.past[0] if report.past else to_json(report), indent=2))
    elif command.mode is Mode.LIST:
        print_listing(report, out, by_query=bool(command.request.targets.types))
    else:
        print_uses(report.uses or [], out, view.table.headers)
        print_runs(report.runs or [], out, view.table.headers)
        print_table(
            report.past[1] if report.past else report,
            err if view.objects or view.as_diff else out,
            view.table,
        )
        out.write_exactly(report.diff)
    if view.objects and report.rows and (report.as_asked or report.changed):
        with report.catching():
            out.write(render(report.objects, view.objects))


def _closing_lines(report: Report, command: Command) -> list[str | None]:
    match command.mode:
        case Mode.LIST:
            return []
        case Mode.CHECK:
            return [check_summary(report)]
        case Mode.USES:
            return ["Nothing that was looked at reads it"] if report.uses == [] and report.as_asked else []
        case Mode.HISTORY if report.past:
            return [about_run(report.past[0])]
        case Mode.HISTORY:
            return ["No such run on this cluster"] if report.runs == [] else []
    return [undo_hint(report, command.options.connection), summary(report)]
