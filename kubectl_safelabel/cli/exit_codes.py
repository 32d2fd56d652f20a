"""The exit code follows from the report."""

from kubectl_safelabel.core.report.report import Report

AS_ASKED = 0
REFUSED = 1
USAGE = 2
UNREACHABLE = 3
PARTLY_DONE = 4
SIGNAL_BASE = 128


def exit_code(report: Report, signal: int | None) -> int:
    if signal:
        return SIGNAL_BASE + signal
    if report.as_asked:
        return AS_ASKED
    if report.changed:
        return PARTLY_DONE
    return UNREACHABLE if report.unreachable else REFUSED
