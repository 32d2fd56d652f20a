"""Which findings stop a run."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report


class Gates(NamedTuple):
    warnings_as_errors: bool = False

    def objection(self, findings: Iterable[Finding]) -> Fault | None:
        if self.warnings_as_errors and any(finding.severity is Severity.WARNING for finding in findings):
            return Fault("warnings-as-errors", "--warnings-as-errors is set, and there are warnings")
        return None

    def enforce(self, report: Report) -> None:
        if fault := self.objection(report.findings):
            report.fail(fault)
            report.stop.set()
