"""The rules for add-ons' selectors that the selector tables cannot express as plain data.

Most functions are a `SelectorField`'s `scope`, `when` or `target_condition`. They take the selecting object,
the map that holds the selector and, for `target_condition`, the object that might be selected.
"""

import fnmatch

from kubectl_safelabel.core.kinds.known_kinds import CLUSTER_API
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at, list_at, texts_at
from kubectl_safelabel.core.selection.selector_fields import (
    EVERYWHERE,
    Scope,
    from_sibling_selector,
    own_namespace,
)
from kubectl_safelabel.core.selection.selectors import Selector, any_of, label_selector
from kubectl_safelabel.core.text import plural

_ISTIO_ROOT = "istio-system"
_CILIUM_NAMESPACE = "io.kubernetes.pod.namespace"
_CILIUM_NAMESPACE_LABEL = "io.cilium.k8s.namespace.labels."
NAME_LABEL = "kubernetes.io/metadata.name"


def monitored_namespaces(body: Json, spec: Json) -> Scope:
    """Return the namespaces in which a Prometheus Operator monitor looks for targets."""
    if dig(spec, "namespaceSelector.any"):
        return EVERYWHERE
    names = texts_at(spec, "namespaceSelector.matchNames")
    return Scope(frozenset(names)) if names else own_namespace(body, spec)


def is_monitored(_: Json, spec: Json, target: Json) -> bool:
    """Return True if the monitor's selector matches the target."""
    return label_selector(spec.get("selector")).matches(labels_at(target))


def is_outside_root(body: Json, _: Json) -> bool:
    """Return True if the object is not in Istio's root namespace."""
    return Ref.of(body).namespace != _ISTIO_ROOT


def mesh_from_root(body: Json, spec: Json) -> Scope:
    """Return an Istio object's own namespace, or all namespaces if it is in the root namespace."""
    return own_namespace(body, spec) if is_outside_root(body, spec) else EVERYWHERE


def namespace_of_host(rule: Json, subset: Json) -> Scope:
    """Return the namespace in a DestinationRule's host or, for a short host, the rule's own namespace."""
    _, *rest = str(dig(rule, "spec.host")).split(".")
    return Scope(frozenset(rest[:1])) if rest else own_namespace(rule, subset)


def _without_source(key: str) -> str:
    return key.removeprefix("k8s:").removeprefix("any:")


def cilium_key(written: str) -> str | None:
    """Return the label key that a Cilium selector's key means, or None if Cilium derives that key itself.

    A `reserved:` key is returned unchanged, and so matches no label.
    """
    key = _without_source(written)
    return None if key == _CILIUM_NAMESPACE or key.startswith(("io.cilium.k8s.",)) else key


def cilium_namespace_key(written: str) -> str | None:
    """Return the namespace label key that a Cilium selector's key means, or None for any other key."""
    key = _without_source(written)
    return key.removeprefix(_CILIUM_NAMESPACE_LABEL) if key.startswith(_CILIUM_NAMESPACE_LABEL) else None


def cilium_namespaces(selector: Selector) -> Selector:
    """Return the part of a Cilium endpoint selector that selects namespaces, by name or by label."""
    return selector.rekeyed(
        lambda key: NAME_LABEL if _without_source(key) == _CILIUM_NAMESPACE else cilium_namespace_key(key)
    )


def cilium_scope(body: Json, holder: Json) -> Scope:
    """Return the namespaces in which a Cilium rule selects pods.

    A namespace key in any of the rule's selectors extends the scope beyond the policy's own namespace.
    """
    selectors = [
        holder.get("endpointSelector"),
        *list_at(holder, "fromEndpoints"),
        *list_at(holder, "toEndpoints"),
    ]
    parts = [cilium_namespaces(label_selector(value)) for value in selectors if isinstance(value, dict)]
    own = own_namespace(body, holder)
    wider = any_of(part for part in parts if part.keys)
    return (
        own._replace(selector=any_of([own.selector, wider]))
        if not all(p.keys for p in parts)
        else Scope(selector=wider)
    )


def has_kind(_: Json, match: Json, target: Json) -> bool:
    """Return True if a policy's match lists the target's kind, or lists no kinds.

    Kyverno lists strings such as `apps/v1/Deployment`, and Gatekeeper lists maps that hold `kinds`.
    """
    kinds = [kind for item in list_at(match, "kinds") for kind in (texts_at(item, "kinds") or [str(item)])]
    return not kinds or any(fnmatch.fnmatchcase(target["kind"], kind.rpartition("/")[2]) for kind in kinds)


def synchronizes(policy: Json, resources: Json) -> bool:
    """Return True if `resources` is in the match of a Kyverno rule that sets `generate.synchronize`."""
    for rule in list_at(policy, "spec.rules"):
        parts = [dig(rule, "match"), *list_at(rule, "match.any"), *list_at(rule, "match.all")]
        if any(dig(part, "resources") is resources for part in parts):
            return bool(dig(rule, "generate.synchronize"))
    return False


def gatekeeper_scope(body: Json, match: Json) -> Scope:
    """Return the namespaces that a Gatekeeper match lists without wildcards, or else those it selects."""
    names = texts_at(match, "namespaces")
    return (
        Scope(frozenset(names))
        if names and "*" not in "".join(names)
        else from_sibling_selector()(body, match)
    )


def is_argo_cluster(_: Json, __: Json, secret: Json) -> bool:
    """Return True if the Secret registers a cluster with Argo CD."""
    return labels_at(secret).get("argocd.argoproj.io/secret-type") == "cluster"


def deletes_applications(application_set: Json, _: Json) -> bool:
    """Return True if the ApplicationSet's sync policy lets it delete Applications."""
    return dig(application_set, "spec.syncPolicy.applicationsSync") not in ("create-only", "create-update")


def is_not_named(_: Json, spec: Json, namespace: Json) -> bool:
    """Return True if the namespace is not also listed by name in the spec's `namespaces`."""
    return Ref.of(namespace).name not in texts_at(spec, "namespaces")


def is_backed_up(_: Json, template: Json, target: Json) -> bool:
    """Return True if a Velero backup's namespace and resource filters include the target."""
    ref = Ref.of(target)

    def is_in(names: list[str], what: str) -> bool:
        included, excluded = (
            any(fnmatch.fnmatchcase(name, pattern) for name in names for pattern in patterns)
            for patterns in (
                texts_at(template, f"included{what}") or ["*"],
                texts_at(template, f"excluded{what}"),
            )
        )
        return included and not excluded

    resource = plural(ref.kind)
    return is_in([ref.namespace or ref.name], "Namespaces") and is_in(
        [resource, f"{resource}.{ref.group}", ref.kind.lower()], "Resources"
    )


def is_of_node_pool(pool: Json, _: Json, claim: Json) -> bool:
    """Return True if the NodeClaim belongs to this Karpenter NodePool."""
    return labels_at(claim).get("karpenter.sh/nodepool") == Ref.of(pool).name


def is_of_cluster(_: Json, spec: Json, machine: Json) -> bool:
    """Return True unless the Machine's label names a different Cluster API cluster than the spec does."""
    name = spec.get("clusterName")
    return name is None or labels_at(machine).get(f"{CLUSTER_API}/cluster-name", name) == name
