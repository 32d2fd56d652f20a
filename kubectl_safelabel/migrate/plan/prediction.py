"""Predicting what the controllers do while a migration waits, so that the whole plan can be shown first."""

from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, dig, labels_at, replaced
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.migrate.plan.pod_sources import PodSources, is_stateful_revision


def after_waiting(move: KeyMove, cache: ObjectCache, namespaces: set[str | None]) -> ObjectCache:
    """Return a view of the cache in which these namespaces' rollouts are over, and deleted pods are gone."""
    sources, changed, gone = PodSources(move, cache), list[Json](), list[Json]()
    for namespace in namespaces:
        for body in (*sources.workloads(namespace), *filter(sources.is_in_use, cache.all("Pod", namespace))):
            workload = sources.workload_of(body)
            is_going = dig(body, "metadata.deletionTimestamp") or workload["kind"] == "CronJob"
            if is_going and sources.awaited_for(body):
                gone.append(body)
            elif not sources.is_replaced(body):
                continue
            elif is_stateful_revision(body):
                changed.append(
                    replaced(workload, "status.currentRevision", dig(workload, "status.updateRevision"))
                )
            elif (successor := _successor(move, body, sources.template_of(workload))) is not body:
                changed.append(successor)
    return cache.with_changes(changed, gone) if changed or gone else cache


def _successor(move: KeyMove, body: Json, template: Json) -> Json:
    """Return the pod or ReplicaSet as a rollout to this template leaves it. It may be the same object."""
    present = body if Ref.of(body).kind == "Pod" else pod_template(body) or {}
    inherited, labels = _of_either_key(move, labels_at(template)), _of_either_key(move, labels_at(present))
    has_other_labels = bool(inherited) and labels != inherited
    has_other_selectors = _reads_old_key(move, present) and not _reads_old_key(move, template)
    if not (has_other_labels or has_other_selectors):
        return body
    if present is not body:
        return replaced(body, "spec.replicas", 0)
    if has_other_labels:
        body = replaced(body, OWN_LABELS, edited(labels_at(body), dict.fromkeys(labels) | inherited))
    spec = labels_at(template, "spec") | {"nodeName": dig(body, "spec.nodeName")}
    return body | {"spec": spec} if has_other_selectors else body


def _of_either_key(move: KeyMove, labels: Labels) -> Labels:
    return {key: labels[key] for key in (*move.among(labels), *move.reversed().among(labels))}


def _reads_old_key(move: KeyMove, template: Json) -> bool:
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": template.get("spec")}
    return any(move.covers(key) for selection in selections(pod) for key in selection.selector.keys)
