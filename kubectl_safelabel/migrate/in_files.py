"""`--migrate --in-place`, which makes one step in each call, since each must be deployed before the next."""

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.report.report import Report, StepRun
from kubectl_safelabel.migrate.plan.leftovers import leftover_findings, leftover_rows
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.steps import REMOVE
from kubectl_safelabel.migrate.state import MigrationReader
from kubectl_safelabel.stores.store import Store
from kubectl_safelabel.workflows.edit import Confirm, EditRun


def migrate_files(
    request: LabelRequest, move: KeyMove, store: Store, options: Options, report: Report, confirm: Confirm
) -> list[Json]:
    """Make the next step in the files, and return the edited objects."""
    picked = store.read([request._replace(intents=())])
    scope = MigrationScope(None, frozenset(own.ref for own in picked) if request.targets.picks_some else None)
    migration = MigrationReader(move, scope, store, options, report).read()
    step, objects, report.rows = migration.next_step(), [], []
    report.steps = []
    if step and report.may_go_on(partial=False):
        targets = [own._replace(file=store.place_of(Entry(own.ref)).file) for own in step.targets]
        objects = EditRun(targets, store, options, report).run(confirm)
        for row in report.rows:
            row.step = step.number
        report.steps.append(StepRun(step.number))
        then = (
            "deploy it, and wait for its rollouts, before the next"
            if step.number < REMOVE
            else "it is the last"
        )
        report.add(
            [Finding(Severity.NOTE, "migrating", f"this is step {step.number} of 3, to {step}; {then}")]
        )
    if not step or step.number == REMOVE:
        for row in leftover_rows(migration):
            row.file = row.object and store.place_of(Entry(row.object)).file
            report.rows.append(row)
        findings = leftover_findings(migration, options.rules)
        report.add(own.at(store.place_of(own.entry)) if own.entry else own for own in findings)
    return objects
