"""A migration's steps in source files, worked out from the steps that the deployed objects need.

One source can write many deployed fields, as a base does in each overlay. One deployed field can have many
sources, which override each other. Sources that are linked in this way form a group, and one rule decides:

    A group makes a step as a whole, and only if the step is safe in every field that it writes.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import label_maps
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.move_edits import label_edits
from kubectl_safelabel.core.objects import NO_VALUE, Json, Ref, keys_at
from kubectl_safelabel.core.plan.expand_selectors import selector_renames
from kubectl_safelabel.core.plan.key_sources import DeployedField, KeySource
from kubectl_safelabel.core.plan.patch import patched
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.selection.immutable import is_immutable, is_recreated
from kubectl_safelabel.migrate.plan.companions import companion_settings
from kubectl_safelabel.migrate.plan.obstacles import Obstacle
from kubectl_safelabel.migrate.plan.steps import COPY, MOVE_SELECTORS, REMOVE, STEPS, Migration, Step

# Returns True if a source, with this companion, already does to the new key what it does to the old one.
IsCopied = Callable[[KeySource, Json | None], bool]


class Group(NamedTuple):
    """Sources that must make a step together, and the deployed fields that decide whether they may."""

    sources: list[KeySource]
    ready: list[DeployedField]  # The fields that the step is to change.
    blocked: list[DeployedField]  # The fields that have the old key, and that the step may not change.


class SourceStep(NamedTuple):
    """One step in the source files."""

    step: Step
    sources: list[KeySource]
    companions: dict[tuple[Ref, str], Json]  # The settings of each source's companion, if it needs one.
    changed: dict[Ref, Json]  # The deployed objects that the step changes, as it should leave them.
    needs_recreating: bool  # Whether the server would refuse a change to one of them.


class SourceSteps:
    """What is left to do in the sources of the objects that a migration is about."""

    def __init__(
        self,
        migration: Migration,
        deployed: Iterable[Json],
        sources: Sequence[KeySource],
        is_copied: IsCopied,
    ) -> None:
        self.migration, self.sources, self._is_copied = migration, sources, is_copied
        self._move, self._bodies = migration.move, {Ref.of(body): body for body in deployed}
        self._is_whole = migration.scope.targets is None
        self._edits: dict[int, dict[DeployedField, list[Edit]]] = {number: {} for number in STEPS}
        # Why a step may not change a deployed field, by the step's number and the field.
        self.obstacles: dict[tuple[int, DeployedField], Obstacle] = {}
        self.writes = [write for number in STEPS for write in migration.writes_of(number)]
        for write in self.writes:
            for edit in write.edits:
                field = DeployedField.of(write.body, edit.field)
                if write.obstacle:
                    self.obstacles.setdefault((write.step, field), write.obstacle)
                else:
                    self._edits[write.step].setdefault(field, []).append(edit)
        self.groups = functools.cache(self._groups)

    def next_step(self) -> SourceStep | None:
        """Return the first step that has something to write."""
        for number, choose in zip(STEPS, (self._to_copy, self._to_move, self._to_remove), strict=True):
            if sources := choose():
                return self._step(number, sources)
        return None

    def uncopyable(self) -> Iterator[Group]:
        """Yield each group that needs the first step, and in which no edit of the sources can make it."""
        for group in self.groups(COPY):
            if group.ready and (group.blocked or all(map(self._has_copy, group.sources))):
                yield group

    def _sets_labels(self, source: KeySource) -> bool:
        """Return True if the source writes labels that may change."""
        if source.writes:
            return any(map(self._is_label_map, source.writes))
        return not source.only_reads and source.for_parts != {"selectors"}

    def _sets_selectors(self, source: KeySource) -> bool:
        """Return True if the source writes a selector, or labels that are as hard to change as one."""
        if source.writes:
            return not all(map(self._is_label_map, source.writes))
        return not source.only_reads and "selectors" in source.for_parts

    def _to_copy(self) -> list[KeySource]:
        groups = [
            group for group in self.groups(COPY) if not group.blocked and (group.ready or self._is_whole)
        ]
        sources = [source for group in groups for source in group.sources if not self._has_copy(source)]
        # If the builds already have the new key wherever they have the old one, other sources see to that.
        is_due = any(group.ready for group in groups) or any(not source.writes for source in sources)
        return sources if is_due else []

    def _to_move(self) -> list[KeySource]:
        has_all_labels = self._is_whole and not (
            self._edits[COPY] or any(group.blocked for group in self.groups(COPY))
        )
        has_all_selectors = not any(group.blocked for group in self.groups(MOVE_SELECTORS))
        readers = [
            source
            for source in self.sources
            if source.only_reads
            and has_all_labels
            and (has_all_selectors or "selectors" not in source.for_parts)
        ]
        return [*self._free_sources(MOVE_SELECTORS), *readers]

    def _to_remove(self) -> list[KeySource]:
        return self._free_sources(REMOVE)

    def _free_sources(self, number: int) -> list[KeySource]:
        """Return the sources that may make this step.

        No build shows what some sources do, as in a component that no overlay uses. They move only
        when all the others can.
        """
        groups = self.groups(number)
        all_go = self._is_whole and not any(group.blocked for group in groups)
        free = (group for group in groups if not group.blocked and (group.ready or all_go))
        return [source for group in free for source in group.sources]

    def _groups(self, number: int) -> list[Group]:
        """Return the groups of the sources that take part in this step."""
        takes_part = {
            COPY: self._sets_labels,
            MOVE_SELECTORS: self._sets_selectors,
            REMOVE: lambda source: not source.only_reads,
        }[number]
        sources = list(filter(takes_part, self.sources))
        groups = []
        for members, fields in _linked([self._fields_in_step(source, number) for source in sources]):
            ready = [field for field in fields if field in self._edits[number]]
            blocked = [field for field in fields if self._is_blocked(field, number)]
            groups.append(Group([sources[index] for index in members], ready, blocked))
        return groups

    def _fields_in_step(self, source: KeySource, number: int) -> list[DeployedField]:
        fields = sorted(source.writes, key=str)
        if number == REMOVE:
            return fields
        return [field for field in fields if self._is_label_map(field) == (number == COPY)]

    def _is_blocked(self, field: DeployedField, number: int) -> bool:
        if (number, field) in self.obstacles:
            return True
        labels = keys_at(self._bodies[field.ref], field.field)
        if field in self._edits[number] or not any(map(self._move.covers, labels)):
            return False
        if number == COPY:
            return not self._move.is_copied_in(labels)
        return bool(self._move.among(labels)) or not self._is_label_map(field)

    def _is_label_map(self, field: DeployedField) -> bool:
        """Return True if the field holds labels, and the server lets them change."""
        return field.field in label_maps(self._bodies[field.ref]) and not self._is_immutable(field)

    def _is_immutable(self, field: DeployedField) -> bool:
        body = self._bodies[field.ref]
        return is_immutable(body, field.field) and not is_recreated(body)

    def _companion(self, source: KeySource) -> Json | None:
        if not (self._sets_labels(source) and self._sets_selectors(source)):
            return None
        return companion_settings(source, filter(self._is_label_map, source.writes))

    def _has_copy(self, source: KeySource) -> bool:
        return self._is_copied(source, self._companion(source))

    def _step(self, number: int, sources: list[KeySource]) -> SourceStep:
        targets: dict[Ref, TargetObject] = {}
        companions = {}
        for source in sources:
            target = targets.get(source.ref, TargetObject(source.ref, source.body))
            targets[source.ref] = target._replace(intents=(*target.intents, *self._edits_in(source, number)))
            if (companion := self._companion(source)) is not None:
                companions[source.ref, source.field] = companion
        changed: dict[Ref, Json] = {}
        fields = {field for source in sources for field in source.writes} & self._edits[number].keys()
        for field in fields:
            wanted = {(edit.field, edit.key): edit.value for edit in self._edits[number][field]}
            changed[field.ref] = patched(changed.get(field.ref, self._bodies[field.ref]), wanted)
        step = Step(number, list(targets.values()))
        return SourceStep(step, sources, companions, changed, any(map(self._is_immutable, fields)))

    def _edits_in(self, source: KeySource, number: int) -> Iterator[Edit]:
        """Yield the edits that make the step in one source."""
        move = self._move._replace(field=source.field, removes=number != COPY)
        if number == REMOVE:
            yield from (Edit(key, None, field=source.field) for key in source.labels)
        elif source.configures_kustomize:
            for key, value in source.labels.items():
                moved = move.of_key(key)
                new_value = value if value in ("", NO_VALUE) else moved.value_for(value)
                yield Edit(moved.new, new_value, field=source.field, moved=moved)
                if move.removes:
                    yield Edit(key, None, field=source.field, moved=moved)
        elif "selectors" in source.for_parts:
            edits = selector_renames(move, source.body)
            yield from (
                edit for edit in edits if DeployedField.of(source.body, edit.field).field == source.field
            )
        else:
            yield from label_edits(move, source.labels)


def _linked(fields_of: list[list[DeployedField]]) -> Iterator[tuple[list[int], list[DeployedField]]]:
    """Yield the indexes of the lists that share fields, directly or through others, with all their fields."""
    holders: dict[DeployedField, list[int]] = {}
    for index, fields in enumerate(fields_of):
        for field in fields:
            holders.setdefault(field, []).append(index)
    seen: set[int] = set()
    for first in range(len(fields_of)):
        if first in seen:
            continue
        seen.add(first)
        members, shared = [first], []
        for member in members:  # The list grows during the loop.
            for field in filter(holders.__contains__, fields_of[member]):
                shared.append(field)
                joining = [index for index in holders.pop(field) if index not in seen]
                seen.update(joining)
                members += joining
        yield sorted(members), shared
