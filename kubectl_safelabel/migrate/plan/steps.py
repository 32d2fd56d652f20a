"""The three steps of a migration, as far as the objects still need them and the condition allows them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.move_edits import label_edits
from kubectl_safelabel.core.objects import FILE_UID_PREFIX, OWN_LABELS, Json, Ref, controller_of, uid_of
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.selection.immutable import can_be_recreated, is_immutable, is_recreated
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import has_ended
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan import condition
from kubectl_safelabel.migrate.plan.condition import ChangedMatch, Writes
from kubectl_safelabel.migrate.plan.holders import Holders
from kubectl_safelabel.migrate.plan.obstacles import Obstacle, Obstacles
from kubectl_safelabel.migrate.plan.pod_sources import PodSources
from kubectl_safelabel.migrate.plan.readers import Reader, readers_of, with_old_key
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.selectable import Selectable

COPY, MOVE_SELECTORS, REMOVE = STEPS = (1, 2, 3)
_PURPOSES = {COPY: "copy the key", MOVE_SELECTORS: "move the selectors", REMOVE: "remove the old key"}


class Step(NamedTuple):
    """One step of a migration, with the objects that it edits."""

    number: int
    targets: list[TargetObject]
    recreates: bool = False  # It is the part of step 2 that recreates workloads on a cluster.

    @property
    def order(self) -> tuple[int, bool]:
        return self.number, self.recreates

    def __str__(self) -> str:
        return "recreate the workloads" if self.recreates else _PURPOSES[self.number]


class Write(NamedTuple):
    """The edits that a step needs in one label map or selector, and what keeps it from making them."""

    step: int
    body: Json
    edits: list[Edit]
    obstacle: Obstacle | None = None
    needs_recreating: bool = False


class Migration:
    """What is left to do to move a key, given the objects as they are now.

    `mentions` are the things other than selectors that read the old key. `was_moved` tells whether an earlier
    run has moved an object's selectors, so that a difference there is damage to repair.
    """

    def __init__(
        self,
        move: KeyMove,
        scope: MigrationScope,
        cache: ObjectCache,
        mentions: Sequence[Mention] = (),
        was_moved: Callable[[Ref], bool] = lambda _: False,
    ) -> None:
        self.move, self.scope, self.cache = move, scope, cache
        self._mentions, self._was_moved = mentions, was_moved
        self.sources = PodSources(move, cache)
        self.holders = Holders(move, scope, self.sources, cache)
        self.selectable = Selectable(move, scope, self.holders, self.sources, cache)
        self.readers = list(readers_of(move, self.holders, self.selectable, cache))
        self._obstacles = Obstacles(move, scope, self.sources)
        self.repaired: dict[Ref, None] = {}  # The objects whose selectors the next step repairs.
        # The writes of each step, up to the first step that can make one.
        self.writes: list[Write] = []
        for step in STEPS:
            if all(write.obstacle for write in self.writes):
                self.writes += self.writes_of(step)

    def writes_of(self, step: int) -> Iterator[Write]:
        """Yield the writes that a step would need, if it were made on the objects as they are now."""
        return {COPY: self._copies, MOVE_SELECTORS: self._selector_moves, REMOVE: self._removals}[step]()

    def next_step(self) -> Step | None:
        """Return the first step that has something safe to write."""
        safe = [write for write in self.writes if not write.obstacle]
        if not safe:
            return None
        # Workloads are recreated last, because moving the other selectors may start rollouts.
        chosen = [write for write in safe if not write.needs_recreating] or safe
        return _step_of(chosen)

    def held_recreations(self) -> Step | None:
        """Return the recreations that the run is asked for, and that something keeps it from making."""
        held = [write for write in self.kept if write.needs_recreating and self._may_recreate(write.body)]
        return _step_of(held) if held else None

    @property
    def kept(self) -> list[Write]:
        """Return the writes that cannot be made, once no step before the last has anything left to write."""
        return [write for write in self.writes if write.obstacle]

    def awaited(self) -> list[Json]:
        """Return the workloads that are rolling out either key, and the objects whose end frees a write."""
        concerned = (
            *(labels.body for labels in self.holders.maps if labels.is_template),
            *(labels.body for labels in self.holders.controlled),
            *(reader.selection.body for reader in self.readers),
        )
        workloads = (self.sources.workload_of(body) for body in concerned)
        rolling = (
            body
            for body in workloads
            if uid_of(body) in self.holders.independent and rolls_out(body) and not is_rolled_out(body)
        )
        obstacles = {id(write.obstacle): write.obstacle for write in self.writes if write.obstacle}
        passing = (body for obstacle in obstacles.values() for body in obstacle.awaited)
        return list({Ref.of(body): body for body in (*rolling, *passing)}.values())

    def _copies(self) -> Iterator[Write]:
        copy = self.move._replace(removes=False)
        wanted = [
            (labels, label_edits(copy._replace(field=labels.field), labels.before))
            for labels in self.holders.maps
            if not (_is_fixed(labels) or copy.is_copied_in(labels.before))
        ]
        # A selector that an earlier run has moved is waiting for this very label.
        changes = self._changes_by_labels(
            wanted, lambda change: all(self._was_moved(found.ref) for found in change.selectors)
        )
        for labels, edits in wanted:
            yield Write(COPY, labels.body, edits, self._obstacles.to_copying(changes.get(_place(labels), ())))

    def _selector_moves(self) -> Iterator[Write]:
        held = {id(reader): self._why_not_moved(reader) for reader in self.readers}
        # One field can serve two selections, as in Cilium, and then both must be able to move.
        by_field = {
            (reader.selection.ref, reader.selection.path): held[id(reader)]
            for reader in self.readers
            if held[id(reader)]
        }
        reading = {reader.selection.ref for reader in self.readers}
        for reader in self.readers:
            ref, body = reader.selection.ref, reader.selection.body
            workload = Ref.of(self.sources.workload_of(body))
            obstacle = by_field.get((ref, reader.selection.path))
            followed = Ref.of(self.sources.template_owner(body))
            repeats_its_workload = obstacle and workload != ref and {workload, followed} & reading
            if self.scope.has_selectors_of(workload) and not (
                repeats_its_workload or (obstacle and reader.is_optional)
            ):
                yield Write(
                    MOVE_SELECTORS, body, reader.edits, obstacle, reader.is_immutable and not _is_in_file(ref)
                )
        claims = [
            (labels, label_edits(self.move._replace(field=labels.field), labels.before))
            for labels in self.holders.maps
            if _is_fixed(labels) and self._may_recreate(labels.body)
        ]
        changes = self._changes_by_labels(claims)
        for labels, edits in claims:
            obstacle = self._obstacles.to_removing(changes.get(_place(labels), ()))
            yield Write(MOVE_SELECTORS, labels.body, edits, obstacle, not _is_in_file(labels.ref))

    def _why_not_moved(self, reader: Reader) -> Obstacle | None:
        selection = reader.selection
        workload = self.sources.workload_of(selection.body)
        # A paused workload goes on making pods from its ReplicaSet, so that template is edited too.
        follows_by_hand = selection.body["kind"] == "ReplicaSet" and not rolls_out(workload)
        if controller_of(workload if follows_by_hand else selection.body) or not self.scope.has_selectors_of(
            Ref.of(workload)
        ):
            return self._obstacles.of_selector(selection)
        if reader.is_immutable and not self._may_recreate(selection.body):
            return self._obstacles.of_selector(selection)
        if problem := next((edit.problem for edit in reader.edits if edit.problem), None):
            # An ordinary edit is refused with this reason by the usual flow, before anything is written.
            return Obstacle(problem.reason) if reader.is_immutable else None
        writes = Writes(selectors=[(selection, reader.moved(self.cache.types))])
        changes = list(condition.changed_matches(writes, self.selectable))
        if not reader.is_optional and any(map(self._has_lost_old_key, changes)) and self._is_damaged(reader):
            changes = [change for change in changes if not self._has_lost_old_key(change)]
            self.repaired |= {} if changes else {selection.ref: None}
        return self._obstacles.to_moving(changes)

    def _has_lost_old_key(self, change: ChangedMatch) -> bool:
        """Return True if the match differs only because its target has the new key without the old."""
        if not (target := change.target):
            return False
        both = with_old_key(self.move, target.before)
        return self.selectable.selects(change.selectors[0], target, both) != change.matched

    def _is_damaged(self, reader: Reader) -> bool:
        """Return True if an earlier run moved the selector, or if it matches nothing that will last."""
        selection = reader.selection
        return self._was_moved(selection.ref) or not any(
            self.selectable.selects(selection, target, target.before)
            and not self.sources.awaited_for(target.body)
            for target in self.selectable.near(selection) or ()
        )

    def _removals(self) -> Iterator[Write]:
        maps = [labels for labels in self.holders.maps if not (labels.is_template and has_ended(labels.body))]
        wanted = [(labels, self._removal_of(labels)) for labels in maps]
        changes = self._changes_by_labels(wanted)
        held = {_place(labels): self._why_kept(labels, changes.get(_place(labels), ())) for labels in maps}
        # The object's own label stays with its template's, so that -l OLD still finds the object next time.
        by_object = {ref: obstacle for (ref, _), obstacle in held.items() if obstacle}
        for labels, edits in wanted:
            obstacle = held[_place(labels)] or (
                by_object.get(labels.ref) if labels.field == OWN_LABELS else None
            )
            yield Write(REMOVE, labels.body, edits, obstacle)
        with_old_template = {labels.ref for labels in maps if labels.is_template}
        for labels in self.holders.controlled:
            workload = Ref.of(self.sources.template_owner(labels.body))
            if workload not in with_old_template:  # Otherwise it only repeats its workload's template.
                yield Write(REMOVE, labels.body, self._removal_of(labels), self._obstacles.of_labels(labels))

    def _removal_of(self, labels: LabelDiff) -> list[Edit]:
        return [Edit(key, None, field=labels.field) for key in self.move.among(labels.before)]

    def _why_kept(self, labels: LabelDiff, changes: Sequence[ChangedMatch]) -> Obstacle | None:
        if changes:
            return self._obstacles.to_removing(changes)
        if _is_fixed(labels):
            return self._obstacles.of_labels(labels)
        if not self.move.is_copied_in(labels.before):
            return Obstacle("the new key could not be added")
        values = {None, *(labels.before[key] for key in self.move.among(labels.before))}
        if mentions := list(dict.fromkeys(str(found) for found in self._mentions if found.value in values)):
            return Obstacle(
                f"it is mentioned in {listed(mentions)}", "edit those by hand, or add --allow left-behind"
            )
        return None

    def _changes_by_labels(
        self,
        wanted: Iterable[tuple[LabelDiff, list[Edit]]],
        is_repair: Callable[[ChangedMatch], bool] = lambda _: False,
    ) -> dict[Hashable, list[ChangedMatch]]:
        """Return the matches that the edits to each label map would change, apart from repairs."""
        diffs = [
            labels._replace(after=edited(labels.before, {edit.key: edit.value for edit in edits}))
            for labels, edits in wanted
        ]
        changes: dict[Hashable, list[ChangedMatch]] = {}
        for change in condition.changed_matches(Writes(labels=diffs), self.selectable):
            if is_repair(change):
                self.repaired |= dict.fromkeys(selection.ref for selection in change.selectors)
            elif change.target:
                changes.setdefault(_place(change.target), []).append(change)
        return changes

    def _may_recreate(self, body: Json) -> bool:
        return self.scope.recreates and can_be_recreated(body)


def _step_of(writes: list[Write]) -> Step:
    by_object: dict[Ref, tuple[Json, dict[Edit, None]]] = {}
    for write in writes:
        by_object.setdefault(Ref.of(write.body), (write.body, {}))[1].update(dict.fromkeys(write.edits))
    targets = [
        TargetObject(ref, body, tuple(edits), may_vanish=True) for ref, (body, edits) in by_object.items()
    ]
    return Step(writes[0].step, targets, writes[0].needs_recreating)


def _place(labels: LabelDiff) -> tuple[Ref, str]:
    return labels.ref, labels.field


def _is_in_file(ref: Ref) -> bool:
    return str(ref.uid).startswith(FILE_UID_PREFIX)


def _is_fixed(labels: LabelDiff) -> bool:
    """Return True if these labels cannot change. A hook's manifest can, because it is applied anew."""
    return is_immutable(labels.body, labels.field) and not (
        _is_in_file(labels.ref) and is_recreated(labels.body)
    )
