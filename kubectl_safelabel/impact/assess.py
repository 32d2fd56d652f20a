"""Every rule, on the moves that it concerns. The run is judged as a whole."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.handoff import handoff_at
from kubectl_safelabel.core.kinds.table import NAMESPACE, POD
from kubectl_safelabel.core.selection.machines import POOL
from kubectl_safelabel.impact.controllers import controllers
from kubectl_safelabel.impact.effects import Effect, grouped
from kubectl_safelabel.impact.machines import node_moves, replaced_nodes, set_by_machines
from kubectl_safelabel.impact.managed_labels import owned_labels
from kubectl_safelabel.impact.pod_security import pod_security
from kubectl_safelabel.impact.pods import Pods
from kubectl_safelabel.impact.policies import admission, budgets, namespace_networking, pod_networking
from kubectl_safelabel.impact.pools import pool_configs, pool_membership
from kubectl_safelabel.impact.relabels import LabelIndex, Relabel, of_kind
from kubectl_safelabel.impact.scheduling import scheduling
from kubectl_safelabel.impact.services import services
from kubectl_safelabel.impact.world import World


def assess(moves: list[Relabel], world: World, field_manager: str) -> Iterator[Effect]:
    for pods in _pods_by_namespace(moves, world):
        for pod_rule in (services, controllers, pod_networking, budgets):
            yield from pod_rule(pods)
    for crowd, rules in (
        (node_moves(moves, world), (scheduling, pool_membership)),
        (LabelIndex(of_kind(moves, NAMESPACE)), (pod_security, namespace_networking, admission)),
        (LabelIndex(of_kind(moves, POOL)), (pool_configs,)),
    ):
        if crowd:
            yield from (effect for rule in rules for effect in rule(crowd, world))
    yield from grouped(set_by_machines(moves, world))
    yield from replaced_nodes(moves, world)
    yield from grouped(effect for move in moves for effect in owned_labels(move, field_manager))


def _pods_by_namespace(moves: list[Relabel], world: World) -> Iterator[Pods]:
    templates = [move for move in moves if (hands := handoff_at(move.ref, move.field)) and hands.to == "pods"]
    by_namespace: dict[str | None, list[Relabel]] = {}
    for move in (*of_kind(moves, POD), *templates):
        by_namespace.setdefault(move.ref.namespace, []).append(move)
    return (Pods(namespace, group, world) for namespace, group in by_namespace.items())
