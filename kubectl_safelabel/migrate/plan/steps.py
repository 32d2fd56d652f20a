"""The three steps of a migration, as far as the objects still need them, and what no step can do."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.move_edits import label_edits
from kubectl_safelabel.core.objects import FILE_UID_PREFIX, OWN_LABELS, Json, Ref
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.selection.immutable import is_immutable, is_recreated
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan.holders import Holders, MigrationScope
from kubectl_safelabel.migrate.plan.readers import ReaderSearch

COPY, MOVE_SELECTORS, REMOVE = STEPS = (1, 2, 3)
_PURPOSES = {COPY: "copy the key", MOVE_SELECTORS: "move the selectors", REMOVE: "remove the old key"}


class Step(NamedTuple):
    """One step of a migration, with the objects that it edits."""

    number: int
    targets: list[TargetObject]

    def __str__(self) -> str:
        return _PURPOSES[self.number]


class Kept(NamedTuple):
    """A label map in which the old key stays."""

    labels: LabelDiff
    reason: str


class Migration:
    """What is left to do to move a key, given the objects as they are now. It keeps no other state.

    `mentions` are the things other than selectors that read the old key.
    """

    def __init__(
        self, move: KeyMove, scope: MigrationScope, cache: ObjectCache, mentions: Sequence[Mention] = ()
    ) -> None:
        self.move, self.scope, self.cache, self.mentions = move, scope, cache, mentions
        self.holders = Holders(move, scope, cache)
        self.readers = list(ReaderSearch(move, scope, self.holders, cache).readers())

    def next_step(self) -> Step | None:
        """Return the first step that has something to write."""
        for number, edits in zip(STEPS, (self._copies, self._selector_moves, self._removals), strict=True):
            targets: dict[Ref, tuple[Json, dict[Edit, None]]] = {}
            for body, edit in edits():
                targets.setdefault(Ref.of(body), (body, {}))[1][edit] = None
            if targets:
                return Step(
                    number,
                    [
                        TargetObject(ref, body, tuple(own), may_vanish=True)
                        for ref, (body, own) in targets.items()
                    ],
                )
        return None

    @functools.cached_property
    def kept(self) -> list[Kept]:
        """Return the label maps in which the old key has to stay, once the selectors that can move have."""
        needing: dict[int, dict[str, None]] = {}
        for reader in self.readers:
            for labels in reader.needs:
                needing.setdefault(id(labels), {})[str(reader)] = None
        reasons = {
            id(labels): self._why_kept(labels, list(needing.get(id(labels), ())))
            for labels in self.holders.maps
        }
        # The object's own label stays with its template's, so that -l OLD still finds the object next time.
        by_object = {
            labels.ref: why
            for labels in self.holders.maps
            if (why := reasons[id(labels)]) and not _is_history(labels)
        }
        return [
            Kept(labels, why)
            for labels in self.holders.maps
            if (
                why := reasons[id(labels)]
                or (by_object.get(labels.ref) if labels.field == OWN_LABELS else None)
            )
            and not _is_history(labels)
        ]

    def _why_kept(self, labels: LabelDiff, readers: list[str]) -> str | None:
        if readers:
            return f"{listed(readers)} still {'selects' if len(readers) == 1 else 'select'} by it"
        if _is_fixed(labels):
            return f"the server does not let {labels.field} change"
        mentions = self.mentions_of([labels])
        return f"it is mentioned in {listed(mentions)}" if mentions else None

    def mentions_of(self, maps: Iterable[LabelDiff]) -> list[str]:
        """Return the name of each mention that may concern the old key in one of these label maps."""
        values = {None, *(own.before[key] for own in maps for key in self.move.among(own.before))}
        return list(dict.fromkeys(str(own) for own in self.mentions if own.value in values))

    def _copies(self) -> Iterable[tuple[Json, Edit]]:
        copy = self.move._replace(removes=False)
        return (
            (labels.body, edit)
            for labels in self.holders.maps
            if not (_is_fixed(labels) or copy.is_copied_in(labels.before))
            for edit in label_edits(copy._replace(field=labels.field), labels.before)
        )

    def _selector_moves(self) -> Iterator[tuple[Json, Edit]]:
        # One field can serve two selections, as in Cilium, and then both must be able to move.
        stuck = {(own.selection.ref, own.selection.path) for own in self.readers if not own.can_move}
        for reader in self.readers:
            if (reader.selection.ref, reader.selection.path) not in stuck:
                yield from ((reader.selection.body, edit) for edit in reader.edits)

    def _removals(self) -> Iterable[tuple[Json, Edit]]:
        kept = {id(own.labels) for own in self.kept}
        return (
            (labels.body, Edit(key, None, field=labels.field))
            for labels in self.holders.maps
            if id(labels) not in kept and not _is_fixed(labels)
            for key in self.move.among(labels.before)
        )


def _is_fixed(labels: LabelDiff) -> bool:
    """Return True if these labels cannot change. A hook's manifest can, because it is applied anew."""
    is_manifest = str(labels.ref.uid).startswith(FILE_UID_PREFIX)
    return is_immutable(labels.body, labels.field) and not (is_manifest and is_recreated(labels.body))


def _is_history(labels: LabelDiff) -> bool:
    """Return True for the template of a finished Job, from which no pod will be made again."""
    return labels.is_template and not is_current(labels.body)
