"""The step of an edit in which the judge says what the pending rows would do."""

import contextlib
import functools
import os

from kubectl_safelabel.core.kinds.recognition import KUSTOMIZE
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import NotWritten, Result, Row
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison, ObjectDiff
from kubectl_safelabel.judge import first_lists, judge
from kubectl_safelabel.stores.store import Proved, Store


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

    def started(self) -> contextlib.AbstractContextManager[None]:
        """Start reading the lists that the planned changes call for, for a `findings` inside the block."""
        with contextlib.suppress(ReportedError):  # `findings` meets the error again, if it comes to that.
            self._store.fill(self._cache)
            return self._store.starting_lists(first_lists(self._comparison(), self._cache, self._options))
        return contextlib.nullcontext()

    def findings(self) -> dict[Finding, set[Row]]:
        """Return each finding with the rows that cause it, and mark the changes that must be written last."""
        pending = [change for change in self._changes if change.pending]
        try:
            effects = judge(
                self._comparison(), self._cache, self._store.fill, self._options, self._report.stop
            )
        except ReportedError:
            unread = NotWritten(Result.FAILED, "its impact could not be read; --no-impact skips that")
            for change in self._changes:
                change.refuse(unread)
            raise
        last = {ref for effect in effects for ref in effect.go_last}
        for change in self._changes:
            change.goes_last = change.ref in last
        proofs = list(self._store.prove(pending))
        built = [proof for proof in proofs if proof.builds]
        found: dict[Finding, set[Row]] = {}
        home = self._report.home
        rows_of = functools.cache(
            lambda causes: {cause.row for cause in causes}
        )  # Equal selectors share them.
        for effect in effects:
            if not self._is_left_to_builds(effect, built):
                finding = effect.finding(home).at(self._store.place_of(effect.entries[0]))
                finding = finding._replace(asks_first=self._asks_first(effect))
                rows = rows_of(effect.causes)
                found[finding] = found[finding] | rows if finding in found else rows
        for proof in proofs:
            for finding in proof.findings:
                found[finding] = {*found.get(finding, ()), *proof.rows}
        return found | self._of_builds(built) | {gap: set() for gap in self._cache.gaps()}

    def _comparison(self) -> Comparison:
        pending = (change for change in self._changes if change.pending)
        return Comparison([object_diff(change) for change in pending if change.ref.group != KUSTOMIZE])

    def _asks_first(self, effect: Effect) -> bool:
        """Return True if the effect is not disruptive, but is a loss that the person who watches can stop."""
        is_avoidable = effect.is_loss and bool(effect.causes)
        return self._options.is_interactive and is_avoidable and effect.severity is not Severity.DISRUPTIVE

    def _is_left_to_builds(self, effect: Effect, built: list[Proved]) -> bool:
        """Return True if one overlay reads all the files that the effect is about, so its build decides."""
        if not built:
            return False
        files = {os.path.abspath(str(self._store.place_of(entry).file)) for entry in effect.likely_causes()}
        return any(all(file in proof.files for file in files) for proof in built)

    def _of_builds(self, built: list[Proved]) -> dict[Finding, set[Row]]:
        """Return what the judge finds in each overlay's builds from before and after the edit."""
        if not built:
            return {}
        from kubectl_safelabel.workflows.overlay_findings import OverlayFindings

        findings = OverlayFindings()
        for proof in built:
            builds = proof.builds
            assert builds
            judged = []
            for effect in judge(
                builds.comparison, ObjectCache(), builds.fill, self._options, self._report.stop
            ):
                entry, keys = effect.entries[0], {cause.row.key for cause in effect.causes}
                finding = effect.finding(entry.object.namespace).at(builds.after.place_of(entry))
                finding = finding._replace(asks_first=self._asks_first(effect))
                judged.append((finding, [row for row in proof.rows if row.key in keys] or proof.rows))
            findings.add(builds.overlay, builds.after, judged)
        return dict(iter(findings))


def object_diff(change: ObjectChange) -> ObjectDiff:
    """Return the object before and after the change's pending rows."""
    return ObjectDiff(change.ref, change.body, change.preview(), change.pending, change.also, change.warnings)
