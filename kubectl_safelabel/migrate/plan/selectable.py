"""The two sides of a migration's condition: the selectors in force, and all that they could match."""

import functools
from collections.abc import Hashable, Iterator

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS, is_record
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, propagation_at
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, type_in
from kubectl_safelabel.core.selection.dialects import NAME_LABEL
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.selections import (
    Selection,
    namespaces_to_list,
    selected_type,
    selections,
)
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, Scope
from kubectl_safelabel.core.selection.uses import all_or_in, selecting_types
from kubectl_safelabel.migrate.plan.holders import Holders
from kubectl_safelabel.migrate.plan.pod_sources import PodSources, is_stateful_revision, may_hide_template
from kubectl_safelabel.migrate.plan.scope import MigrationScope


class Selectable:
    """The objects that exist, the pods that could be made now, and the selectors that read either key."""

    def __init__(
        self, move: KeyMove, scope: MigrationScope, holders: Holders, sources: PodSources, cache: ObjectCache
    ) -> None:
        self._move, self._scope, self._cache = move, scope, cache
        self._holders, self._sources = holders, sources
        self._index = functools.cache(lambda type_, namespace: LabelIndex(self._labels_of(type_, namespace)))
        self.bodies = list(self._selecting_objects())
        # Thousands of pods may repeat one selector, so equal selectors are grouped and evaluated once.
        groups: dict[Hashable, list[Selection]] = {}
        for selection in (found for body in self.bodies for found in selections(body, cache.types)):
            if any(move.covers(key) or move.reversed().covers(key) for key in selection.selector.keys):
                groups.setdefault(_meaning(selection), []).append(selection)
        self.selectors = list(groups.values())

    def selects(self, selection: Selection, target: LabelDiff, labels: Labels) -> bool:
        """Return True if the selector would match the target, were the target to have these labels."""
        as_pod = {"apiVersion": "v1", "kind": "Pod", "metadata": target.body["metadata"]}
        return (
            selection.selector.matches(labels)
            and (selection.may_select(target.body) or (target.is_template and selection.may_select(as_pod)))
            and self.looks_at(selection, target)
        )

    def looks_at(self, selection: Selection, target: LabelDiff) -> bool:
        """Return True if the target is in a namespace in which the selector looks."""
        return self._cache.is_in(selection.for_type(target.ref.type).scope, target.ref.namespace)

    def near(self, selection: Selection) -> list[LabelDiff] | None:
        """Return candidates that include all that the selector matches, or None if some cannot be read."""
        types = {selected_type(selection), selection.selector_field.selects}
        if types & {ANY_KIND, UNKNOWN_KIND}:
            return self._whole_scope.near(selection.selector) if self.is_confined(selection) else None
        places = [(type_, namespace) for type_ in types for namespace in namespaces_to_list(selection, type_)]
        found = [target for place in places for target in self._index(*place).near(selection.selector)]
        lists = (ListRequest.of(type_, namespace, whole=type_ in _READ_WHOLE) for type_, namespace in places)
        return None if any(request in self._cache.unread for request in lists) else found

    def is_confined(self, selection: Selection) -> bool:
        """Return True if all that the selector could ever match is in the migration's scope."""
        namespace, available = self._scope.namespace, self._cache.available
        is_cluster_scoped = available and selected_type(selection) in available.cluster_scoped
        is_local = selection.scope == Scope(frozenset([str(namespace)])) and not is_cluster_scoped
        return self._scope.targets is None and (not namespace or is_local)

    def looks_beyond(self, selection: Selection) -> bool:
        """Return True for a selector of pods in the migration's namespace that also looks in others."""
        is_in_scope = self._scope.targets is None and selection.ref.namespace == self._scope.namespace
        return is_in_scope and selected_type(selection) == "Pod" and not self.is_confined(selection)

    def _selecting_objects(self) -> Iterator[Json]:
        namespace = self._scope.namespace
        # Pods and ReplicaSets are many, and from another namespace they can select only these types.
        is_seen_from_afar = any(
            selected_as(labels) in ("Pod", "Node", "Namespace", "PersistentVolume")
            for labels in self._holders.with_either_key
        )
        for type_ in sorted({*selecting_types(self._cache), *filter(may_hide_template, self._cache.types)}):
            if type_ in ("Pod", "ReplicaSet.apps") and not is_seen_from_afar:
                bodies = self._cache.all(type_, namespace)
            else:
                bodies = all_or_in(type_, self._cache, namespace)
            yield from filter(self._sources.is_in_use, bodies)
            if type_ == "StatefulSet.apps":
                for home in {body["metadata"].get("namespace") for body in bodies}:
                    yield from filter(is_stateful_revision, self._sources.workloads(home))

    def _labels_of(self, type_: str, namespace: str | None) -> Iterator[LabelDiff]:
        """Yield the labels of the objects of one type, as written and as a controller adds to them."""
        bodies = filter(self._sources.is_in_use, self._cache.all(type_, namespace, type_ in _READ_WHOLE))
        written = list(map(LabelDiff.unchanged, bodies))
        if type_ == "Pod":
            written += self._sources.future_pods(namespace)
        for target in written:
            if type_ == "Namespace":  # The server adds this label, which a manifest need not have.
                labels = {NAME_LABEL: target.ref.name} | target.before
                target = target._replace(before=labels, after=labels)
            yield target
            yield from self._cache.as_controllers_label(target)

    @functools.cached_property
    def _whole_scope(self) -> LabelIndex:
        """Return everything in the scope, for a selector of a kind that is not known."""
        bodies = (body for body in self._holders.in_scope if not is_record(type_in(body)))
        existing = (
            body for body in bodies if self._sources.is_in_use(body) and not self._holders.is_mirror(body)
        )
        return LabelIndex(
            [*map(LabelDiff.unchanged, existing), *self._sources.future_pods(self._scope.namespace)]
        )


_READ_WHOLE = ("Pod", *TEMPLATE_FIELDS)  # Their metadata does not show whether they are in use.


def is_meant_for(selection: Selection, labels: LabelDiff) -> bool:
    """Return True if the selector looks at objects of the type that gets these labels."""
    types = (selected_type(selection), selection.selector_field.selects)
    is_own_template = labels.ref == selection.ref and labels.field == TEMPLATE_LABELS
    return (
        selected_as(labels) in types
        or types[0] in (ANY_KIND, UNKNOWN_KIND)
        or (is_own_template and selection.selector_field.is_main)
    )


def selected_as(labels: LabelDiff) -> str | None:
    """Return the type of object that has these labels when a selector looks at them, if it is known."""
    if labels.field == OWN_LABELS:
        return labels.ref.type
    propagation = propagation_at(labels.ref, labels.field)
    return propagation and {"pods": "Pod", "nodes": "Node"}[propagation.to]


def _meaning(selection: Selection) -> Hashable:
    """Return a key that is equal for selectors which are sure to match the same objects."""
    field = selection.selector_field
    if field.target_condition or field.is_main or field.selects == UNKNOWN_KIND:
        return selection.ref, selection.path, field.selects
    scope = None if field.selects in ("Node", "Namespace") else selection.scope
    return selection.selector, field.selects, scope, selection.is_parsed
