"""The exit codes, and which of them a run gets."""

from kubectl_safelabel.core.report.report import Report

AS_ASKED = 0
REFUSED = 1
USAGE = 2
UNREACHABLE = 3
PARTLY_DONE = 4
SIGNAL_BASE = 128


def exit_code(report: Report, signal: int | None) -> int:
    """Return the exit code for the report, or for the signal that stopped the run."""
    if signal:
        return SIGNAL_BASE + signal
    if report.as_asked:
        return AS_ASKED
    if report.changed and not report.diff:
        return PARTLY_DONE
    return UNREACHABLE if report.unreachable else REFUSED
