"""How each kind of workload identifies its pods, updates them, and decides that it has too many."""

import re

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.controller_labels import REVISION_HASH, REVISION_KEYS, added_to
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.selections import main_selector

# These workloads run their pods through another kind, whose objects have the workload's name plus a suffix.
_GO_BETWEEN = {
    "Rollout": "ReplicaSet",
    "Deployment": "ReplicaSet",
    "DeploymentConfig": "ReplicationController",
}


def owner_uid(pod: Json) -> str | None:
    """Return the UID of the object's controller, or None if it has no controller."""
    owner = controller_of(pod)
    return owner["uid"] if owner else None


def owns(controller: Json, pod: Json) -> bool:
    """Return True if the pod's controller reference points to this controller."""
    return bool(owner_uid(pod) == dig(controller, "metadata.uid"))


def is_run_by(workload: Json, pod: Json) -> bool:
    """Return True if the workload runs the pod, directly or through a ReplicaSet or ReplicationController.

    A matching pod with no owner counts too: either it is about to be adopted, or it cannot be relied on.
    """
    ref, owner = Ref.of(workload), controller_of(pod)
    if not owner:
        is_beside = dig(pod, "metadata.namespace") == ref.namespace
        return is_beside and main_selector(workload).matches(labels_at(pod))
    maker = (owner["kind"], owner["name"].rpartition("-")[0])
    return owns(workload, pod) or maker == (_GO_BETWEEN.get(ref.kind), ref.name)


def is_updated_by(workload: Json, pod_name: str) -> bool:
    """Return True if a rollout of the workload replaces the named pod, allowing for any partition."""
    partition = dig(workload, "spec.updateStrategy.rollingUpdate.partition") or 0
    first = dig(workload, "spec.ordinals.start") or 0  # A partition counts from the first ordinal.
    return rolls_out(workload) and (
        not partition or (ordinal(workload, pod_name) or first) - first >= partition
    )


def is_replaced_by(workload: Json, pod: Json) -> bool:
    """Return True if the workload owns the pod, and replaces it when its template changes."""
    return bool(controller_of(pod)) and is_run_by(workload, pod) and is_updated_by(workload, Ref.of(pod).name)


def successor_labels(pod: Labels, template: LabelDiff) -> Labels:
    """Return the labels of the pod that replaces this one in a rollout.

    A label that was put on the pod by hand is lost, and its revision gets a value that is not yet known.
    """
    added = added_to(template.ref.kind, pod)
    return template.after | {key: "<next>" if row.is_revision else pod[key] for key, row in added.items()}


def ordinal(stateful_set: Json, pod_name: str) -> int | None:
    """Return the pod's ordinal in the StatefulSet, or None if the name does not fit that StatefulSet."""
    found = re.fullmatch(rf"{re.escape(Ref.of(stateful_set).name)}-([0-9]+)", pod_name)
    return int(found[1]) if found else None


def node_of(pod: Json) -> str | None:
    """Return the name of the pod's node, or None if the pod is not scheduled."""
    name: str | None = dig(pod, "spec.nodeName")
    return name


def outdated(controller: Json, owned: list[LabelDiff], pods: list[LabelDiff]) -> list[LabelDiff]:
    """Return the `pods` that a rolling update will replace because their labels show no current revision."""
    current = {label for pod in owned for label in pod.before.items() if label[0] in REVISION_KEYS}
    if revision := dig(controller, "status.updateRevision"):
        current = {(REVISION_HASH, revision)}
    return [
        pod
        for pod in pods
        if is_updated_by(controller, pod.ref.name)
        and not (current & pod.after.items() if current else REVISION_HASH in pod.after)
    ]


def surplus(controller: Json, kept: list[LabelDiff], adopted: list[LabelDiff]) -> int:
    """Return how many pods the controller deletes after it adopts these pods."""
    size: int = dig(controller, "spec.replicas") or dig(controller, "spec.parallelism") or 0
    match controller["kind"]:
        case "DaemonSet":
            taken = {node_of(pod.body) for pod in kept} - {None}
            extra = [pod for pod in adopted if node_of(pod.body) in taken]
        case "StatefulSet":
            first = dig(controller, "spec.ordinals.start") or 0
            extra = [
                pod for pod in adopted if ordinal(controller, pod.ref.name) not in range(first, first + size)
            ]
        case _:
            room = 0 if dig(controller, "spec.suspend") else size - len(kept)
            extra = adopted[max(room, 0) :]
    return len({pod.ref for pod in (*extra, *outdated(controller, kept, adopted))})
