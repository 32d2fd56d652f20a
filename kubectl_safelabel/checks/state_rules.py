"""The rules that look at several objects together, and need no earlier state to compare with."""

from collections.abc import Callable, Iterator, Sequence

from kubectl_safelabel.checks import machine_labels, overlaps, unmatched
from kubectl_safelabel.checks.check_findings import is_allowed_by
from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.checks.unmatched import selects_others
from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.labels.special_labels import EXCLUDE_FROM_BALANCERS
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at, type_in
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import pod_template

StateRule = Callable[[Neighbours], Iterator[Effect]]


def unbalanced_services(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning if a Service has an external load balancer, and every node is excluded from those."""
    cache, services = neighbours.cache, neighbours.checked_of(["Service"])
    services = cache.all("Service") if neighbours.checked_of(["Node"]) else services
    entries = [
        Entry(Ref.of(body), "spec.type") for body in services if dig(body, "spec.type") == "LoadBalancer"
    ]
    nodes = cache.all("Node", whole=False) if entries else []
    if nodes and all(EXCLUDE_FROM_BALANCERS in labels_at(node) for node in nodes):
        text = (
            f"its external load balancer has no node to use, because every node has {EXCLUDE_FROM_BALANCERS}"
        )
        fix = "remove that label from the nodes that should take traffic"
        yield Effect(Severity.WARNING, "load-balancer", entries, text, suggestion=fix)


_ANYWHERE: tuple[StateRule, ...] = (
    overlaps.overlapping_workloads,
    overlaps.overlapping_budgets,
    unmatched.idle_spread_constraints,
    unmatched.unloaded_monitors,
)
# On a cluster, a selector that matches nothing is usual, and every Service has endpoints.
_IN_MANIFESTS: tuple[StateRule, ...] = (
    unmatched.near_misses,
    overlaps.selected_jobs,
    overlaps.replaced_endpoints,
)
# Nodes and pools are made by the cluster, so manifests cannot show that one is missing or wrong.
_ON_A_CLUSTER: tuple[StateRule, ...] = (
    machine_labels.labels_missing_from_nodes,
    machine_labels.selectors_without_pool,
    unbalanced_services,
)


def state_effects(objects: Sequence[Json], cache: ObjectCache, on_cluster: bool) -> Iterator[Effect]:
    """Yield what is wrong with these objects, among all those in the cache."""
    neighbours = Neighbours(objects, cache)
    for rule in (*(_ON_A_CLUSTER if on_cluster else _IN_MANIFESTS), *_ANYWHERE):
        for effect in rule(neighbours):
            body = neighbours.checked_body(effect.entries[0].object) or {}
            yield effect._replace(is_annotated=is_allowed_by(body, effect.code))


def slim_manifest(body: Json) -> Json:
    """Return only what these rules read of an object, so that many objects fit in memory."""
    type_, template = type_in(body), pod_template(body)
    is_read_whole = type_ in (*overlaps.ENDPOINT_TYPES, *overlaps.JOBS) or (
        not template and selects_others(body)
    )
    if is_read_whole or dig(template or body, "spec.topologySpreadConstraints"):
        return body
    kept = {"apiVersion": body["apiVersion"], "kind": body["kind"], "metadata": body.get("metadata")}
    if template and TEMPLATE_FIELDS[type_] == TEMPLATE_LABELS:
        kept["spec"] = {
            "selector": body["spec"].get("selector"),
            "template": {"metadata": template.get("metadata")},
        }
    return kept
