"""Which pods a node takes, apart from its labels."""

from kubectl_safelabel.core.objects import Json, dig, list_at

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# Kubernetes sets and removes these taints as a node's conditions change, so they say nothing about later.
_BY_CONDITION = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


def takes(node: Json, pod_spec: Json) -> bool:
    """Return False if the node is cordoned or tainted, and the pod does not tolerate that."""
    taints = [
        taint
        for taint in list_at(node, "spec.taints")
        if dig(taint, "effect") != "PreferNoSchedule" and not is_by_condition(taint)
    ]
    taints += [_CORDON] if dig(node, "spec.unschedulable") else []
    return all(tolerations_of(taint, pod_spec) for taint in taints)


def is_by_condition(taint_or_toleration: Json) -> bool:
    """Return True if the key is one that Kubernetes uses for a node's passing conditions."""
    return str(dig(taint_or_toleration, "key")).startswith(_BY_CONDITION)


def evicts(taint: Json, pod_spec: Json) -> bool:
    """Return True if the taint removes the running pod from its node, now or after a while."""
    is_kept = any("tolerationSeconds" not in toleration for toleration in tolerations_of(taint, pod_spec))
    return dig(taint, "effect") == "NoExecute" and not is_kept


def tolerations_of(taint: Json, pod_spec: Json) -> list[Json]:
    """Return the pod's tolerations that match the taint."""
    return [
        toleration
        for toleration in list_at(pod_spec, "tolerations")
        if isinstance(toleration, dict)
        and all(toleration.get(part) in (None, "", dig(taint, part)) for part in ("key", "effect"))
        and (
            toleration.get("operator") == "Exists"
            or (toleration.get("value") or "") == (dig(taint, "value") or "")
        )
    ]


def taint_text(taint: Json) -> str:
    """Return the taint as `kubectl taint` takes it."""
    key, value, effect = (dig(taint, part) or "" for part in ("key", "value", "effect"))
    return f"{key}={value}:{effect}" if value else f"{key}:{effect}"
