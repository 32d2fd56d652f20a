"""The pods of one namespace, as they are and as a run will leave them."""

import functools
from collections.abc import Iterator

from kubectl_safelabel.core.handoff import rolls_out
from kubectl_safelabel.core.kinds import KINDS, Kind
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, controller_of, dig, labels_at, replaced
from kubectl_safelabel.core.patch import edited
from kubectl_safelabel.core.selectors import own_selector
from kubectl_safelabel.impact.moves import Crowd, Move
from kubectl_safelabel.impact.world import World

POD = KINDS["", "Pod"]

_USED = (
    *("apiVersion", "kind", "metadata", "spec.nodeName", "spec.nodeSelector", "spec.affinity.nodeAffinity"),
    *("status.phase", "status.podIP"),
)


class Pods:
    def __init__(self, namespace: str | None, moves: list[Move], world: World) -> None:
        self.namespace, self.world = namespace, world
        self.moved = Crowd(moves)  # Pods, and pod templates.

    def beside(self, kind: Kind) -> list[Json]:
        return self.world.all(kind, self.namespace)

    @functools.cached_property
    def live(self) -> Crowd:
        """Every pod that has not ended, with the labels that it, or its successor in a rollout, will have."""
        pods = {move.ref.uid: move for move in self.moved if move.field == OWN_LABELS}
        for body in self.beside(POD):
            uid = dig(body, "metadata.uid")
            pods[uid] = pods[uid]._replace(body=body) if uid in pods else Move.none(body)
        present = Crowd(pods.values())
        for template in self._rolling():
            for pod in present.near(own_selector(template.body)):
                if is_run_by(template.body, pod.body):
                    pods[pod.ref.uid] = pod._replace(after=edited(pod.after, template.edits))
        return Crowd(pod for pod in pods.values() if is_live(pod.body))

    def _rolling(self) -> Iterator[Move]:
        return (move for move in self.moved if move.field != OWN_LABELS and rolls_out(move.body))


def slim_pod(pod: Json) -> Json:
    """Only what the rules read, since a cluster's pods can come to gigabytes."""
    slim: Json = {}
    for path in _USED:
        if (value := dig(pod, path)) is not None:
            slim = replaced(slim, path, value)
    ready = [condition for condition in dig(pod, "status.conditions") or () if condition["type"] == "Ready"]
    return replaced(slim, "status.conditions", ready)


def is_live(pod: Json) -> bool:
    has_ended = dig(pod, "status.phase") in ("Succeeded", "Failed")
    return not (has_ended or dig(pod, "metadata.deletionTimestamp"))


def is_ready(pod: Json) -> bool:
    conditions = dig(pod, "status.conditions") or ()
    return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)


def is_run_by(workload: Json, pod: Json) -> bool:
    """A Deployment runs its pods through ReplicaSets, which bear its name and a suffix."""
    ref, owner = Ref.of(workload), controller_of(pod)
    if owner and ref.name not in (owner["name"], owner["name"].rpartition("-")[0]):
        return False
    return dig(pod, "metadata.namespace") == ref.namespace and own_selector(workload).matches(labels_at(pod))


def node_of(pod: Json) -> str:
    return dig(pod, "spec.nodeName") or ""
