"""Reading how far a migration has come, and predicting how far a step will bring it."""

import contextlib
import functools
from collections.abc import Sequence

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.uses import selecting_types
from kubectl_safelabel.core.text import listed, plural
from kubectl_safelabel.migrate.plan.prediction import after_waiting
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.steps import Migration
from kubectl_safelabel.stores.store import Store, with_lists
from kubectl_safelabel.workflows.undo_and_apply import open_report, records_of


class MigrationReader:
    """A reader of one migration's state from a store."""

    def __init__(
        self, move: KeyMove, scope: MigrationScope, store: Store, options: Options, report: Report
    ) -> None:
        self._move, self._scope, self._store = move, scope, store
        self._options, self._report = options, report
        self._mentions: list[Mention] | None = None  # No step changes these, so they are searched for once.

    def read(self) -> Migration:
        """Return the migration as the objects are now. Raise if a selector in its scope cannot be read."""
        migration = self._of(ObjectCache())
        if "not-checked" not in self._options.gates.allow and (types := self._unread_types(migration.cache)):
            names = listed([plural(type_.partition(".")[0]) for type_ in types], len(types))
            message = f"it cannot be told whether the migration is safe, because {names} cannot be listed"
            raise ReportedError("forbidden", message, "ask for that permission, or add --allow not-checked")
        return migration

    def after(self, migration: Migration, edited: Sequence[Json] = ()) -> Migration:
        """Return the migration as it will be once these objects are stored, and all waiting is over."""
        stored = migration.cache.with_changes(edited) if edited else migration.cache
        namespaces = {labels.ref.namespace for labels in migration.holders.with_either_key}
        namespaces |= {reader.selection.ref.namespace for reader in migration.readers}
        later = with_lists(
            stored,
            self._store,
            self._report.stop,
            lambda: after_waiting(self._move, stored, namespaces - {None}),
        )
        return migration if later is migration.cache else self._of(later)

    def _of(self, cache: ObjectCache) -> Migration:
        return with_lists(
            cache,
            self._store,
            self._report.stop,
            lambda: Migration(
                self._move, self._scope, cache, self._mentions_of_old_key(cache), self._was_moved
            ),
        )

    def _unread_types(self, cache: ObjectCache) -> list[str]:
        """Return the types with selectors that could not be listed where the migration may edit them.

        A PodTemplate makes no pods by itself, and the built-in roles do not grant it.
        """
        namespace = self._scope.namespace
        outside = cache.available.cluster_scoped if cache.available and namespace else frozenset()
        lists = (ListRequest.of(type_, namespace) for type_ in selecting_types(cache) if type_ not in outside)
        return [
            request.type for request in lists if request in cache.unread and request.type != "PodTemplate"
        ]

    def _was_moved(self, ref: Ref) -> bool:
        return self._options.rules.on_cluster and self._last_moves.get(ref._replace(uid=None), False)

    @functools.cached_property
    def _last_moves(self) -> dict[Ref, bool]:
        """Return whether the last recorded move of each object's selectors was to the new key, or back."""
        move, moves = self._move, dict[Ref, bool]()
        for file, _ in records_of(str(self._report.server), Report()):
            with contextlib.suppress(ReportedError):  # Without a record, a repair is only less likely.
                for row in open_report(file).report.rows:
                    is_removal = row.changed and row.requested is None and is_selector_field(row.field)
                    if row.object and row.moved and is_removal:
                        if move.covers(row.moved.old) and move.of_key(row.moved.old) == row.moved:
                            moves.setdefault(row.object._replace(uid=None), True)
                        elif move.covers(row.moved.new):
                            moves.setdefault(row.object._replace(uid=None), False)
        return moves

    def _mentions_of_old_key(self, cache: ObjectCache) -> list[Mention]:
        if "left-behind" in self._options.gates.allow:
            return []
        if self._mentions is None:
            query = Query(self._move.old, () if self._move.old_value is None else (self._move.old_value,))
            # A policy or a scrape configuration in any namespace may read the labels of this one.
            namespaces = list(dict.fromkeys([None, self._scope.namespace]))
            self._mentions = [
                *(Mention(use.object, use.field, use.place) for use in self._store.other_uses(query)),
                *self._store.mentions(query, cache, namespaces, visit=lambda _: None),
            ]
        allows = self._options.gates.allows
        return [
            found for found in self._mentions if not (found.object and allows("left-behind", found.object))
        ]
