"""The step of an edit in which the judge says what the pending rows would do."""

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

    def __init__(self, changes: list[ObjectChange], store: Store, options: Options, report: Report) -> None:
        self._changes, self._store, self._options, self._report = changes, store, options, report
        self._cache = ObjectCache()

    def findings(self) -> dict[Finding, set[Row]]:
        """Return each finding with the rows that cause it, and mark the changes that must be written last."""
        comparison = Comparison([object_diff(change) for change in self._changes if change.pending])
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
        return found | {gap: set() for gap in self._cache.gaps()}


def object_diff(change: ObjectChange) -> ObjectDiff:
    """Return the object before and after the change's pending rows."""
    return ObjectDiff(change.ref, change.body, change.preview(), change.pending, change.also, change.warnings)
