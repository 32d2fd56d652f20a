"""The flow: read, prepare, confirm, execute."""

from collections.abc import Callable

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.plan.target_objects import TargetObject, with_stored_keys
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.workflows.execute import execute
from kubectl_safelabel.workflows.prepare import Plan, Preparation

# Shows the findings, and asks whether to go ahead there.
Confirm = Callable[[list[Finding], list[ObjectChange], str], bool]


def label(
    target_objects: list[TargetObject], store: Store, options: Options, report: Report, confirm: Confirm
) -> None:
    """Wherever the subjects came from."""
    if options.rules.resource_version and len(target_objects) > 1:
        raise UsageError(f"--resource-version is for one object, and these targets are {len(target_objects)}")
    changes = [
        ObjectChange(target_object, options.rules) for target_object in with_stored_keys(target_objects)
    ]
    report.rows = [row for change in changes for row in change.rows]
    preparation = Preparation(changes, store, options, report)
    plan = preparation.plan(changes)
    if plan.disruptions and not (options.yes or _confirmed(plan, store, options, report, confirm)):
        plan = preparation.without_disruptions(plan)
    report.add(plan.findings)
    execute(plan, store, options, report)


def _confirmed(plan: Plan, store: Store, options: Options, report: Report, confirm: Confirm) -> bool:
    findings = [*report.findings, *plan.findings, *consequences(plan.changes, report.home)]
    # Nobody is asked if no answer would let the run go on.
    return (
        options.dry_run == "none"
        and not options.gates.violation(findings)
        and confirm(findings, plan.changes, store.where)
    )
