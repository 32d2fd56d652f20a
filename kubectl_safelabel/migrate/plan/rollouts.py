"""Telling when an edit starts a rollout, and when a rollout is over."""

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, rolls_out
from kubectl_safelabel.core.objects import Json, dig, labels_at
from kubectl_safelabel.core.plan.target_objects import TargetObject


def is_rolled_out(workload: Json) -> bool:
    """Return True if the workload's rollout has replaced its pods, and all of them are ready."""
    status = labels_at(workload, "status")
    if "desiredNumberScheduled" in status or workload["kind"] == "DaemonSet":
        names = (
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "updatedNumberScheduled",
            "numberAvailable",
        )
        wanted, present, updated, ready = (int(status.get(name, 0)) for name in names)
    else:
        wanted = 1 if (replicas := dig(workload, "spec.replicas")) is None else replicas
        present, updated = (int(status.get(name, 0)) for name in ("replicas", "updatedReplicas"))
        ready = int(status.get("availableReplicas", status.get("readyReplicas", 0)))
        if not (wanted or present or status):
            return True
    is_updated = updated >= wanted - partition_of(workload) or not rolls_out(workload)
    return is_observed(workload) and present == wanted <= ready and is_updated


def is_observed(workload: Json) -> bool:
    """Return True if the workload's status describes its present spec."""
    # An Argo Rollout reports its generation as a string.
    return str(dig(workload, "status.observedGeneration")) == str(dig(workload, "metadata.generation"))


def partition_of(workload: Json) -> int:
    """Return how many of a StatefulSet's pods a rollout leaves at their old revision."""
    return int(dig(workload, "spec.updateStrategy.rollingUpdate.partition") or 0)


def starts_a_rollout(target: TargetObject) -> bool:
    """Return True if the object's edits make it replace its pods."""
    template = TEMPLATE_FIELDS.get(target.ref.type, "").removesuffix("metadata.labels")
    return rolls_out(target.body) and any(edit.field.startswith(template) for edit in target.intents)
