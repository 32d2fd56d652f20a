"""Telling when a rollout is over, and predicting the pods that it leaves."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, rolls_out
from kubectl_safelabel.core.objects import OWN_LABELS, Json, dig, labels_at, replaced
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.migrate.plan.steps import Migration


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
        if not (wanted or present):
            return True
    # An Argo Rollout reports its generation as a string.
    is_seen = str(status.get("observedGeneration")) == str(dig(workload, "metadata.generation"))
    held_back = dig(workload, "spec.updateStrategy.rollingUpdate.partition") or 0
    return is_seen and present == wanted <= ready and updated >= wanted - held_back


def starts_a_rollout(target: TargetObject) -> bool:
    """Return True if the object's edits make it replace its pods."""
    template = TEMPLATE_FIELDS.get(target.ref.type, "").removesuffix("metadata.labels")
    return rolls_out(target.body) and any(edit.field.startswith(template) for edit in target.intents)


def rolled_pods(migration: Migration) -> Iterator[Json]:
    """Yield the pods that rollouts will replace, with both keys as their successors will have them."""
    moves = migration.move, migration.move.reversed()
    for workload in migration.holders.rolling:
        template = labels_at(pod_template(workload) or {})
        for pod in migration.holders.replaced_pods(workload):
            before = labels_at(pod)
            keys = {key for move in moves for key in (*before, *template) if move.covers(key)}
            if (after := edited(before, {key: template.get(key) for key in keys})) != before:
                yield replaced(pod, OWN_LABELS, after)
