"""Reading how far a migration has come, and predicting how far a step will bring it."""

from collections.abc import Sequence

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.migrate.plan.holders import MigrationScope
from kubectl_safelabel.migrate.plan.rollouts import rolled_pods
from kubectl_safelabel.migrate.plan.steps import Migration
from kubectl_safelabel.stores.store import Store


class MigrationReader:
    """A reader of one migration's state from a store."""

    def __init__(
        self, move: KeyMove, scope: MigrationScope, store: Store, options: Options, report: Report
    ) -> None:
        self._move, self._scope, self._store = move, scope, store
        self._options, self._stop = options, report.stop
        self._mentions: list[Mention] | None = None  # No step changes these, so they are searched for once.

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
            migration = Migration(self._move, self._scope, cache, self._mentions_of_old_key(cache))
            if cache.is_complete or self._stop.is_set():
                return migration

    def _mentions_of_old_key(self, cache: ObjectCache) -> list[Mention]:
        if "left-behind" in self._options.gates.allow:
            return []
        if self._mentions is None:
            query = Query(self._move.old, () if self._move.old_value is None else (self._move.old_value,))
            # A policy or a scrape configuration in any namespace may read the labels of this one.
            namespaces = list(dict.fromkeys([None, self._scope.namespace]))
            self._mentions = [
                *(Mention(use.object, use.field, use.place) for use in self._store.other_uses(query)),
                *self._store.mentions(query, cache, namespaces),
            ]
        return self._mentions
