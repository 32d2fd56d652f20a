"""The rule for routes that their Gateway does not take, because of their namespace's labels."""

from collections.abc import Iterator

from kubectl_safelabel.checks.neighbours import Neighbours, has_placeholders
from kubectl_safelabel.core.objects import Json, Ref, dig, list_at
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ListRequest
from kubectl_safelabel.core.selection.selectors import label_selector

_GROUP = "gateway.networking.k8s.io"


def unattached_routes(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning for each route whose namespace fails the selectors of the listeners that it names."""
    cache = neighbours.cache
    gateways = {(Ref.of(body).namespace, Ref.of(body).name): body for body in cache.all(f"Gateway.{_GROUP}")}
    types = sorted(type_ for type_ in cache.types if type_.endswith(f"Route.{_GROUP}"))
    for route in (body for type_ in types for body in cache.all(type_)):
        ref = Ref.of(route)
        for number, parent in enumerate(list_at(route, "spec.parentRefs")):
            gateway = gateways.get((dig(parent, "namespace") or ref.namespace, dig(parent, "name")))
            if not (gateway and ref.namespace and dig(parent, "kind") in (None, "Gateway")):
                continue
            is_checked = neighbours.checked_body(ref) or neighbours.checked_body(Ref.of(gateway))
            if is_checked and _is_kept_out(ref.namespace, gateway, parent, neighbours):
                text = f"{Ref.of(gateway)} does not take it, since its selector misses this namespace"
                entries, fix = (
                    [Entry(ref, f"spec.parentRefs[{number}]")],
                    "label the namespace, or widen that selector",
                )
                yield Effect(Severity.WARNING, "selects-nothing", entries, text, suggestion=fix)


def _is_kept_out(namespace: str, gateway: Json, parent: Json, neighbours: Neighbours) -> bool:
    """Return True if a listener has a selector, and none is known to take routes from this namespace."""
    allowed = [
        dig(listener, "allowedRoutes.namespaces") or {}
        for listener in list_at(gateway, "spec.listeners")
        if dig(parent, "sectionName") in (None, dig(listener, "name"))
        and dig(parent, "port") in (None, dig(listener, "port"))
    ]
    sources = {str(dig(rule, "from") or "Same") for rule in allowed}
    if (
        "Selector" not in sources
        or "All" in sources
        or ("Same" in sources and namespace == Ref.of(gateway).namespace)
    ):
        return False
    is_known, labels = (
        neighbours.cache.get(ListRequest.of_namespace(namespace)),
        neighbours.cache.namespace_labels(namespace),
    )
    selectors = [label_selector(dig(rule, "selector")) for rule in allowed if dig(rule, "from") == "Selector"]
    return (
        bool(is_known)
        and not has_placeholders(labels)
        and not any(selector.matches(labels) for selector in selectors)
    )
