"""The selectors that read a migration's old key: which labels each depends on, and whether it can move."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import WORKLOAD_KINDS
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json, Ref, controller_of, dig, is_within, type_in
from kubectl_safelabel.core.plan.expand_selectors import selector_renames
from kubectl_safelabel.core.plan.patch import patched
from kubectl_safelabel.core.selection.candidates import Candidates
from kubectl_safelabel.core.selection.immutable import is_held_by, is_immutable
from kubectl_safelabel.core.selection.key_fields import key_fields
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex, pods_name
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, is_template_pod
from kubectl_safelabel.core.selection.selections import Selection, selected_type, selections
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, Scope
from kubectl_safelabel.core.selection.uses import all_or_in, selecting_types
from kubectl_safelabel.core.selection.workloads import owner_uid
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan.holders import (
    Holders,
    MigrationScope,
    is_old_revision,
    selected_as,
)

# These are many, and in another namespace they can select nothing but nodes and namespaces.
_MADE_BY_WORKLOADS = ("Pod", "ReplicaSet.apps")


class Reader(NamedTuple):
    """A selector that reads the old key."""

    selection: Selection
    needs: list[LabelDiff]  # The migration's label maps that it would treat differently without that key.
    edits: list[Edit]  # The edits that move it to the new key, or none if it is not this run's to move.
    is_immutable: bool
    # Why it would select other objects under the new key, if it would.
    difference: str | None = None

    @property
    def can_move(self) -> bool:
        return bool(self.edits) and not (self.difference or self.is_immutable)

    def __str__(self) -> str:
        ref = self.selection.ref
        is_afar = ref.namespace and any(own.ref.namespace != ref.namespace for own in self.needs)
        return f"{ref} in {ref.namespace}" if is_afar else str(ref)


class ReaderSearch:
    """A search for the selectors that a migration concerns."""

    def __init__(self, move: KeyMove, scope: MigrationScope, holders: Holders, cache: ObjectCache) -> None:
        self._move, self._scope, self._holders, self._cache = move, scope, holders, cache
        self._candidates, self._maps = Candidates(cache, {}), LabelIndex(holders.maps)

    def readers(self) -> Iterator[Reader]:
        """Yield each selector that depends on a label which moves, or that could only match such labels."""
        handed_on = {Ref.of(body).uid for body in self._holders.handed_on}
        for body in self._selecting_objects():
            is_owned = bool(controller_of(body))
            for selection in selections(body, self._cache.types):
                if not any(map(self._move.covers, selection.selector.keys)):
                    continue
                needs = [
                    labels
                    for labels in self._maps.near(selection.selector)
                    if self._depends(selection, labels)
                ]
                if dig(controller_of(body), "kind") in WORKLOAD_KINDS:
                    # It repeats its workload's selectors, and counts only where its labels are edited
                    # directly.
                    needs = [
                        labels
                        for labels in needs
                        if labels.ref.uid in handed_on
                        and (labels.ref == selection.ref or owner_uid(labels.body) == selection.ref.uid)
                    ]
                may_edit = not is_owned and self._scope.has_selectors_of(selection.ref)
                if needs or (may_edit and self._selects_only_in_scope(selection)):
                    edits = selector_renames(self._move, body) if may_edit else ()
                    own = [edit for edit in edits if is_within(edit.field, selection.field)]
                    yield Reader(
                        selection,
                        needs,
                        own,
                        self._is_fixed(selection),
                        self._difference(selection, own) if own else None,
                    )

    def _selecting_objects(self) -> Iterator[Json]:
        namespace = self._scope.namespace
        namespaces = {labels.ref.namespace for labels in self._maps} | {namespace}
        for type_ in selecting_types(self._cache):
            is_local = type_ in _MADE_BY_WORKLOADS and namespaces == {namespace}
            bodies = (
                self._cache.all(type_, namespace) if is_local else all_or_in(type_, self._cache, namespace)
            )
            yield from (
                body
                for body in bodies
                if is_current(body) and not (is_old_revision(body) or is_template_pod(body))
            )

    def _depends(self, selection: Selection, labels: LabelDiff) -> bool:
        """Return True if the selector might treat these labels differently without the old key."""
        is_own_template = (
            labels.ref == selection.ref
            and labels.field == TEMPLATE_LABELS
            and selection.selector_field.is_main
        )
        types = (selected_type(selection), selection.selector_field.selects)
        if not (is_own_template or selected_as(labels) in types or types[0] in (ANY_KIND, UNKNOWN_KIND)):
            return False
        without = {
            key: value for key, value in labels.before.items() if key not in self._move.among(labels.before)
        }
        if not selection.is_parsed:
            return self._cache.is_in(selection.scope, labels.ref.namespace)
        return self._cache.selects(selection, labels, labels.before) != self._cache.selects(
            selection, labels, without
        )

    def _is_fixed(self, selection: Selection) -> bool:
        schema = self._cache.schema_of(selection.ref.type)
        fields = (selection.field, *key_fields(selection))
        return is_immutable(selection.body, selection.field) or any(is_held_by(schema, own) for own in fields)

    def _selects_only_in_scope(self, selection: Selection) -> bool:
        """Return True if all that the selector could ever match is in the migration's scope."""
        namespace, targets = self._scope
        is_cluster_scoped = (
            self._cache.available and selected_type(selection) in self._cache.available.cluster_scoped
        )
        is_local = selection.scope == Scope(frozenset([str(namespace)])) and not is_cluster_scoped
        return targets is None and (not namespace or is_local)

    def _difference(self, old: Selection, edits: list[Edit]) -> str | None:
        """Return how the selector would match differently after these edits, or None if it would not."""
        if any(edit.problem for edit in edits):
            return None  # The usual flow refuses these, with the reason.
        body = patched(old.body, {(edit.field, edit.key): edit.value for edit in edits})
        new = next(
            own
            for own in selections(body, self._cache.types)
            if own.path == old.path and selected_type(own) == selected_type(old)
        )
        if selected_type(old) not in (ANY_KIND, UNKNOWN_KIND):
            near = [*self._candidates.near(old), *self._candidates.near(new)]
        elif self._selects_only_in_scope(old):
            near = [*self._everything.near(old.selector), *self._everything.near(new.selector)]
        else:
            return "it may select kinds of object, or namespaces, that are outside this migration"
        selects = self._cache.selects
        differing = [own for own in near if selects(old, own, own.before) != selects(new, own, own.before)]
        if not differing:
            return None
        lost = [own for own in differing if selects(old, own, own.before)]
        described = (pods_name(own) + _elsewhere(own.ref, old.ref) for own in lost or differing)
        why = "the new key is missing from" if lost else "it would also select"
        return f"{why} {listed(list(dict.fromkeys(described)))}"

    @functools.cached_property
    def _everything(self) -> LabelIndex:
        """Return the objects in scope that a selector of an unknown kind might be meant for."""
        pods = (body for body in self._holders.in_scope if type_in(body) == "Pod" and is_live(body))
        return LabelIndex(map(LabelDiff.unchanged, (*self._holders.own, *pods)))


def _elsewhere(ref: Ref, home: Ref) -> str:
    return f" in {ref.namespace}" if ref.namespace not in (None, home.namespace) else ""
