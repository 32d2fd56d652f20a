"""The objects whose labels a migration moves, and the label maps in them."""

import functools
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in, is_record
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, label_maps, rolls_out
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at, type_in, uid_of
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.machines import MACHINE, MACHINE_SET, machines_of, with_nodes
from kubectl_safelabel.core.selection.object_cache import AvailableTypes, ObjectCache
from kubectl_safelabel.core.selection.pods import is_live, is_template_pod
from kubectl_safelabel.core.selection.selections import selector_fields_of
from kubectl_safelabel.migrate.plan.pod_sources import PodSources, may_hide_template, pod_templates_in
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out
from kubectl_safelabel.migrate.plan.scope import MigrationScope


class Holders:
    """The objects in a migration's scope, and those to which they have handed their labels on."""

    def __init__(self, move: KeyMove, scope: MigrationScope, sources: PodSources, cache: ObjectCache) -> None:
        self._move, self._scope, self._sources, self._cache = move, scope, sources, cache
        self._services_with_selector = functools.cache(
            lambda namespace: {
                Ref.of(body).name for body in cache.all("Service", namespace) if dig(body, "spec.selector")
            }
        )
        self.in_scope = list(self._in_scope())
        self.independent = {uid_of(body): body for body in self.in_scope if self._is_independent(body)}
        dependents = list(self._dependents())
        handed_on = [*filter(self._needs_labeling, dependents), *self._machines_and_nodes()]
        self.edited = self.independent | {uid_of(body): body for body in handed_on}
        maps = (
            LabelDiff.unchanged(body, field) for body in self.edited.values() for field in label_maps(body)
        )
        self.with_either_key = [labels for labels in maps if self._of_either_key(labels.before)]
        self.maps = [labels for labels in self.with_either_key if move.among(labels.before)]
        # The labels with the old key that only their controller may change.
        self.controlled = [labels for labels in self._controlled(dependents) if move.among(labels.before)]

    def is_mirror(self, body: Json) -> bool:
        """Return True for Endpoints and EndpointSlices that copy the labels of a Service within moments."""
        ref = Ref.of(body)
        if ref.type == "Endpoints":
            return ref.name in self._services_with_selector(ref.namespace)
        return ref.kind == "EndpointSlice" and dig(controller_of(body), "kind") in ("Service", "Endpoints")

    def _of_either_key(self, labels: Labels) -> Labels:
        keys = (*self._move.among(labels), *self._move.reversed().among(labels))
        return {key: labels[key] for key in keys}

    def _in_scope(self) -> Iterator[Json]:
        namespace, targets = self._scope.namespace, self._scope.targets
        available = self._cache.available or AvailableTypes()
        if targets is None:
            excluded = available.read_only | (available.cluster_scoped if namespace else frozenset())
            types = sorted(available.types - excluded)
            places = [(type_, namespace) for type_ in types if not is_record(type_)]
        else:
            places = sorted({(ref.type, ref.namespace) for ref in targets}, key=str)
        found = (
            body
            for type_, home in places
            for body in self._cache.all(type_, home, whole=self._has_labels_in_spec(type_))
        )
        unique = {Ref.of(body): body for body in found if not is_template_pod(body)}
        return (body for ref, body in unique.items() if targets is None or self._scope.has_labels_of(ref))

    def _is_independent(self, body: Json) -> bool:
        """Return True if no controller keeps this object's labels, and it is neither going nor a revision."""
        is_going = body["kind"] == "Pod" and dig(body, "metadata.deletionTimestamp")
        is_old_revision = body["kind"] == "ReplicaSet" and not self._sources.is_in_use(body)
        return not (controller_of(body) or is_going or is_old_revision or self.is_mirror(body))

    def _dependents(self) -> Iterator[Json]:
        """Yield the pods, ReplicaSets, Jobs and revisions that are in use, of the workloads in scope."""
        workloads = (body for body in self.independent.values() if type_in(body) in TEMPLATE_FIELDS)
        for namespace in {Ref.of(body).namespace for body in workloads}:
            pods = filter(self._sources.is_in_use, self._cache.all("Pod", namespace))
            for body in (*self._sources.workloads(namespace), *pods):
                workload = self._sources.workload_of(body)
                if workload is not body and uid_of(workload) in self.independent:
                    yield body

    def _needs_labeling(self, dependent: Json) -> bool:
        """Return True for a pod or a ReplicaSet that no rollout will bring up to date."""
        workload = self._sources.workload_of(dependent)
        if dependent["kind"] != "Pod":
            return dependent["kind"] in ("ReplicaSet", "ReplicationController") and not rolls_out(workload)
        if not is_live(dependent):
            return False
        inherited = self._of_either_key(labels_at(self._sources.template_of(workload)))
        if not (inherited and self._sources.is_replaced(dependent)):
            return True
        # A pod that still differs from its template after the rollout has been labeled by someone else.
        is_settled = is_rolled_out(workload) and self._move.is_copied_in(inherited)
        differs = self._of_either_key(labels_at(dependent)) != inherited
        return is_settled and differs and is_built_in(Ref.of(workload).group)

    def _machines_and_nodes(self) -> Iterator[Json]:
        machines = [
            machine
            for body in self.independent.values()
            if type_in(body) == MACHINE_SET
            for machine in machines_of(body, self._cache.all(MACHINE, Ref.of(body).namespace))
        ]
        yield from machines
        machines += (body for body in self.independent.values() if type_in(body) == MACHINE)
        if machines:
            yield from (node for _, node in with_nodes(machines, self._cache.all("Node", whole=False)))

    def _controlled(self, dependents: list[Json]) -> Iterator[LabelDiff]:
        """Yield the labels in scope that are in use, and that the migration does not edit."""
        for uid, body in {uid_of(body): body for body in (*self.in_scope, *dependents)}.items():
            if uid not in self.edited and self._sources.is_in_use(body) and not self.is_mirror(body):
                yield from (LabelDiff.unchanged(body, field) for field in label_maps(body))
            if may_hide_template(type_in(body)):
                yield from pod_templates_in(body)

    def _has_labels_in_spec(self, type_: str) -> bool:
        """Return True if an object of this type must be read whole, since it has a template or a selector."""
        has_template = type_ in KINDS and len(KINDS[type_].label_paths) > 1
        return bool(has_template or selector_fields_of(type_) or may_hide_template(type_))
