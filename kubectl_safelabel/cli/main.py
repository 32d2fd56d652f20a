"""Running a command line, from parsing it to choosing the exit code."""

import signal
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence

from kubectl_safelabel import __version__
from kubectl_safelabel.cli import exit_codes
from kubectl_safelabel.cli.command import Command, to_command
from kubectl_safelabel.cli.modes import Modes
from kubectl_safelabel.cli.parser import detached_values, parse, without_secrets
from kubectl_safelabel.cli.prompt import Prompt, is_interactive
from kubectl_safelabel.cli.show import FinishedRun, show
from kubectl_safelabel.cli.signals import Signals
from kubectl_safelabel.core.report.errors import Interrupted, ReportedError, UsageError, out_of_memory
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import escaped, quoted
from kubectl_safelabel.history import new_run
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.formats import check_format
from kubectl_safelabel.output.messages import print_finding
from kubectl_safelabel.output.progress import Progress
from kubectl_safelabel.stores.workers import Workers

_REQUEST_LOG_LEVEL = 6


def main(argv: Sequence[str]) -> int:
    """Run the plugin with these arguments, and return the exit code."""
    out, err = Stream(sys.stdout), Stream(sys.stderr)
    try:
        if argv and argv[0] == "--complete":  # The completion scripts pass this, with a half-typed line.
            from kubectl_safelabel.cli.completion import complete

            out.line("\n".join(complete(argv[1:])))
            return exit_codes.AS_ASKED
        flags = parse(argv)
        if answer := _about_the_plugin(flags, argv):
            out.line(answer)
            return exit_codes.AS_ASKED
        return _execute(to_command(flags), argv, flags.reason, out, err)
    except ReportedError as error:
        print_finding(error.finding, err)
        return exit_codes.REFUSED
    except UsageError as error:
        hints = "".join(f"; for a flag's value, write {joined}" for joined in detached_values(argv).values())
        err.line(f"error: {escaped(str(error))}{hints}\nSee 'kubectl safelabel -h' for usage.")
        return exit_codes.USAGE


def _about_the_plugin(flags: Namespace, argv: Sequence[str]) -> str | None:
    """Carry out --help, --version or --install-completion and return its text, or else return None."""
    if flags.help:
        from kubectl_safelabel.cli.help import SHORT_HELP, help_text

        return (help_text() if any(word.startswith("--help") for word in argv) else SHORT_HELP).rstrip()
    if flags.version:
        return f"kubectl-safelabel {__version__}"
    if flags.install_completion:
        from kubectl_safelabel.cli.completion import HELPERS, install_helpers

        return f"Wrote {' and '.join(HELPERS)} to {install_helpers()}"
    return None


def _execute(command: Command, argv: Sequence[str], reason: str | None, out: Stream, err: Stream) -> int:
    """Run the command, print its report even after an error or a signal, and return the exit code."""
    if command.view.objects:
        check_format(command.view.objects)
    command = command._replace(
        options=command.options._replace(is_interactive=is_interactive(command, out, err))
    )
    verbose = command.options.verbosity >= _REQUEST_LOG_LEVEL
    progress = Progress(Stream(None) if verbose else err)
    prompt = Prompt(command, err, progress)
    report = Report(command.options.dry_run, run=new_run(without_secrets(argv), reason))
    report.add(command.notes)
    workers = Workers(command.options.concurrency, report.stop, progress.show)
    signals = Signals(report)
    modes = Modes(command, report, workers, err.line if verbose else lambda _: None, prompt)
    outcome = None
    try:
        with signals:
            outcome = modes.run()
    except ReportedError as error:
        report.fail(error)
    except MemoryError:
        report.fail(out_of_memory())
    except Interrupted:
        report.stop.set()
    finally:
        progress.clear()
    if not report.is_writing and not any(row.changed for row in report.rows):
        report.also_changed = []  # The rehearsal predicted these, but no patch was sent.
    if signals.caught:
        report.fail(ReportedError("interrupted", f"stopped by {signal.Signals(signals.caught).name}"))
    if not report.as_asked:
        report.add(_detached_value_notes(argv, report))
    show(FinishedRun(command, report, outcome), out, err, prompt.shown)
    return exit_codes.exit_code(report, signals.caught)


def _detached_value_notes(argv: Sequence[str], report: Report) -> Iterator[Finding]:
    for word, joined in detached_values(argv).items():
        if all(row.suggestion != joined for row in report.rows):
            message = f"{quoted(word)} was read as a type or a name, and not as the value of a flag"
            yield Finding(Severity.NOTE, "ignored-flag", message, f"try {joined}")
