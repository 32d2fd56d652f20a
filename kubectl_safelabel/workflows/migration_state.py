"""Reading how far a migration has come, and predicting how far a step will bring it."""

from collections.abc import Sequence

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.migration.holders import MigrationScope
from kubectl_safelabel.core.plan.migration.rollouts import rolled_pods
from kubectl_safelabel.core.plan.migration.steps import Migration
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.stores.store import Store


class MigrationReader:
    """A reader of one migration's state from a store."""

    def __init__(
        self, move: KeyMove, scope: MigrationScope, store: Store, options: Options, report: Report
    ) -> None:
        self._move, self._scope, self._store = move, scope, store
        self._options, self._stop = options, report.stop

    def read(self) -> Migration:
        """Return the migration as the objects are now."""
        return self._of(ObjectCache())

    def after(self, migration: Migration, edited: Sequence[Json] = ()) -> Migration:
        """Return the migration as it will be once these objects are stored, and every rollout is over."""
        stored = self._of(migration.cache.with_changes(edited)) if edited else migration
        pods = list(rolled_pods(stored))
        return self._of(stored.cache.with_changes(pods)) if pods else stored

    def _of(self, cache: ObjectCache) -> Migration:
        while True:
            if not cache.is_complete:
                self._store.fill(cache)
            migration = Migration(self._move, self._scope, cache, self._mentions())
            if cache.is_complete or self._stop.is_set():
                return migration

    def _mentions(self) -> list[str]:
        if "left-behind" in self._options.gates.allow:
            return []
        query = Query(self._move.old, () if self._move.old_value is None else (self._move.old_value,))
        return list(
            dict.fromkeys(str(use.place._replace(column=None)) for use in self._store.other_uses(query))
        )
