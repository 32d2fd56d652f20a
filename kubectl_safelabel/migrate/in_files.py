"""`--migrate --in-place`, which makes one step in each call, since each must be deployed before the next.

The step is planned on the objects that the overlays really build, and made in their source files.
"""

from collections.abc import Iterable

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.key_sources import KeySource
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import Entry, Finding, Identity, Place, Severity
from kubectl_safelabel.core.report.gates import Gates
from kubectl_safelabel.core.report.report import Report, StepRun
from kubectl_safelabel.manifests.kustomize.rewriting import Action
from kubectl_safelabel.migrate.plan.leftovers import leftover_findings, repairs
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.source_leftovers import copy_errors, skipped_rows
from kubectl_safelabel.migrate.plan.source_steps import SourceStep, SourceSteps
from kubectl_safelabel.migrate.plan.steps import COPY, MOVE_SELECTORS, REMOVE
from kubectl_safelabel.migrate.state import MigrationReader
from kubectl_safelabel.stores.files.migrating import MigratingRepository
from kubectl_safelabel.workflows.edit import Confirm, EditRun

_ACTIONS = {COPY: Action.COPY, MOVE_SELECTORS: Action.RENAME, REMOVE: Action.REMOVE}


class FileMigration:
    """One call of a migration in files."""

    def __init__(self, request: LabelRequest, move: KeyMove, options: Options, report: Report) -> None:
        self._request, self._move, self._options, self._report = request, move, options, report
        self.store = MigratingRepository(request, move, options, report)

    def run(self, confirm: Confirm) -> list[Json]:
        """Make the next step in the files, and return the edited objects."""
        self._report.steps = []
        steps = self._read()
        if not (steps and self._report.may_go_on(partial=False)):
            return []
        self._report.rows = []
        planned = steps.next_step()
        if planned and planned.step.number == MOVE_SELECTORS:
            self._add_placed(repairs(steps.migration))
        objects = self._make(planned, confirm) if planned else []
        if not planned or planned.step.number == REMOVE:
            self._report_leftovers(steps, planned.sources if planned else [])
        return objects

    def _read(self) -> SourceSteps | None:
        """Return what is left to do, or None if an overlay cannot be built. Report what stands in the way."""
        traced, targets = self.store.trace(), self._request.targets
        if traced.errors:
            self._report.add(traced.errors)
            return None
        picked = frozenset(Ref.of(body) for body in traced.objects if targets.picks(body))
        scope = MigrationScope(None, picked if targets.picks_some else None, self._options.recreate)
        migration = MigrationReader(self._move, scope, self.store, self._options, self._report).read()
        steps = SourceSteps(migration, traced.objects, traced.sources, self.store.is_copied)
        self._add_placed(copy_errors(steps))
        return steps

    def _make(self, planned: SourceStep, confirm: Confirm) -> list[Json]:
        step, report = planned.step, self._report
        self.store.begin_step(_ACTIONS[step.number], planned.companions, planned.changed)
        targets = [
            target._replace(file=self.store.place_of(Entry(target.ref)).file) for target in step.targets
        ]
        # --recreate is the user's answer to the question about an immutable field.
        answered = {"immutable-selector"} if self._options.recreate else set()
        gates = self._options.gates._replace(allow=self._options.gates.allow | answered)
        objects = EditRun(targets, self.store, self._options._replace(gates=gates), report).run(confirm)
        report.mark(Gates(allow=frozenset(answered)).marked)
        for row in report.rows:
            row.step = step.number
        report.steps = [StepRun(step.number)]
        message = f"this is step {step.number} of 3, to {step}; {_what_follows(planned)}"
        report.add([Finding(Severity.NOTE, "migrating", message)])
        return objects

    def _report_leftovers(self, steps: SourceSteps, edited: list[KeySource]) -> None:
        for row in skipped_rows(steps, edited):
            row.file = row.object and self.store.place_of(Entry(row.object, row.field, row.key)).file
            self._report.rows.append(row)
        self._add_placed(leftover_findings(steps.migration, self._options.rules))

    def _add_placed(self, findings: Iterable[Finding]) -> None:
        """Add the findings, each at its line. Every overlay repeats a finding about its base."""
        unique: dict[tuple[Identity, Place], Finding] = {}
        for finding in findings:
            placed = finding.at(self.store.place_of(finding.entry)) if finding.entry else finding
            unique.setdefault((placed.identity._replace(object=None), placed.place), placed)
        self._report.add(unique.values())


def _what_follows(planned: SourceStep) -> str:
    """Return what the user has to do with this step."""
    if planned.step.number == REMOVE:
        return "it is the last"
    if planned.step.number == MOVE_SELECTORS and planned.needs_recreating:
        return (
            "it changes fields that the server keeps immutable, so run --recreate -f PATH, or"
            " --recreate -k DIR, before you deploy it; then wait for its rollouts before the next"
        )
    return "deploy it, and wait for its rollouts, before the next"
