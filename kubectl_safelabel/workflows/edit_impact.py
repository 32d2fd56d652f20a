"""The step of an edit in which the judge says what the pending rows would do."""

from collections.abc import Hashable

from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison, ObjectDiff
from kubectl_safelabel.judge import judge
from kubectl_safelabel.stores.store import Store


class EditImpact:
    """The impact of one run's changes. Each list is read once, however often the changes are judged."""

    def __init__(
        self,
        changes: list[ObjectChange],
        store: Store,
        options: Options,
        report: Report,
        cache: ObjectCache | None,
    ) -> None:
        self._changes, self._store, self._options, self._report = changes, store, options, report
        self._cache = cache or ObjectCache()

    def findings(self) -> dict[Finding, set[Row]]:
        """Return each finding with the rows that cause it, and mark the changes that must be written last."""
        pending = [change for change in self._changes if change.pending]
        comparison = Comparison([object_diff(change) for change in pending if change.ref.group != KUSTOMIZE])
        try:
            effects = judge(comparison, self._cache, self._store.fill, self._options, self._report.stop)
        except ReportedError:
            unread = NotWritten(Result.FAILED, "its impact could not be read; --no-impact skips that")
            for change in self._changes:
                change.refuse(unread)
            raise
        last = {ref for effect in effects for ref in effect.go_last}
        for change in self._changes:
            change.goes_last = change.ref in last
        found: dict[Finding, set[Row]] = {}
        home = self._report.home
        for effect in effects:
            finding = effect.finding(home).at(self._store.place_of(effect.entries[0]))
            finding = finding._replace(asks_first=effect.asks_first and self._options.is_interactive)
            found.setdefault(finding, set()).update(cause.row for cause in effect.causes)
        self._add_proofs(found, pending)
        return found | {gap: set() for gap in self._cache.gaps()}

    def _add_proofs(self, found: dict[Finding, set[Row]], changes: list[ObjectChange]) -> None:
        """Add what the store proves, and judge each build apart. Many overlays repeat one base's finding."""
        said = {_sameness(finding): finding for finding in found}
        for findings, rows, builds in self._store.prove(changes):
            for finding in findings:
                found.setdefault(finding, set()).update(rows)
            if not builds:
                continue
            for effect in judge(
                builds.comparison, ObjectCache(), builds.fill, self._options, self._report.stop
            ):
                finding = effect.finding(effect.entries[0].object.namespace).at(
                    builds.after.place_of(effect.entries[0])
                )
                finding = said.setdefault(_sameness(finding), finding.in_overlay(builds.overlay))
                keys = {cause.row.key for cause in effect.causes}
                found.setdefault(finding, set()).update([row for row in rows if row.key in keys] or rows)


def _sameness(finding: Finding) -> Hashable:
    """Return what a finding about a source file shares with the same finding about a build of that file."""
    return finding.severity, finding.code, finding.place.file, finding.place.line


def object_diff(change: ObjectChange) -> ObjectDiff:
    """Return the object before and after the change's pending rows."""
    return ObjectDiff(change.ref, change.body, change.preview(), change.pending, change.also, change.warnings)
