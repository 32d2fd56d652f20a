"""The options that decide which findings stop a run."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import listed


class Gates(NamedTuple):
    """The values of --warnings-as-errors, --fail-on and --allow. The last two hold finding codes."""

    warnings_as_errors: bool = False
    fail_on: frozenset[str] = frozenset()
    allow: frozenset[str] = frozenset()
    # Each code of an --allow CODE:TYPE/NAME, with a test for the object that it names.
    waivers: tuple[tuple[str, Callable[[Ref], bool]], ...] = ()

    def allows(self, code: str, *objects: Ref) -> bool:
        """Return True if --allow names the code, for everything or for each of these objects."""
        named = [is_named for waived, is_named in self.waivers if waived == code]
        return code in self.allow or (
            bool(objects) and all(any(test(ref) for test in named) for ref in objects)
        )

    def lets_pass(self, finding: Finding) -> bool:
        return self.allows(finding.code, *filter(None, [finding.object]), *finding.others)

    def marked(self, finding: Finding) -> Finding:
        """Return the finding, marked as allowed if --allow covers it."""
        return finding._replace(allowed=True) if self.lets_pass(finding) else finding

    def violation(self, findings: Iterable[Finding]) -> ReportedError | None:
        """Return the error that stops the run because of these findings, or None."""
        counted = [finding for finding in findings if not (self.lets_pass(finding) or finding.is_annotated)]
        if codes := sorted({finding.code for finding in counted} & self.fail_on):
            return ReportedError("fail-on", f"--fail-on is set for {listed(codes, len(codes))}")
        if self.warnings_as_errors and any(
            finding.severity is Severity.WARNING and not finding.is_implied for finding in counted
        ):
            return ReportedError("warnings-as-errors", "--warnings-as-errors is set, and there are warnings")
        return None

    def enforce(self, report: Report) -> None:
        """Add an error and stop the run, if a finding fails it under --warnings-as-errors or --fail-on."""
        if error := self.violation(report.findings):
            report.fail(error)
            report.stop.set()

    def needs_confirming(self, finding: Finding) -> bool:
        """Return True if the finding is disruptive and is not allowed."""
        return (finding.severity is Severity.DISRUPTIVE or finding.asks_first) and not self.lets_pass(finding)
