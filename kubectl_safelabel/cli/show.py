"""Which part of the report goes to which stream."""

import json

from kubectl_safelabel.cli.command import Command, Mode
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Finding, Place, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.saved import to_json
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.formats import render
from kubectl_safelabel.output.listing import print_listing
from kubectl_safelabel.output.messages import check_summary, print_findings, summary, undo_hint
from kubectl_safelabel.output.table import print_table
from kubectl_safelabel.output.uses import print_uses


def show(report: Report, command: Command, out: Stream, err: Stream, shown: set[Finding]) -> None:
    if command.options.verbosity:
        text = "passed over: it holds no manifest, or is excluded"
        report.add(
            Finding(Severity.NOTE, "passed-over", text, place=Place(file)) for file in report.passed_over
        )
    _show_results(report, command, out, err)
    if out.error:
        report.fail(Fault("output-failed", f"cannot write to standard output: {out.error.strerror}"))
    unseen = [finding for finding in report.findings if finding not in shown]
    print_findings(unseen, err, fold=command.mode is not Mode.CHECK)
    if command.mode is Mode.USES and report.uses == [] and report.as_asked:
        err.line("Nothing that was looked at reads it")
    if command.mode not in (Mode.LIST, Mode.USES) and not (command.view.quiet and report.as_asked):
        if hint := undo_hint(report, command.options.connection):
            err.line(hint)
        err.line(check_summary(report) if command.mode is Mode.CHECK else summary(report))


def _show_results(report: Report, command: Command, out: Stream, err: Stream) -> None:
    view, targets = command.view, command.request.targets
    if view.as_report:
        out.line(json.dumps(to_json(report), indent=2))
        return
    if command.mode is Mode.LIST:
        print_listing(report, out, by_query=bool(targets.types))
        return
    if report.uses:
        print_uses(report.uses, out, view.headers)
    if not report.rows:
        return
    print_table(
        report,
        err if view.objects or view.as_diff else out,
        view.headers,
        view.quiet,
        targets.all_namespaces,
        len(command.request.sites) > 1,
    )
    out.write_exactly(report.diff)
    if view.objects and (report.as_asked or report.changed):
        try:
            out.write(render(report.objects, view.objects))
        except Fault as fault:
            report.fail(fault)
