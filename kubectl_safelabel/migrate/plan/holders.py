"""The objects whose labels a migration moves, and the label maps in them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_record
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, label_maps, propagation_at, rolls_out
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Labels,
    Ref,
    controller_of,
    dig,
    labels_at,
    type_in,
)
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.machines import MACHINE, MACHINE_SET, machines_of, with_nodes
from kubectl_safelabel.core.selection.object_cache import AvailableTypes, ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, is_template_pod, pod_template
from kubectl_safelabel.core.selection.selections import main_selector, selector_fields_of
from kubectl_safelabel.core.selection.workloads import is_replaced_by, is_updated_by, owner_uid

# Some workloads run their pods through objects of these types.
_GO_BETWEENS = ("ReplicaSet.apps", "ReplicationController", "Job.batch")


class MigrationScope(NamedTuple):
    """What a migration may write."""

    namespace: str | None  # Where selectors may be edited. None means everywhere.
    targets: frozenset[Ref] | None = None  # Whose labels move. None means every object in the namespace.

    def has_selectors_of(self, ref: Ref) -> bool:
        """Return True if this object's selectors may be edited."""
        return self.namespace in (None, ref.namespace) or ref in (self.targets or ())


class Holders:
    """The objects in a migration's scope, and those to which they have handed their labels on."""

    def __init__(self, move: KeyMove, scope: MigrationScope, cache: ObjectCache) -> None:
        self._move, self._scope, self._cache = move, scope, cache
        self._pods_in = functools.cache(
            lambda own: LabelIndex(map(LabelDiff.unchanged, cache.all("Pod", own)))
        )
        self.in_scope = list(self._in_scope())
        self.own = [body for body in self.in_scope if not self._is_left_alone(body)]
        self.own_by_uid = {Ref.of(body).uid: body for body in self.own}
        self.handed_on = list(self._handed_on())
        # The workloads whose rollouts the migration has to wait for.
        self.rolling = [body for body in self.own if rolls_out(body) and self._has_old_pods(body)]
        bodies = {Ref.of(body).uid: body for body in (*self.own, *self.handed_on)}
        # Each label map that has the old key.
        self.maps = [
            LabelDiff(Ref.of(body), body, field, labels, labels)
            for body in bodies.values()
            for field in label_maps(body)
            if move.among(labels := labels_at(body, field))
        ]

    def _has_old_pods(self, workload: Json) -> bool:
        """Return True if the workload's template, or a pod that it will replace, has the old key."""
        holders = itertools.chain([pod_template(workload) or {}], self.replaced_pods(workload))
        return any(self._move.among(labels_at(own)) for own in holders)

    def replaced_pods(self, workload: Json) -> Iterator[Json]:
        """Yield the pods that a rollout of this workload replaces."""
        near = self._pods_in(Ref.of(workload).namespace).near(main_selector(workload))
        return (pod.body for pod in near if is_live(pod.body) and is_replaced_by(workload, pod.body))

    def _has_either_key(self, labels: Labels) -> bool:
        return bool(self._move.among(labels) or self._move.reversed().among(labels))

    def _in_scope(self) -> Iterator[Json]:
        namespace, targets = self._scope
        available = self._cache.available or AvailableTypes()
        if targets is None:
            excluded = available.read_only | (available.cluster_scoped if namespace else frozenset())
            places = [
                (type_, namespace) for type_ in sorted(available.types - excluded) if not is_record(type_)
            ]
        else:
            places = sorted({(ref.type, ref.namespace) for ref in targets}, key=str)
        found = (
            body
            for type_, own in places
            for body in self._cache.all(type_, own, whole=has_labels_in_spec(type_))
        )
        unique = {Ref.of(body): body for body in found if not is_template_pod(body)}
        return (body for ref, body in unique.items() if targets is None or ref in targets)

    def _is_left_alone(self, body: Json) -> bool:
        """Return True if a controller keeps this object's labels, or the object is going or only a record."""
        ref = Ref.of(body)
        if ref.type == "Endpoints":  # They copy the labels of a Service that has a selector, with no owner.
            return ref.name in self._services_with_selector(ref.namespace)
        return bool(controller_of(body) or dig(body, "metadata.deletionTimestamp") or is_old_revision(body))

    @functools.cached_property
    def _services_with_selector(self) -> Callable[[str | None], set[str]]:
        return functools.cache(
            lambda namespace: {
                Ref.of(own).name for own in self._cache.all("Service", namespace) if dig(own, "spec.selector")
            }
        )

    def _handed_on(self) -> Iterator[Json]:
        """Yield the pods, ReplicaSets, Machines and Nodes that no controller will bring up to date."""
        workloads = [body for body in self.own if type_in(body) in TEMPLATE_FIELDS]
        for namespace in {Ref.of(body).namespace for body in workloads}:
            yield from self._unrolled(namespace)
        sets = [body for body in self.own if type_in(body) == MACHINE_SET]
        machines = [
            own
            for body in sets
            for own in machines_of(body, self._cache.all(MACHINE, Ref.of(body).namespace))
        ]
        yield from machines
        machines += (body for body in self.own if type_in(body) == MACHINE)
        yield from (
            node for _, node in with_nodes(machines, self._cache.all("Node", whole=False) if machines else [])
        )

    def _unrolled(self, namespace: str | None) -> Iterator[Json]:
        """Yield the pods of the workloads in scope that no rollout will replace."""
        between = {
            Ref.of(body).uid: body for type_ in _GO_BETWEENS for body in self._cache.all(type_, namespace)
        }
        for body in between.values():
            # A paused workload goes on making pods from its ReplicaSet, which then needs the labels too.
            workload = self.own_by_uid.get(owner_uid(body) or "")
            if workload and dig(workload, "spec.paused") and is_current(body):
                yield body
        for pod in self._cache.all("Pod", namespace):
            owner = owner_uid(pod) or ""
            workload = self.own_by_uid.get(owner) or self.own_by_uid.get(
                owner_uid(between.get(owner, {})) or ""
            )
            if workload and is_live(pod) and not is_template_pod(pod):
                is_inherited = self._has_either_key(labels_at(pod_template(workload) or {}))
                if not (is_inherited and is_updated_by(workload, Ref.of(pod).name)):
                    yield pod


def has_labels_in_spec(type_: str) -> bool:
    """Return True if an object of this type must be read whole, since it has a template or a selector."""
    return bool(selector_fields_of(type_) or (type_ in KINDS and len(KINDS[type_].label_paths) > 1))


def is_old_revision(body: Json) -> bool:
    """Return True for a ReplicaSet that a Deployment has made and scaled down, even with no owner now."""
    return (
        body["kind"] == "ReplicaSet"
        and dig(body, "spec.replicas") == 0
        and "pod-template-hash" in labels_at(body)
    )


def selected_as(labels: LabelDiff) -> str | None:
    """Return the type of object that has these labels when a selector looks at them, if it is known."""
    if labels.field == OWN_LABELS:
        return labels.ref.type
    propagation = propagation_at(labels.ref, labels.field)
    return propagation and {"pods": "Pod", "nodes": "Node"}[propagation.to]
