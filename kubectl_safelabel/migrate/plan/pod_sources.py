"""What pods can still be made from: the templates and revisions that controllers use, and who owns what."""

import functools
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in, is_record
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, rolls_out
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Labels,
    Path,
    Ref,
    controller_of,
    dig,
    field_of,
    labels_at,
    members_of,
    replaced,
    type_in,
    type_of,
    uid_of,
)
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.object_cache import AvailableTypes, ObjectCache
from kubectl_safelabel.core.selection.pods import has_ended, is_template_pod, pod_template
from kubectl_safelabel.core.selection.workloads import is_updated_by, owner_uid
from kubectl_safelabel.migrate.plan.recreation import REVISION
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out, partition_of

# Each object of these types holds one revision of its controller's template.
_REVISION_SETS = ("ReplicaSet.apps", "ReplicationController")


class PodSources:
    """The workloads in a cache, seen as sources of pods."""

    def __init__(self, move: KeyMove, cache: ObjectCache) -> None:
        self._move, self._cache = move, cache
        self._workloads_in = functools.cache(self._read_workloads)
        self._revisions_in = functools.cache(self._read_revisions)
        self._by_uid = functools.cache(
            lambda type_, namespace: {uid_of(body): body for body in cache.all(type_, namespace)}
        )

    def workload_of(self, body: Json) -> Json:
        """Return the topmost workload of a known kind above this object, or else the object itself."""
        namespace, seen = Ref.of(body).namespace, set[str]()
        while (owner := controller_of(body)) and owner["uid"] not in seen:
            seen.add(owner["uid"])
            if not (parent := self._workloads_in(namespace).get(owner["uid"])):
                break
            body = parent
        return body

    def template_owner(self, body: Json) -> Json:
        """Return the workload whose template this object follows. An Argo Rollout may borrow another's."""
        workload = self.workload_of(body)
        if not (reference := dig(workload, "spec.workloadRef")):
            return workload
        named = str(dig(reference, "kind")), str(dig(reference, "name"))
        others = self._workloads_in(Ref.of(workload).namespace).values()
        return next((other for other in others if (other["kind"], Ref.of(other).name) == named), workload)

    def template_of(self, workload: Json) -> Json:
        """Return the template from which the workload makes its pods."""
        return pod_template(self.template_owner(workload)) or {}

    def is_in_use(self, body: Json) -> bool:
        """Return False for a record of the past: an ended pod, a finished Job or an old revision."""
        if has_ended(body) or is_template_pod(body):
            return False
        if type_in(body) not in _REVISION_SETS or dig(body, "spec.replicas") != 0:
            return True
        if not controller_of(body):
            return "pod-template-hash" not in labels_at(body)
        workload = self.workload_of(body)
        return bool(dig(workload, "spec.paused")) and body in self._next_to_scale(workload)

    def is_replaced(self, body: Json) -> bool:
        """Return True if a change to its workload's template makes a rollout replace this pod or revision."""
        workload = self.workload_of(body)
        if workload is body or not rolls_out(workload):
            return False
        if is_stateful_revision(body):
            return not partition_of(workload)
        return is_updated_by(workload, Ref.of(body).name)

    def awaited_for(self, body: Json) -> Json | None:
        """Return the object to watch until this one has gone by itself, or None if waiting will not help."""
        workload = self.workload_of(body)
        if body["kind"] == "Pod" and dig(body, "metadata.deletionTimestamp"):
            return body
        if workload["kind"] == "CronJob" and workload is not body:
            return None if dig(body, "spec.suspend") else body
        if not self.is_replaced(body):
            return None
        if not is_rolled_out(workload):
            return workload
        # An add-on's status need not show a change to a template that the workload only borrows.
        return None if is_built_in(Ref.of(workload).group) else body

    def workloads(self, namespace: str | None) -> Iterator[Json]:
        """Yield each object with a pod template that is in use, including a StatefulSet's older revision."""
        for body in filter(self.is_in_use, self._workloads_in(namespace).values()):
            yield body
            if type_in(body) == "StatefulSet.apps" and (revision := self._older_revision(body)):
                yield revision

    def future_pods(self, namespace: str | None) -> Iterator[LabelDiff]:
        """Yield the labels of each pod that could be made now."""
        for body in self.workloads(namespace):
            if not dig(body, "spec.workloadRef"):
                yield LabelDiff.unchanged(body, TEMPLATE_FIELDS[type_in(body)])
        available = self._cache.available or AvailableTypes()
        for type_ in filter(may_hide_template, sorted(available.types - available.cluster_scoped)):
            for body in self._cache.all(type_, namespace):
                yield from pod_templates_in(body)
        for pod in filter(self.is_in_use, self._cache.all("Pod", namespace)):
            if remade := self._remade_by_unknown_controller(pod):
                yield remade

    def unknown_controller(self, body: Json) -> Json | None:
        """Return the owner reference of the controller of an unknown kind that is above this object."""
        return controller_of(self.workload_of(body))

    def templates_of_controller(self, body: Json) -> list[LabelDiff]:
        """Return the pod templates that can be found in the unknown controller above this object."""
        owner = self.unknown_controller(body) or {}
        type_ = type_of(str(owner.get("apiVersion", "")), str(owner.get("kind")))
        is_cluster_scoped = self._cache.available and type_ in self._cache.available.cluster_scoped
        with self._cache.optionally():  # A controller that cannot be read shows no template, which stops too.
            controllers = self._by_uid(type_, None if is_cluster_scoped else Ref.of(body).namespace)
        return list(pod_templates_in(controllers[owner["uid"]])) if owner.get("uid") in controllers else []

    def _remade_by_unknown_controller(self, pod: Json) -> LabelDiff | None:
        """Return the labels that the pod's successor is sure to have, if an unknown controller makes it.

        The successor is taken to have the new key only if the controller's template shows it.
        """
        top = self.workload_of(pod)
        if not controller_of(top) or type_in(top) not in ("Pod", "Job.batch", *_REVISION_SETS):
            return None
        written = {
            label for template in self.templates_of_controller(pod) for label in template.before.items()
        }
        labels = self._without_new_key(labels_at(pod)) | dict(labels_at(pod).items() & written)
        return LabelDiff(Ref.of(pod), pod, OWN_LABELS, labels, labels)

    def _older_revision(self, stateful_set: Json) -> Json | None:
        """Return, as a PodTemplate, the revision from which a StatefulSet makes the pods not yet updated."""
        ref, current = Ref.of(stateful_set), dig(stateful_set, "status.currentRevision")
        is_updating = current != dig(stateful_set, "status.updateRevision")
        if not (rolls_out(stateful_set) and (partition_of(stateful_set) or is_updating)):
            return None
        with self._cache.optionally():
            revisions = self._by_uid(REVISION, ref.namespace).values()
        stored = next((body for body in revisions if Ref.of(body).name == current), {})
        if not (template := dig(stored, "data.spec.template")):  # Then nothing shows that it has the new key.
            template = pod_template(stateful_set) or {}
            template = replaced(template, OWN_LABELS, self._without_new_key(labels_at(template)))
        owner = {"kind": ref.kind, "name": ref.name, "uid": ref.uid, "controller": True}
        metadata = {"name": current or ref.name, "namespace": ref.namespace, "ownerReferences": [owner]}
        metadata["uid"] = dig(stored, "metadata.uid") or f"revision-of-{ref.uid}"
        return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": template}

    def _next_to_scale(self, paused: Json) -> list[Json]:
        """Return the ReplicaSets that a paused workload with no pods may scale up.

        It takes the one with its present template or, if there is none, the newest.
        """
        revisions = self._revisions_in(Ref.of(paused).namespace).get(uid_of(paused), [])
        if any(dig(body, "spec.replicas") != 0 for body in revisions):
            return []
        template = self.template_of(paused)
        same = [body for body in revisions if _is_revision_of(pod_template(body) or {}, template)]
        return same or [max(revisions, key=_creation_order)]

    def _without_new_key(self, labels: Labels) -> Labels:
        new_keys = self._move.reversed().among(labels)
        return {key: value for key, value in labels.items() if key not in new_keys}

    def _read_workloads(self, namespace: str | None) -> dict[str | None, Json]:
        return {uid_of(body): body for type_ in TEMPLATE_FIELDS for body in self._cache.all(type_, namespace)}

    def _read_revisions(self, namespace: str | None) -> dict[str | None, list[Json]]:
        by_owner: dict[str | None, list[Json]] = {}
        for body in self._workloads_in(namespace).values():
            by_owner.setdefault(owner_uid(body), []).append(body)
        return by_owner


def is_stateful_revision(body: Json) -> bool:
    """Return True for the PodTemplate that stands for a StatefulSet's ControllerRevision."""
    return (body["kind"], dig(controller_of(body), "kind")) == ("PodTemplate", "StatefulSet")


def may_hide_template(type_: str) -> bool:
    """Return True for a custom type that no table describes, so that it may hold a pod template anywhere."""
    return not (type_ in KINDS or is_built_in(type_.partition(".")[2]) or is_record(type_))


def pod_templates_in(body: Json) -> Iterator[LabelDiff]:
    """Yield the labels of each part of a custom resource that looks like a pod template."""

    def walk(value: Any, path: Path) -> Iterator[Path]:
        name = str(path[-1]).lower() if path else ""
        if path and (name == "podtemplate" or isinstance(dig(value, "spec.containers"), list)):
            yield (*path, "metadata", "labels")
        elif name == "podmetadata":
            yield (*path, "labels")
        elif name == "podlabels":
            yield path
        elif isinstance(value, dict | list) and name not in ("status", "metadata", "openapiv3schema"):
            for step, member in members_of(value):
                yield from walk(member, (*path, step))

    return (LabelDiff.unchanged(body, field_of(path)) for path in walk(body, ()))


def _is_revision_of(revision: Json, template: Json) -> bool:
    """Return True if two pod templates are the same, but for the hash that the revision has as a label."""
    labels = {key: value for key, value in labels_at(revision).items() if not key.endswith("template-hash")}
    return replaced(revision, OWN_LABELS, labels) == replaced(template, OWN_LABELS, labels_at(template))


def _creation_order(body: Json) -> tuple[str, str]:
    return str(dig(body, "metadata.creationTimestamp")), Ref.of(body).name
