"""The first half of the flow, which changes nothing: rehearse, and judge the impact."""

from typing import NamedTuple

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result
from kubectl_safelabel.core.selection.label_diffs import Cause
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.impact.effects import Effect
from kubectl_safelabel.stores.store import Store

_IMPACT_IS_OFF = Finding(
    Severity.NOTE, "not-checked", "impact is off, so --fail-on sees none of its findings"
)


class Plan(NamedTuple):
    changes: list[ObjectChange]
    findings: list[Finding]  # Of the impact.
    disruptions: dict[Finding, frozenset[Cause]]  # Those that need confirming, with the rows that cause each.


class Preparation:
    """Reads each list once, however often it plans."""

    def __init__(self, changes: list[ObjectChange], store: Store, options: Options, report: Report) -> None:
        self._changes, self._store, self._options, self._report = changes, store, options, report
        self._cache = ObjectCache()

    def plan(self, unrehearsed: list[ObjectChange]) -> Plan:
        options, report = self._options, self._report
        if options.rehearses and report.may_go_on(options.partial):
            self._store.rehearse(unrehearsed)
            report.also_changed = [
                other for change in self._changes if change.pending for other in change.also
            ]
        if options.gates.fail_on and not options.impact:
            report.add([_IMPACT_IS_OFF])
        found = self._judge() if options.impact and report.may_go_on(options.partial) else {}
        disruptions = {
            finding: causes for finding, causes in found.items() if options.gates.needs_confirming(finding)
        }
        return Plan(self._changes, list(found), disruptions)

    def without_disruptions(self, plan: Plan) -> Plan:
        """What --partial leaves is another run, which may do another harm, so it is judged in turn."""
        while plan.disruptions:
            self._report.add(plan.disruptions if self._options.partial else plan.findings)
            plan = self.plan(_reject(plan))
        return plan

    def _judge(self) -> dict[Finding, frozenset[Cause]]:
        """What the rows that are still pending would do. Marks the changes that should be written last."""
        effects, home = self._effects(), self._report.home
        last = {ref for effect in effects for ref in effect.go_last}
        for change in self._changes:
            change.goes_last = change.ref in last
        found: dict[Finding, frozenset[Cause]] = {}
        for effect in sorted(effects, key=lambda effect: list(Severity).index(effect.severity)):
            finding = effect.finding(home)
            found[finding] = found.get(finding, frozenset()) | effect.causes
        return found | dict.fromkeys(self._cache.gaps(), frozenset())

    def _effects(self) -> list[Effect]:
        """The rules ask for lists as they go, so they run again once those have been read."""
        from kubectl_safelabel.impact.assess import assess  # All the rules, which --local does without.

        if not any(change.pending for change in self._changes):
            return []
        while True:
            self._fill()
            effects = list(
                assess(self._changes, self._cache, self._options.field_manager, self._options.rules)
            )
            if self._cache.is_complete or self._report.stop.is_set():
                return effects

    def _fill(self) -> None:
        try:
            if not self._cache.is_complete:
                self._store.fill(self._cache)
        except ReportedError:
            for change in self._changes:
                change.refuse(
                    NotWritten(Result.FAILED, "its impact could not be read; --no-impact skips that")
                )
            raise


def _reject(plan: Plan) -> list[ObjectChange]:
    """Returns the changes that lost a row."""
    disruption_of = {
        cause.row: disruption for disruption, causes in reversed(plan.disruptions.items()) for cause in causes
    }
    cut: dict[ObjectChange, None] = {}
    for change in plan.changes:
        for row in change.pending:
            if disruption := disruption_of.get(row):
                change.refuse(
                    NotWritten(Result.REJECTED, f"disruptive ({disruption.message}); add --yes to go ahead"),
                    [row],
                )
                cut[change] = None
    assert cut, "a harm has no row that causes it"
    return list(cut)
