"""The flow of every edit: plan, rehearse, judge, confirm, record and write.

The command line, a batch, `--undo` and `--apply` all end up here, whether the store is a cluster or files.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from kubectl_safelabel import history
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange, also_changed
from kubectl_safelabel.core.plan.consequences import consequences
from kubectl_safelabel.core.plan.target_objects import TargetObject, with_stored_keys
from kubectl_safelabel.core.plan.typos import likely_typos
from kubectl_safelabel.core.report.errors import UsageError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row, State
from kubectl_safelabel.core.report.saved import to_json
from kubectl_safelabel.stores.store import Store

if TYPE_CHECKING:  # --local does without these modules.
    from kubectl_safelabel.core.selection.object_cache import ObjectCache
    from kubectl_safelabel.workflows.edit_impact import EditImpact

# Shows the findings and the changes, and asks whether to go ahead in the place that the text names.
Confirm = Callable[[list[Finding], list[ObjectChange], str], bool]
# The findings about an edit's impact, each with the rows that cause it.
Impact = dict[Finding, set[Row]]


class EditRun:
    """One run of the edit workflow. The result for each label is left in the report's rows."""

    def __init__(
        self,
        targets: list[TargetObject],
        store: Store,
        options: Options,
        report: Report,
        cache: "ObjectCache | None" = None,
    ) -> None:
        """`cache` holds the other objects for the judge, if they have been read or are only predicted."""
        if options.rules.resource_version and len(targets) > 1:
            raise UsageError(f"--resource-version is for one object, and these targets are {len(targets)}")
        self._store, self._options, self._report, self._cache = store, options, report, cache
        self.changes = [ObjectChange(target, options.rules) for target in with_stored_keys(targets)]
        report.rows = [row for change in self.changes for row in change.rows]

    def run(self, confirm: Confirm) -> list[Json]:
        """Make the edits, all or nothing. Return the objects whose edits went through, as stored."""
        return self.finish(self.foresee(), confirm)

    def foresee(self) -> Impact:
        """Rehearse the edits and return their impact, without asking or writing."""
        self._report.add(map(self._placed, likely_typos(self.changes, self._report.home)))
        with self._impact.started() if self._can_overlap else contextlib.nullcontext():
            self._rehearse(self.changes)
            return self._judge()

    def finish(self, impact: Impact, confirm: Confirm) -> list[Json]:
        """Ask about any harm in the foreseen impact, and then write. Return what `run` does."""
        if self._disruptions(impact) and not (self._options.yes or self._ask(confirm, impact)):
            impact = self._without_disruptions(impact)
        self._report.add(impact)
        if self._passes_gates():
            self._report.add(self._consequences())
        if not self._passes_gates():
            return []
        if self._options.dry_run != "none":
            for change in self.changes:
                change.settle(change.rehearsed or change.preview())
        elif any(change.pending for change in self.changes):
            self._write()
        return [change.body for change in self.changes if change.went_through]

    @property
    def _may_go_on(self) -> bool:
        return self._report.may_go_on(self._options.partial)

    @property
    def _can_overlap(self) -> bool:
        """Return True if the rehearsal is one round trip, which the judge's lists can share."""
        options, pending = self._options, sum(bool(change.pending) for change in self.changes)
        is_both = options.impact and options.rehearses and options.sees_cluster and self._may_go_on
        return is_both and not self._cache and 0 < pending < options.concurrency

    def _passes_gates(self) -> bool:
        self._options.gates.enforce(self._report)
        return self._may_go_on

    def _rehearse(self, changes: list[ObjectChange]) -> None:
        if self._options.rehearses and self._may_go_on:
            self._store.rehearse(changes)
            pending = (change for change in self.changes if change.pending)
            self._report.also_changed = [other for change in pending for other in change.also]

    def _judge(self) -> Impact:
        """Return what the pending rows would do."""
        if self._options.gates.fail_on and not self._options.impact:
            message = "--no-impact or --local is set, so --fail-on gets no findings about selectors"
            self._report.add([Finding(Severity.NOTE, "not-checked", message)])
        impact = self._impact.findings() if self._options.impact and self._may_go_on else {}
        # No answer lets an edit through that keeps an overlay from building.
        if errors := {
            finding: rows for finding, rows in impact.items() if finding.severity is Severity.ERROR
        }:
            self._report.add(errors)
            self._rehearse(self._reject(errors))
            return self._judge()
        return impact

    @functools.cached_property
    def _impact(self) -> "EditImpact":
        from kubectl_safelabel.workflows.edit_impact import EditImpact

        return EditImpact(self.changes, self._store, self._options, self._report, self._cache)

    def _consequences(self) -> list[Finding]:
        return list(map(self._placed, consequences(self.changes, self._report.home)))

    def _placed(self, finding: Finding) -> Finding:
        """Return the finding with its position in a file, if the store knows one."""
        return finding.at(self._store.place_of(finding.entry)) if finding.entry else finding

    def _disruptions(self, impact: Impact) -> list[Finding]:
        return [finding for finding in impact if self._options.gates.needs_confirming(finding)]

    def _ask(self, confirm: Confirm, impact: Impact) -> bool:
        """Return True if the user agrees. Nobody is asked if no answer would let the run go on."""
        findings = [*self._report.findings, *impact, *self._consequences()]
        if self._options.dry_run != "none" or self._options.gates.violation(findings):
            return False
        return confirm(findings, self.changes, self._store.where)

    def _without_disruptions(self, impact: Impact) -> Impact:
        """Reject the rows that cause a disruption, and return the impact of the rows that are left.

        What --partial leaves may be disruptive in another way, so it is rehearsed and judged in turn.
        """
        while disruptions := self._disruptions(impact):
            self._report.add(disruptions if self._options.partial else impact)
            self._rehearse(self._reject({finding: impact[finding] for finding in disruptions}))
            impact = self._judge()
        return impact

    def _reject(self, disruptions: Impact) -> list[ObjectChange]:
        """Reject the rows that cause these findings, and return the changes that lost a row."""
        caused = {row: finding for finding, rows in reversed(disruptions.items()) for row in rows}
        reduced: dict[ObjectChange, None] = {}
        for change in self.changes:
            for row in filter(caused.__contains__, change.pending):
                finding = caused[row]
                why = "not confirmed" if finding.asks_first else "disruptive"
                is_error = finding.severity is Severity.ERROR
                fix = finding.suggestion if finding.is_temporary else self._options.how_to_confirm
                reason = finding.message if is_error else f"{why} ({finding.message}); {fix}"
                change.refuse(NotWritten(Result.REJECTED, reason, is_unconfirmed=True), [row])
                reduced[change] = None
        assert reduced, "a disruptive finding has no row that causes it"
        return list(reduced)

    def _write(self) -> None:
        report, gates = self._report, self._options.gates
        report.is_writing = True
        with recorded(report) if self._options.history else contextlib.nullcontext():
            gates.enforce(report)  # Saving the plan may have failed, which is a warning.
            try:
                self._store.write(self.changes)
            finally:
                for change in self.changes:
                    change.refuse(NotWritten(Result.SKIPPED, "not written: the run stopped"))
                report.also_changed = also_changed(self.changes)
            gates.enforce(report)  # Warnings may have come with the writes.


@contextlib.contextmanager
def recorded(report: Report) -> Iterator[None]:
    """Keep the run in the history: its plan before the first write, and its report after the last."""
    record = history.new_record(report.run.id if report.run else "")
    if _save(record, _as_if_killed(report), report):
        report.record = str(record)
    try:
        yield
    finally:
        if report.record:
            _save(record, report, report)
            history.prune()


def _as_if_killed(report: Report) -> Report:
    """Return the report that will be true if the run is killed: every pending label may have been sent."""
    rows = [dataclasses.replace(row, state=State.SENT) if row.pending else row for row in report.rows]
    return dataclasses.replace(report, rows=rows)


def _save(record: Path, content: Report, report: Report) -> bool:
    try:
        history.save(record, to_json(content))
    except OSError as error:
        message = f"cannot keep this run's record in {record.parent}: {error.strerror}"
        fix = "a plain --undo may not find it; set XDG_STATE_HOME, or pass --no-history"
        report.add([Finding(Severity.WARNING, "history-failed", message, fix)])
        return False
    return True
