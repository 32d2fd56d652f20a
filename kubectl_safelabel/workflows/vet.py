"""The safeguards between a plan and its first write: rehearse, look at the impact, confirm."""

from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.report.report import Result
from kubectl_safelabel.impact.relabels import Cause
from kubectl_safelabel.workflows.impact import Findings, Impact
from kubectl_safelabel.workflows.rehearse import rehearse
from kubectl_safelabel.workflows.run import Run


def vet(run: Run, changes: list[Change]) -> None:
    """What --partial leaves is another run, which may do another harm, so it is vetted in turn."""
    options, impact = run.options, Impact(run, changes)
    unvetted, may_ask = changes, options.dry_run == "none"
    while run.may_go_on:
        if options.dry_run == "server" or (options.dry_run == "none" and options.preflight):
            rehearse(run, unvetted)
        findings = impact.findings() if options.impact and run.may_go_on else {}
        harms = {f: causes for f, causes in findings.items() if f.severity is Severity.DISRUPTIVE}
        if not harms or options.yes or (may_ask and _confirmed(run, changes, findings)):
            run.report.add(findings)
            return
        run.report.add(harms if options.partial else findings)
        unvetted, may_ask = _reject(changes, harms), False


def _confirmed(run: Run, changes: list[Change], impact: Findings) -> bool:
    findings = [*run.report.findings, *impact, *consequences(changes)]
    if run.options.warnings_as_errors and any(f.severity is Severity.WARNING for f in findings):
        return False  # No answer would let this run go on.
    return run.hooks.confirm(findings, run.cluster.context, run.cluster.server)


def _reject(changes: list[Change], harms: Findings) -> list[Change]:
    """Returns the changes that lost a row."""
    harm_of = {cause: harm for harm, causes in reversed(harms.items()) for cause in causes}
    cut: dict[Change, None] = {}
    for change in changes:
        for row in change.pending:
            if harm := harm_of.get(Cause(change.ref, row.key)):
                change.refuse(Result.REJECTED, f"disruptive ({harm.message}); add --yes to go ahead", [row])
                cut[change] = None
    assert cut, "a harm has no row that causes it"
    return list(cut)
