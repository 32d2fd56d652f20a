"""The rules for add-ons' selectors that the selector tables cannot express as plain data.

Most functions are a `SelectorField`'s `scope`, `when` or `target_condition`. They take the selecting object,
the map that holds the selector and, for `target_condition`, the object that might be selected.
"""

import fnmatch
import re
from collections.abc import Callable

from kubectl_safelabel.core.kinds.known_kinds import CLUSTER_API, is_called
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at, list_at, texts_at
from kubectl_safelabel.core.selection.selector_fields import (
    EVERYWHERE,
    Scope,
    own_namespace,
)
from kubectl_safelabel.core.selection.selectors import label_selector
from kubectl_safelabel.core.text import plural

_ISTIO_ROOT = "istio-system"
_CILIUM_NAMESPACE = "io.kubernetes.pod.namespace"
_CILIUM_NAMESPACE_LABEL = "io.cilium.k8s.namespace.labels."
_KYVERNO_KIND = re.compile(
    r"(?:(?:(?P<group>[^/]*)/)?(?:v\d\w*|\*)/)?(?P<kind>[A-Z*][\w*?]*)(?:[./][a-z*].*)?"
)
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


def cilium_scope(policy: Json, selector: Json) -> Scope:
    """Return the namespaces that a Cilium selector picks by name or by label, or else the policy's own."""
    namespaces = label_selector(selector).rekeyed(
        lambda key: NAME_LABEL if _without_source(key) == _CILIUM_NAMESPACE else cilium_namespace_key(key)
    )
    return Scope(selector=namespaces) if namespaces.keys else own_namespace(policy, selector)


def _fits(text: str, patterns: list[str]) -> bool:
    """Return True if the text matches one of these shell patterns, or if there are none."""
    return not patterns or any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns)


def _namespace_of(target: Json) -> str | None:
    """Return the target's namespace or, for a Namespace, its name."""
    ref = Ref.of(target)
    return ref.name if ref.type == "Namespace" else ref.namespace


def is_in_listed_namespaces(policy: Json, match: Json, target: Json) -> bool:
    """Return True unless a Kyverno or Gatekeeper match leaves out the target's namespace by its name."""
    if (namespace := _namespace_of(target)) is None:
        return True
    excluded = texts_at(match, "excludedNamespaces")
    home = Ref.of(policy).namespace if policy["kind"] == "Policy" else None
    is_excluded = (excluded and _fits(namespace, excluded)) or home not in (None, namespace)
    return _fits(namespace, texts_at(match, "namespaces")) and not is_excluded


def is_matched(policy: Json, match: Json, target: Json) -> bool:
    """Return True if a Kyverno or Gatekeeper match covers the target's namespace, name and kind."""
    ref, kinds = Ref.of(target), list_at(match, "kinds")
    names = [*texts_at(match, "names"), *filter(None, [str(match.get("name") or "")])]
    return (
        is_in_listed_namespaces(policy, match, target)
        and _fits(ref.name, names)
        and (not kinds or any(_has_kind(item, ref) for item in kinds))
    )


def _has_kind(item: object, ref: Ref) -> bool:
    """Return True if an item of a match's `kinds` covers the object.

    Gatekeeper has maps of groups and kinds, and Kyverno strings such as `apps/v1/Deployment` or `Pod/exec`.
    """
    if isinstance(item, dict):
        return _fits(ref.group, texts_at(item, "apiGroups")) and _fits(ref.kind, texts_at(item, "kinds"))
    found = _KYVERNO_KIND.fullmatch(str(item))
    return bool(found and _fits(ref.group, [found["group"] or "*"]) and _fits(ref.kind, [found["kind"]]))


def _rule_with(policy: Json, resources: Json) -> tuple[Json, str]:
    """Return the Kyverno rule that holds this `resources` map, and its side: "match" or "exclude"."""
    sides = ((rule, side) for rule in list_at(policy, "spec.rules") for side in ("match", "exclude"))
    return next(
        found for found in sides if any(candidate is resources for candidate in _resources_of(*found))
    )


def _resources_of(rule: Json, side: str) -> list[Json]:
    parts = [dig(rule, side), *list_at(rule, f"{side}.any"), *list_at(rule, f"{side}.all")]
    return [resources for part in parts if isinstance(resources := dig(part, "resources"), dict)]


def synchronizes(policy: Json, resources: Json) -> bool:
    """Return True if `resources` is in a Kyverno rule that sets `generate.synchronize`."""
    return bool(dig(_rule_with(policy, resources)[0], "generate.synchronize"))


def is_in_kyverno_rule(policy: Json, resources: Json, target: Json) -> bool:
    """Return True if `resources` covers the target, and so does a part of its rule's `match`."""
    matching = _resources_of(_rule_with(policy, resources)[0], "match")
    return is_matched(policy, resources, target) and (
        not matching or any(is_matched(policy, matched, target) for matched in matching)
    )


def deletes_applications(application_set: Json, _: Json) -> bool:
    """Return True if the ApplicationSet's sync policy lets it delete Applications."""
    return dig(application_set, "spec.syncPolicy.applicationsSync") not in ("create-only", "create-update")


def is_not_named_in(field: str) -> Callable[[Json, Json, Json], bool]:
    """Return a test that the target is not also listed by its name, in this field beside the selector."""
    return lambda _, spec, target: Ref.of(target).name not in texts_at(spec, field)


def is_backed_up(_: Json, template: Json, target: Json) -> bool:
    """Return True if a Velero backup's namespace and resource filters include the target."""
    ref, namespace = Ref.of(target), _namespace_of(target)

    def passes(what: str, is_meant: Callable[[str], bool]) -> bool:
        included, excluded = texts_at(template, f"included{what}"), texts_at(template, f"excluded{what}")
        return any(map(is_meant, included or ["*"])) and not any(map(is_meant, excluded))

    def is_its_type(word: str) -> bool:
        return is_called(word, ref.type) or _fits(f"{plural(ref.kind)}.{ref.group}".rstrip("."), [word])

    by_scope = "NamespaceScopedResources" if ref.namespace else "ClusterScopedResources"
    is_in_namespace = not namespace or passes("Namespaces", lambda pattern: _fits(namespace, [pattern]))
    return is_in_namespace and passes("Resources", is_its_type) and passes(by_scope, is_its_type)


def is_of_node_pool(pool: Json, _: Json, claim: Json) -> bool:
    """Return True if the NodeClaim belongs to this Karpenter NodePool."""
    return labels_at(claim).get("karpenter.sh/nodepool") == Ref.of(pool).name


def is_of_cluster(_: Json, spec: Json, machine: Json) -> bool:
    """Return True unless the Machine's label names a different Cluster API cluster than the spec does."""
    name = spec.get("clusterName")
    return name is None or labels_at(machine).get(f"{CLUSTER_API}/cluster-name", name) == name
