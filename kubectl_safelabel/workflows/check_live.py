"""`--check TYPE`: the same rules on a cluster's objects, and how they fit together."""

import functools
from collections.abc import Callable

from kubectl_safelabel.checks.conventions import Conventions
from kubectl_safelabel.checks.live import check_has_pool, check_node_has_labels, check_stored
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.errors import Forbidden
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.outcomes import CheckedObjects
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.machines import MACHINE, MACHINE_SET, POOL, machines_of, with_nodes
from kubectl_safelabel.core.selection.selections import own_selector_field
from kubectl_safelabel.stores.live.live_store import LiveStore
from kubectl_safelabel.workflows.list_labels import readable_objects


def check_live(
    request: LabelRequest, conventions: Conventions, store: LiveStore, report: Report
) -> CheckedObjects:
    by_kind: dict[str, list[Json]] = {}
    for target_object in readable_objects(request._replace(for_parts=()), store, report):
        by_kind.setdefault(target_object.ref.type, []).append(target_object.body)
        report.add(check_stored(target_object.body, conventions, request.targets.all_namespaces))
    read = functools.partial(_read, store, report)
    for machine, node in _machines_with_nodes(read, by_kind):
        report.add(check_node_has_labels(machine, node))
    picks_pools = [
        kind
        for kind in by_kind
        if (selector_field := own_selector_field(kind)) and selector_field.selects == POOL
    ]
    if picks_pools and (pools := read(POOL)) is not None:
        report.add(f for kind in picks_pools for body in by_kind[kind] for f in check_has_pool(body, pools))
    return CheckedObjects(sum(map(len, by_kind.values())))


def _machines_with_nodes(
    read: Callable[..., list[Json] | None], by_kind: dict[str, list[Json]]
) -> list[tuple[Json, Json]]:
    """The pairs that a target is part of, or is the MachineSet of."""
    machines, sets, nodes = (by_kind.get(kind, []) for kind in (MACHINE, MACHINE_SET, "Node"))
    namespaces = [None] if nodes else {Ref.of(machine_set).namespace for machine_set in sets}
    others = [body for namespace in namespaces for body in read(MACHINE, namespace) or ()]
    machines = machines + [body for machine_set in sets for body in machines_of(machine_set, others)]
    return with_nodes(others, nodes) + (with_nodes(machines, read("Node") or ()) if machines else [])


def _read(store: LiveStore, report: Report, kind: str, namespace: str | None = None) -> list[Json] | None:
    try:
        return list(store.cluster.all_of(kind, namespace, whole=kind == MACHINE))
    except Forbidden:
        report.add(
            [
                Finding(
                    Severity.NOTE,
                    "not-checked",
                    f"you may not list {kind.partition('.')[0]}s, so they were not compared",
                )
            ]
        )
        return None
