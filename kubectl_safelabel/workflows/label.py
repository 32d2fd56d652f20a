"""The flow: read, prepare, confirm, execute."""

from collections.abc import Callable

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.plan.subjects import Subject, with_stored_keys
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.workflows.execute import execute
from kubectl_safelabel.workflows.prepare import Plan, Preparation

# Shows the findings, and asks whether to go ahead there.
Confirm = Callable[[list[Finding], list[Change], str], bool]


def label(subjects: list[Subject], store: Store, options: Options, report: Report, confirm: Confirm) -> None:
    """Wherever the subjects came from."""
    if options.policy.resource_version and len(subjects) > 1:
        raise UsageError(f"--resource-version is for one object, and these targets are {len(subjects)}")
    changes = [Change(subject, options.policy) for subject in with_stored_keys(subjects)]
    report.rows = [row for change in changes for row in change.rows]
    preparation = Preparation(changes, store, options, report)
    plan = preparation.plan(changes)
    if plan.harms and not (options.yes or _confirmed(plan, store, options, report, confirm)):
        plan = preparation.without_harms(plan)
    report.add(plan.findings)
    execute(plan, store, options, report)


def _confirmed(plan: Plan, store: Store, options: Options, report: Report, confirm: Confirm) -> bool:
    findings = [*report.findings, *plan.findings, *consequences(plan.changes, report.home)]
    # Nobody is asked if no answer would let the run go on.
    return (
        options.dry_run == "none"
        and not options.gates.objection(findings)
        and confirm(findings, plan.changes, store.where)
    )
