"""Which findings stop a run, and with which error."""

import pytest

from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.gates import Gates

WARNING, NOTE = Finding(Severity.WARNING, "w", "a warning"), Finding(Severity.NOTE, "n", "a note")
BY_WARNING = ("warnings-as-errors", "--warnings-as-errors is set, and there are warnings")


@pytest.mark.parametrize(
    ("gates", "findings", "error"),
    [
        (Gates(), [WARNING, NOTE], None),
        (Gates(warnings_as_errors=True), [NOTE], None),
        (Gates(warnings_as_errors=True), [NOTE, WARNING], BY_WARNING),
        (Gates(warnings_as_errors=True, allow=frozenset({"w"})), [WARNING], None),
        (Gates(warnings_as_errors=True), [WARNING.annotated(True)], None),
        (Gates(warnings_as_errors=True), [WARNING._replace(is_implied=True)], None),
        (Gates(fail_on=frozenset({"n"})), [WARNING], None),
        (Gates(True, frozenset({"n"})), [WARNING, NOTE], ("fail-on", "--fail-on is set for n")),
    ],
)
def test_the_error_names_the_gate_that_stops_the_run(gates, findings, error):
    violation = gates.violation(findings)
    assert (violation and (violation.finding.code, violation.finding.message)) == error


def test_every_code_that_fails_the_run_is_named():
    findings = [NOTE._replace(code=code) for code in "dcbaa"]
    violation = Gates(fail_on=frozenset("abcde")).violation(findings)
    assert violation.finding.message == "--fail-on is set for a, b, c and d"
