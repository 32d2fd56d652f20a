"""Asking whether to go ahead with a disruptive change."""

import sys

from kubectl_safelabel.cli.command import Command, Format
from kubectl_safelabel.cli.show import for_the_screen, print_rows
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import counted, escaped
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.messages import print_findings
from kubectl_safelabel.output.progress import Progress


def is_interactive(command: Command, out: Stream, err: Stream) -> bool:
    """Return True if a person is reading the table of a real run, and so no script is using the output."""
    is_watched = out.is_terminal and command.view.format is Format.TABLE
    return is_watched and command.options.dry_run == "none" and _can_ask(command.options, err)


def _can_ask(options: Options, err: Stream) -> bool:
    return not options.stdin_is_taken and err.is_terminal and bool(sys.stdin and sys.stdin.isatty())


class Prompt:
    """The question before a disruptive change. `shown` holds the findings that were printed with it."""

    def __init__(self, command: Command, err: Stream, progress: Progress) -> None:
        self.shown: set[Finding] = set()
        self._command, self._options, self._err, self.progress = command, command.options, err, progress

    def confirm(self, findings: list[Finding], changes: list[ObjectChange], where: str) -> bool:
        """Show the findings and return True if the user agrees. Without a terminal, return False."""
        if not _can_ask(self._options, self._err):
            return False
        self.progress.clear()
        self.shown.update(findings)
        rows = [row for change in changes for row in change.rows]
        print_findings(for_the_screen(findings, self._command, rows), self._err, fold=True)
        if self._options.partial:
            self._err.line("With --partial, the labels that are not disruptive are written either way.")
        counts = [len(change.pending) for change in changes if change.pending]
        self._err.line(f"{counted(sum(counts), 'label')} on {counted(len(counts), 'object')} will change.")
        return self._agrees(where)

    def approve(self, plan: Report, steps: list[str], where: str) -> bool:
        """Show the plan of a migration or a recreate, and return True if the user agrees or passed --yes."""
        if not (self._options.yes or _can_ask(self._options, self._err)):
            return False
        self.progress.clear()
        if not self._options.yes:  # Otherwise the same table follows in a moment, with the results.
            print_rows(plan, self._command, self._err)
        self.shown.update(plan.findings)
        print_findings(for_the_screen(plan.findings, self._command, plan.rows), self._err, fold=True)
        self._err.write(
            "" if self._command.view.table.quiet else "".join(f"{escaped(step)}\n" for step in steps)
        )
        return self._options.yes or self._agrees(where)

    def show_progress(self, doing: str, done: int, total: int) -> None:
        """Replace the progress line."""
        self.progress.show(doing, done, total)

    def say_done(self, text: str) -> None:
        """On a terminal, leave a line that says which step is over."""
        if self._err.is_terminal and not self._command.view.table.quiet:
            self.progress.clear()
            self._err.line(text)

    def _agrees(self, where: str) -> bool:
        self._err.write(f"Go ahead {where}? [y/N] ")
        return self._answer() in (b"y", b"yes")

    def _answer(self) -> bytes:
        line = b""
        try:
            line = sys.stdin.buffer.readline()
        finally:
            if not line.endswith(b"\n"):  # The input ended, or a signal came.
                line = b""
                self._err.line("")
        return line.strip().lower()
