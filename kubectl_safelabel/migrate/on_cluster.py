"""`--migrate` on a cluster: a loop that finds the next step, runs it as an ordinary edit, and waits."""

import dataclasses
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from kubectl_safelabel import history
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, State
from kubectl_safelabel.core.text import counted, quoted
from kubectl_safelabel.migrate.plan.beyond_scope import beyond_scope
from kubectl_safelabel.migrate.plan.leftovers import (
    deployed_from_git,
    leftover_findings,
    leftover_rows,
    repairs,
)
from kubectl_safelabel.migrate.plan.rollouts import starts_a_rollout
from kubectl_safelabel.migrate.plan.steps import COPY, Migration, Step
from kubectl_safelabel.migrate.state import MigrationReader
from kubectl_safelabel.migrate.targets import scope_of
from kubectl_safelabel.migrate.waiting import ShowProgress, wait_for
from kubectl_safelabel.stores.store import ClusterStore, with_lists
from kubectl_safelabel.workflows.edit import EditRun, Impact

# Shows the plan's rows and findings and the lines that sum it up, and asks whether to go ahead in a place.
Approve = Callable[[Report, list[str], str], bool]


class PlannedStep(NamedTuple):
    """A step that has been rehearsed and judged, as far as that can be done before the earlier steps."""

    step: Step
    run: EditRun
    report: Report
    impact: Impact


class MigrationRun:
    """One run of `--migrate`. The rows of all its steps are left in the report."""

    def __init__(
        self, request: LabelRequest, move: KeyMove, store: ClusterStore, options: Options, report: Report
    ) -> None:
        self._store, self._options, self._report = store, options, report
        self._reader = MigrationReader(
            move, scope_of(request.targets, move, store, report), store, options, report
        )
        # The answer to the plan covers the harms that the plan showed, and no others.
        again = "the plan did not show this; run --migrate again to see it"
        real = options._replace(yes=False, is_interactive=False, how_to_confirm=again)
        self._step_options = real if options.dry_run == "none" else options
        self._shown: set[Hashable] = set()
        self._written: set[tuple[Ref, str, str]] = set()
        report.rows, report.steps = [], []

    def run(self, approve: Approve, progress: ShowProgress) -> None:
        """Plan all the steps, ask once, and then make them."""
        report = self._report
        if report.refused:
            return
        migration = self._reader.read()
        rules, cache = self._options.rules, migration.cache
        report.add(with_lists(cache, self._store, report.stop, lambda: list(beyond_scope(migration, rules))))
        report.add([*deployed_from_git(migration), *repairs(migration), *cache.gaps()])
        plan, outcome = self._plan(migration)
        if self._options.dry_run != "none":
            self._finish_dry_run(plan, outcome)
            return
        deadline = time.monotonic() + self._options.timeout
        while not (plan or report.stop.is_set()) and (awaited := migration.awaited()):
            wait_for(awaited, self._store, deadline, report.stop, progress)
            plan, outcome = self._plan(migration := self._reader.read())
        if not plan:
            self._report_leftovers(migration)
        elif self._is_approved(plan, outcome, approve):
            report.is_writing = True
            # Only with --yes, and only for the first step, are the objects of the plan still freshly read.
            if plan[0].step.number != COPY or not self._options.yes:
                self._go_on(self._reader.read(), progress)
            elif self._finish(plan[0]):
                self._go_on(self._read_after(plan[0].step, progress), progress)

    def _plan(self, migration: Migration) -> tuple[list[PlannedStep], Migration]:
        """Return every step that is left, and the migration as those steps are expected to leave it."""
        plan, rehearsed = list[PlannedStep](), set[Ref]()
        step = migration.next_step()
        if not (step and step.number == COPY) and migration.awaited():
            step = (migration := self._reader.after(migration)).next_step()
        while step and (not plan or step.order > plan[-1].step.order):
            if step.number == COPY or self._options.dry_run == "client":
                planned = self._foresee(step, migration, self._step_options)
            else:
                # A later patch may rest on an earlier one, so only each object's first can be rehearsed now.
                # That is enough to learn whether the user may patch it.
                planned = self._foresee(step, migration, self._step_options._replace(dry_run="client"))
                self._store.rehearse(
                    [
                        own
                        for own in planned.run.changes
                        if own.ref not in rehearsed and self._options.rehearses
                    ]
                )
            plan.append(planned)
            self._report.add(repairs(migration))
            if planned.report.refused:
                break
            rehearsed.update(change.ref for change in planned.run.changes)
            migration = self._reader.after(migration, [change.preview() for change in planned.run.changes])
            step = migration.next_step()
        self._store.report_to(self._report)
        return plan, migration

    def _foresee(self, step: Step, migration: Migration, options: Options) -> PlannedStep:
        main, fresh = self._report, history.new_run("", None)
        run_info = main.run and main.run._replace(id=fresh.id, time=fresh.time)
        report = Report(main.dry_run, main.server, run=run_info, stop=main.stop)
        self._store.report_to(report)
        run = EditRun(step.targets, self._store, options, report, migration.cache)
        for row in report.rows:
            row.step = step.number
        return PlannedStep(step, run, report, run.foresee())

    def _is_approved(self, plan: list[PlannedStep], outcome: Migration, approve: Approve) -> bool:
        """Show the plan and return True if it may go ahead. If not, report it as not written."""
        shown = Report("client")
        shown.add(self._report.findings)
        for planned in plan:
            shown.rows += (
                dataclasses.replace(row, state=State.SETTLED, stored=row.requested)
                for row in planned.report.rows
            )
            shown.add([*planned.report.findings, *planned.impact])
        shown.rows += leftover_rows(outcome)
        leftovers = list(leftover_findings(outcome, self._options.rules))
        violation = self._options.gates.violation([*shown.findings, *leftovers])
        shown.add([] if self._options.yes else leftovers)  # They are reported again at the end.
        is_refused = violation or any(planned.report.refused for planned in plan)
        if not is_refused and approve(shown, list(map(_summary, plan)), self._store.where):
            self._shown = set(map(_harm, shown.findings))
            return True
        self._report_unwritten(plan)
        self._report.add([violation.finding] if violation else [])
        for row in () if is_refused else self._report.rows:
            row.refuse(
                NotWritten(Result.REJECTED, "not confirmed; add --yes to go ahead", is_unconfirmed=True)
            )
        return False

    def _finish_dry_run(self, plan: list[PlannedStep], outcome: Migration) -> None:
        if any(planned.report.refused for planned in plan):
            self._report_unwritten(plan)
            return
        for planned in plan:
            self._finish(planned)
        self._report_leftovers(outcome)

    def _report_unwritten(self, plan: list[PlannedStep]) -> None:
        for planned in plan:
            self._report.rows += planned.report.rows
            self._report.add([*planned.report.findings, *planned.impact])

    def _go_on(self, migration: Migration, progress: ShowProgress) -> None:
        """Make each step that is left, on freshly read objects, and wait wherever waiting will help."""
        deadline = time.monotonic() + self._options.timeout
        while not self._report.stop.is_set():
            self._check_nothing_is_undone(migration)
            step, awaited = migration.next_step(), migration.awaited()
            # Neither a copy nor a repair gains anything from a finished rollout.
            if step and (step.number == COPY or migration.repaired or not awaited):
                if not self._finish(self._foresee(step, migration, self._step_options)):
                    return
                migration = self._read_after(step, progress)
                deadline = time.monotonic() + self._options.timeout
            elif awaited:
                wait_for(awaited, self._store, deadline, self._report.stop, progress)
                migration = self._reader.read()
            else:
                self._report_leftovers(migration)
                return

    def _read_after(self, step: Step, progress: ShowProgress) -> Migration:
        """Wait for the rollouts that a step has started, and return the migration as it is then.

        Lists are read one by one, so only a read that starts after a rollout is sure to show its end in all.
        """
        rolling = [target.body for target in step.targets if starts_a_rollout(target)]
        wait_for(rolling, self._store, time.monotonic() + self._options.timeout, self._report.stop, progress)
        return self._reader.read()

    def _check_nothing_is_undone(self, migration: Migration) -> None:
        """Raise if the objects need an edit that this run has already made."""
        for write in migration.writes:
            ref = Ref.of(write.body)._replace(uid=None)
            for edit in write.edits:
                if (ref, edit.field, edit.key) in self._written:
                    message = (
                        f"{ref}: something has undone this run's change to {quoted(edit.key)} in {edit.field}"
                    )
                    fix = "change whatever manages that object, and run the same command again to repair it"
                    raise ReportedError("stuck", message, fix)

    def _finish(self, planned: PlannedStep) -> bool:
        """Write one step, add it to the migration's report, and return True if all of it went through."""
        report, gates = planned.report, self._options.gates
        self._store.report_to(report)
        try:
            planned.run.finish(
                planned.impact,
                lambda findings, *_: all(
                    _harm(own) in self._shown for own in findings if gates.needs_confirming(own)
                ),
            )
        finally:
            self._store.report_to(self._report)
            self._report.include(report, planned.step.number)
        changed = (row for row in report.rows if row.changed)
        self._written.update(
            (row.object._replace(uid=None), row.field, row.key) for row in changed if row.object
        )
        return report.as_asked

    def _report_leftovers(self, migration: Migration) -> None:
        self._report.rows += leftover_rows(migration)
        self._report.add(leftover_findings(migration, self._options.rules))


def _harm(finding: Finding) -> Hashable:
    return finding.severity, finding.code, finding.object


def _summary(planned: PlannedStep) -> str:
    step, labels = planned.step, counted(len(planned.report.rows), "label")
    rollouts = counted(sum(map(starts_a_rollout, step.targets)), "rollout")
    return (
        f"Step {step.number}, to {step}: {labels} on {counted(len(step.targets), 'object')}, and {rollouts}."
    )
