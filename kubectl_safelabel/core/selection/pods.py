"""Functions that read pods, and that build pods to represent the pod templates in files."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import (
    FILE_UID_PREFIX,
    Json,
    Ref,
    controller_of,
    dig,
    labels_at,
    list_at,
    replaced,
    type_in,
)
from kubectl_safelabel.core.selection.controller_pods import AddedLabels
from kubectl_safelabel.core.selection.taints import is_by_condition

_USED = (
    "{apiVersion,kind}",
    "metadata.{name,namespace,uid,labels,annotations,ownerReferences,deletionTimestamp}",
    "spec.{nodeName,affinity,topologySpreadConstraints,nodeSelector}",
    "spec.{containers,initContainers}.*.{ports.*.name,env.*.valueFrom.fieldRef.fieldPath}",
    "spec.volumes.*.{downwardAPI,ephemeral,projected.sources.*.downwardAPI}",
    "status.{phase,podIP}",
)
_SLIM = PathTree((path, None) for pattern in _USED for path in expand_braces(pattern))
READY = [{"type": "Ready", "status": "True"}]


class PodOrigin(Enum):
    """Where a pod comes from, which decides how much is known about it."""

    CLUSTER = auto()
    MANIFEST = auto()
    TEMPLATE = auto()  # It is in no file, and stands for the pods of a workload's template.


def origin_of(pod: Json) -> PodOrigin:
    origin: PodOrigin = pod["metadata"].get(PodOrigin, PodOrigin.CLUSTER)
    return origin


def slim_pod(pod: Json) -> Json:
    """Return only the fields of a pod that the rules read, since a cluster's pods can take gigabytes."""
    slim = _SLIM.pruned(pod)
    if tolerations := [
        toleration for toleration in list_at(pod, "spec.tolerations") if not is_by_condition(toleration)
    ]:
        slim = replaced(slim, "spec.tolerations", tolerations)
    return replaced(slim, "status.conditions", READY) if is_ready(pod) else slim


def has_ended(body: Json) -> bool:
    """Return True for a pod that has succeeded or failed, and for a finished Job."""
    if body.get("kind") != "Job":
        return body.get("kind") == "Pod" and dig(body, "status.phase") in ("Succeeded", "Failed")
    conditions = {(dig(found, "type"), dig(found, "status")) for found in list_at(body, "status.conditions")}
    return ("Failed", "True") in conditions or bool(dig(body, "status.completionTime"))


def is_live(pod: Json) -> bool:
    """Return True if the pod has not ended and is not being deleted."""
    return not (has_ended(pod) or dig(pod, "metadata.deletionTimestamp"))


def is_current(body: Json) -> bool:
    """Return False for an ended pod, a finished Job, an owned object scaled to 0, or one being deleted."""
    return is_live(body) and not (controller_of(body) and dig(body, "spec.replicas") == 0)


def is_ready(pod: Json) -> bool:
    """Return True if the pod is Ready.

    A pod from a file counts as ready, unless it belongs to a Job, a CronJob or a PodTemplate.
    """
    if origin_of(pod) is not PodOrigin.CLUSTER:
        return dig(controller_of(pod), "kind") not in ("Job", "CronJob", "PodTemplate")
    return any(
        (dig(c, "type"), dig(c, "status")) == ("Ready", "True") for c in list_at(pod, "status.conditions")
    )


def has_target_port(pod: Json, service: Json) -> bool:
    """Return False if the Service targets only named ports, and the pod or template has none of them."""
    containers = (*list_at(pod, "spec.containers"), *list_at(pod, "spec.initContainers"))
    named = [dig(port, "name") for container in containers for port in list_at(container, "ports")]
    targets = [dig(port, "targetPort") for port in list_at(service, "spec.ports")]
    return not targets or any(not isinstance(target, str) or target in named for target in targets)


def pod_template(body: Json) -> Json | None:
    """Return the object's pod template, or None if it has none or its kind is unknown."""
    field = TEMPLATE_FIELDS.get(type_in(body))
    template = dig(body, field.removesuffix(".metadata.labels")) if field else None
    return template if isinstance(template, dict) else None


def is_template_pod(pod: Json) -> bool:
    """Return True if this pod is in no file, and only represents the pods of a workload's template."""
    return origin_of(pod) is PodOrigin.TEMPLATE


def source_uid(ref: Ref) -> str | None:
    """Return the object's uid or, for a pod that represents a template, the uid of its workload."""
    return ref.uid.partition("/")[0] if ref.uid and ref.uid.startswith(FILE_UID_PREFIX) else ref.uid


def with_template_pods(bodies: Iterable[Json], added: AddedLabels) -> Iterator[Json]:
    """Yield the objects from files and, after each workload, made-up pods that represent its template.

    One pod has the labels as written. There is another for each set of labels that its controller adds.
    """
    for body in bodies:
        is_pod = type_in(body) == "Pod"
        yield body | {"metadata": body["metadata"] | {PodOrigin: PodOrigin.MANIFEST}} if is_pod else body
        if not (template := pod_template(body)):
            continue
        ref = Ref.of(body)
        owner = {"apiVersion": ref.api_version, "kind": ref.kind, "name": ref.name, "uid": ref.uid}
        shared = {
            "name": ref.name,
            "namespace": ref.namespace,
            PodOrigin: PodOrigin.TEMPLATE,  # No manifest can have a key that is not a string.
            "ownerReferences": [owner | {"controller": True}],
        }
        spec = {"containers": list_at(template, "spec.containers")}
        for number, more in enumerate([{}, *added.get(ref.uid, ())]):
            metadata = shared | {"uid": f"{ref.uid}/{number}", "labels": labels_at(template) | more}
            yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
