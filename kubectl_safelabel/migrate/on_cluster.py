"""`--migrate` on a cluster: a loop that finds the next step, makes it, and waits."""

import time
from collections.abc import Hashable
from typing import NamedTuple

from kubectl_safelabel import history
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.patch import patched
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import counted, quoted
from kubectl_safelabel.migrate.person import NOT_CONFIRMED, Person, as_planned
from kubectl_safelabel.migrate.plan.beyond_scope import beyond_scope
from kubectl_safelabel.migrate.plan.leftovers import (
    deployed_from_git,
    leftover_findings,
    leftover_rows,
    repairs,
)
from kubectl_safelabel.migrate.plan.recreation import Recreation
from kubectl_safelabel.migrate.plan.rollouts import starts_a_rollout
from kubectl_safelabel.migrate.plan.steps import COPY, MOVE_SELECTORS, Migration, Step
from kubectl_safelabel.migrate.recreating import RecreateRun
from kubectl_safelabel.migrate.resuming import Resumer
from kubectl_safelabel.migrate.state import MigrationReader
from kubectl_safelabel.migrate.targets import namespace_of, scope_of
from kubectl_safelabel.migrate.waiting import wait_for
from kubectl_safelabel.stores.store import ClusterStore, with_lists
from kubectl_safelabel.workflows.edit import EditRun, Impact


class PlannedStep(NamedTuple):
    """A step that has been rehearsed and judged, as far as that can be done before the earlier steps."""

    step: Step
    run: EditRun | RecreateRun
    report: Report
    impact: Impact

    def previews(self) -> list[Json]:
        """Return the step's objects as it will leave them."""
        if isinstance(self.run, EditRun):
            return [change.preview() for change in self.run.changes]
        return [recreation.wanted for recreation in self.run.recreations.values()]

    def __str__(self) -> str:
        step, objects = self.step, len(self.step.targets)
        if step.recreates:
            return f"Step {step.number}, to {step}: {counted(objects, 'workload')} deleted and created again."
        labels, rollouts = len(self.report.rows), sum(map(starts_a_rollout, step.targets))
        work = (
            f"{counted(labels, 'label')} on {counted(objects, 'object')}, and {counted(rollouts, 'rollout')}"
        )
        return f"Step {step.number}, to {step}: {work}."


class MigrationRun:
    """One run of `--migrate`. The rows of all its steps are left in the report."""

    def __init__(
        self,
        targets: Targets,
        move: KeyMove,
        store: ClusterStore,
        options: Options,
        report: Report,
        person: Person,
    ) -> None:
        self._targets, self._move = targets, move
        self._store, self._options, self._report, self._person = store, options, report, person
        # The answer to the plan covers the harms that the plan showed, and no others.
        again = "the plan did not show this; run --migrate again to see it"
        real = options._replace(yes=False, is_interactive=False, how_to_confirm=again)
        self._step_options = real if options.dry_run == "none" else options
        self._shown: set[Hashable] = set()
        self._written: set[tuple[Ref, str, str]] = set()
        report.rows, report.steps = [], []

    def run(self) -> None:
        """Finish any recreate that was cut short, plan all the steps, ask once, and then make them."""
        store, options, report = self._store, self._options, self._report
        resumer = Resumer([namespace_of(self._targets, store)], lambda _: True, store, options, report)
        try:
            may_go_on = resumer.resume(self._person)
        finally:
            for row in report.rows:
                row.step = MOVE_SELECTORS
        if may_go_on:
            scope = scope_of(self._targets, self._move, store, report)._replace(recreates=options.recreate)
            self._reader = MigrationReader(self._move, scope, store, options, report)
            if not report.refused:
                self._migrate(self._reader.read())
                resumer.tidy_up()

    def _migrate(self, migration: Migration) -> None:
        report, rules, cache = self._report, self._options.rules, migration.cache
        report.add(with_lists(cache, self._store, report.stop, lambda: list(beyond_scope(migration, rules))))
        report.add([*deployed_from_git(migration), *cache.gaps()])
        plan, outcome = self._plan(migration)
        if self._options.dry_run != "none":
            self._finish_dry_run(plan, outcome)
            return
        deadline = self._deadline()
        while not (plan or report.stop.is_set()) and (awaited := migration.awaited()):
            wait_for(awaited, self._store, deadline, report.stop, self._person)
            plan, outcome = self._plan(migration := self._reader.read())
        if not plan:
            self._report_leftovers(migration)
        elif self._is_approved(plan, outcome):
            report.is_writing = True
            # Only with --yes, and only for the first step, are the objects of the plan still freshly read.
            if plan[0].step.number != COPY or not self._options.yes:
                self._go_on(self._reader.read())
            elif self._finish(plan[0]):
                self._go_on(self._read_after(plan[0].step))

    def _plan(self, migration: Migration) -> tuple[list[PlannedStep], Migration]:
        """Return every step that is left, and the migration as those steps are expected to leave it."""
        plan, rehearsed = list[PlannedStep](), set[Ref]()
        step = migration.next_step()
        if not (step and step.number == COPY) and migration.awaited():
            step = (migration := self._reader.after(migration)).next_step()
        while step and (not plan or step.order > plan[-1].step.order):
            plan.append(planned := self._plan_step(step, migration, rehearsed))
            self._report.add(repairs(migration))
            if planned.report.refused:
                break
            rehearsed.update(target.ref for target in step.targets)
            migration = self._reader.after(migration, planned.previews())
            step = migration.next_step()
        else:
            # Every workload is checked before any is deleted, also one whose selector cannot move yet.
            if held := migration.held_recreations():
                self._report.add(
                    self._foresee(held, migration, self._step_options, is_last=False).report.findings
                )
        self._store.report_to(self._report)
        return plan, migration

    def _plan_step(self, step: Step, migration: Migration, rehearsed: set[Ref]) -> PlannedStep:
        if step.number == COPY or step.recreates or self._options.dry_run == "client":
            return self._foresee(step, migration, self._step_options, is_last=False)
        # A later patch may rest on an earlier one, so only each object's first can be rehearsed now. That is
        # enough to learn whether the user may patch it.
        planned = self._foresee(step, migration, self._step_options._replace(dry_run="client"))
        if self._options.rehearses and isinstance(planned.run, EditRun):
            self._store.rehearse([change for change in planned.run.changes if change.ref not in rehearsed])
        return planned

    def _foresee(
        self, step: Step, migration: Migration, options: Options, is_last: bool = True
    ) -> PlannedStep:
        main, fresh = self._report, history.new_run("", None)
        run_info = main.run and main.run._replace(id=fresh.id, time=fresh.time)
        report = Report(main.dry_run, main.server, run=run_info, stop=main.stop)
        self._store.report_to(report)
        run: EditRun | RecreateRun
        if step.recreates:
            run = RecreateRun(
                list(map(_recreation, step.targets)), self._store, options, report, self._person
            )
            run.as_part_of(self._move)
            run.check(is_last)
        else:
            run = EditRun(step.targets, self._store, options, report, migration.cache)
        for row in report.rows:
            row.step = step.number
        main.workloads |= {
            target.ref: Ref.of(migration.sources.workload_of(target.body)) for target in step.targets
        }
        return PlannedStep(step, run, report, run.foresee() if isinstance(run, EditRun) else {})

    def _is_approved(self, plan: list[PlannedStep], outcome: Migration) -> bool:
        """Show the plan and return True if it may go ahead. If not, report it as not written."""
        shown = Report("client", workloads=self._report.workloads)
        shown.add(self._report.findings)
        for planned in plan:
            shown.rows += as_planned(planned.report.rows)
            shown.add([*planned.report.findings, *planned.impact])
        shown.rows += leftover_rows(outcome)
        leftovers = list(leftover_findings(outcome, self._options.rules))
        violation = self._options.gates.violation([*shown.findings, *leftovers])
        shown.add([] if self._options.yes else leftovers)  # They are reported again at the end.
        is_refused = violation or self._is_refused(plan)
        if not is_refused and self._person.approve(shown, list(map(str, plan)), self._store.where):
            self._shown = set(map(_harm, shown.findings))
            return True
        self._report_unwritten(plan)
        self._report.add([violation.finding] if violation else [])
        if not is_refused:
            for row in self._report.rows:
                if row.pending:
                    row.refuse(NOT_CONFIRMED)
        return False

    def _is_refused(self, plan: list[PlannedStep]) -> bool:
        return self._report.refused or any(planned.report.refused for planned in plan)

    def _finish_dry_run(self, plan: list[PlannedStep], outcome: Migration) -> None:
        if self._is_refused(plan):
            self._report_unwritten(plan)
            return
        for planned in plan:
            self._finish(planned)
        self._report_leftovers(outcome)

    def _report_unwritten(self, plan: list[PlannedStep]) -> None:
        for planned in plan:
            self._report.rows += planned.report.rows
            self._report.add([*planned.report.findings, *planned.impact])

    def _go_on(self, migration: Migration) -> None:
        """Make each step that is left, on freshly read objects, and wait wherever waiting will help."""
        deadline = self._deadline()
        while not self._report.stop.is_set():
            self._check_nothing_is_undone(migration)
            step, awaited = migration.next_step(), migration.awaited()
            # Neither a copy nor a repair gains anything from a finished rollout.
            if step and (step.number == COPY or (migration.repaired and not step.recreates) or not awaited):
                if not self._finish(self._foresee(step, migration, self._step_options)):
                    return
                migration, deadline = self._read_after(step), self._deadline()
            elif awaited:
                wait_for(awaited, self._store, deadline, self._report.stop, self._person)
                migration = self._reader.read()
            else:
                self._report_leftovers(migration)
                return

    def _read_after(self, step: Step) -> Migration:
        """Wait for the rollouts that a step has started, and return the migration as it is then.

        Lists are read one by one, so only a read that starts after a rollout is sure to show its end in all.
        """
        rolling = [target.body for target in step.targets if starts_a_rollout(target)]
        wait_for(rolling, self._store, self._deadline(), self._report.stop, self._person)
        if not self._report.stop.is_set():
            self._person.say_done(f"Step {step.number}, to {step}, is done.")
        return self._reader.read()

    def _check_nothing_is_undone(self, migration: Migration) -> None:
        """Raise if the objects need an edit that this run has already made."""
        for write in migration.writes:
            ref = Ref.of(write.body)._replace(uid=None)
            for edit in write.edits:
                if (ref, edit.field, edit.key) in self._written:
                    message = f"{ref}: something has undone the change to {quoted(edit.key)} in {edit.field}"
                    fix = "change whatever manages that object, and run the same command again to repair it"
                    raise ReportedError("stuck", message, fix)

    def _finish(self, planned: PlannedStep) -> bool:
        """Write one step, add it to the migration's report, and return True if all of it went through."""
        report, run = planned.report, planned.run
        self._store.report_to(report)
        try:
            if isinstance(run, EditRun):
                run.finish(planned.impact, lambda findings, *_: self._were_shown(findings))
            elif self._options.dry_run != "none":
                run.settle()
            elif report.may_go_on(partial=False):
                run.write()
        finally:
            self._store.report_to(self._report)
            self._report.include(report, planned.step.number)
        changed = (row for row in report.rows if row.changed)
        self._written.update(
            (row.object._replace(uid=None), row.field, row.key) for row in changed if row.object
        )
        return report.as_asked

    def _were_shown(self, findings: list[Finding]) -> bool:
        harms = filter(self._options.gates.needs_confirming, findings)
        return all(_harm(finding) in self._shown for finding in harms)

    def _report_leftovers(self, migration: Migration) -> None:
        self._report.rows += leftover_rows(migration)
        self._report.add(leftover_findings(migration, self._options.rules))
        bodies = (write.body for write in migration.kept)
        self._report.workloads |= {
            Ref.of(body): Ref.of(migration.sources.workload_of(body)) for body in bodies
        }

    def _deadline(self) -> float:
        return time.monotonic() + self._options.timeout


def _recreation(target: TargetObject) -> Recreation:
    edits = {(edit.field, edit.key): edit.value for edit in target.intents if isinstance(edit, Edit)}
    return Recreation(target.body, patched(target.body, edits))


def _harm(finding: Finding) -> Hashable:
    return finding.severity, finding.identity.of_object
