"""The pods of one namespace, as they are and as a run will leave them."""

import functools

from kubectl_safelabel.core.kinds.handoff import rolls_out
from kubectl_safelabel.core.kinds.table import POD, Kind
from kubectl_safelabel.core.objects import Json, dig, replaced
from kubectl_safelabel.core.selection.selectors import Selector, own_selector
from kubectl_safelabel.impact.relabels import LabelIndex, MatchDiff, Relabel
from kubectl_safelabel.impact.workloads import is_run_by, is_updated_by, successor_labels
from kubectl_safelabel.impact.world import World

_USED = (
    *("apiVersion", "kind", "metadata", "spec.nodeName", "spec.nodeSelector", "spec.affinity.nodeAffinity"),
    *("status.phase", "status.podIP"),
)


class Pods:
    def __init__(self, namespace: str | None, moves: list[Relabel], world: World) -> None:
        self.namespace, self.world = namespace, world
        self.edited = LabelIndex(move for move in moves if not move.is_template)
        self._templates = LabelIndex(move for move in moves if move.is_template)
        self._rolling = [template for template in self._templates if rolls_out(template.body)]

    def beside(self, kind: Kind) -> list[Json]:
        return self.world.all(kind, self.namespace)

    def shift(self, selector: Selector) -> MatchDiff:
        """Among live pods and templates. The pods are listed only if the answer may depend on them."""
        future = self._templates.shift(selector)
        if not (self._rolling or self.edited.shift(selector)):
            return future
        present = self.live.shift(selector)
        return MatchDiff(future.lost + present.lost, future.gained + present.gained)

    @functools.cached_property
    def live(self) -> LabelIndex:
        """Every pod that has not ended. One that a rollout replaces stands for its successor."""
        # A status counts only if it comes from the list: the edited pods alone would make a false total.
        pods = {pod.ref: pod._replace(body={"metadata": pod.body["metadata"]}) for pod in self.edited}
        for listed in map(Relabel.none, self.beside(POD)):
            pods[listed.ref] = pods.get(listed.ref, listed)._replace(body=listed.body)
        present = LabelIndex(pods.values())
        for template in self._rolling:
            for pod in present.near(own_selector(template.body)):
                if is_run_by(template.body, pod.body) and is_updated_by(template.body, pod.ref.name):
                    after = successor_labels(pod.before, template.after)
                    pods[pod.ref] = template._replace(body=pod.body, before=pod.before, after=after)
        return LabelIndex(pod for pod in pods.values() if is_live(pod.body))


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
