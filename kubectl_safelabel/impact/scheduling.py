"""DaemonSets and running pods, which pick their nodes by node selector and required affinity."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.table import KINDS, POD
from kubectl_safelabel.core.objects import Json, Ref, controller_of, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selectors import node_selector
from kubectl_safelabel.impact.effects import Effect, grouped, starts_and_stops
from kubectl_safelabel.impact.pods import is_live
from kubectl_safelabel.impact.relabels import LabelIndex, Relabel, at_fault, names
from kubectl_safelabel.impact.workloads import is_run_by, node_of, owner_uid
from kubectl_safelabel.impact.world import World

_DAEMON_SET = KINDS["apps", "DaemonSet"]


def scheduling(moves: LabelIndex, world: World) -> Iterator[Effect]:
    by_name = {move.ref.name: _with_name(move) for move in moves}
    # The server can narrow a list to one node, but not to several.
    narrowed = f"spec.nodeName={next(iter(by_name))}" if len(by_name) == 1 else None
    pods = [
        pod for pod in world.all(POD, field_selector=narrowed) if node_of(pod) in by_name and is_live(pod)
    ]
    by_owner: dict[str | None, list[Json]] = {}
    for pod in pods:
        by_owner.setdefault(owner_uid(pod), []).append(pod)
    nodes = LabelIndex(by_name.values())
    for daemon_set in world.all(_DAEMON_SET):
        candidates = by_owner.get(Ref.of(daemon_set).uid, []) + by_owner.get(None, [])
        yield from _daemon_set(daemon_set, nodes, candidates)
    yield from grouped(effect for pod in pods for effect in _stranded(pod, by_name[pod["spec"]["nodeName"]]))


def _with_name(node: Relabel) -> Relabel:
    """An affinity can also match the field metadata.name, which is simplest to treat as a label."""
    name = {"metadata.name": node.ref.name}
    return node._replace(before=node.before | name, after=node.after | name)


def _daemon_set(daemon_set: Json, nodes: LabelIndex, pods: list[Json]) -> Iterator[Effect]:
    ref, selector = Ref.of(daemon_set), node_selector(daemon_set)
    if not (shift := nodes.shift(selector)):
        return
    occupied = {node_of(pod) for pod in pods if is_run_by(daemon_set, pod)}
    if emptied := [node for node in shift.lost if node.ref.name in occupied]:
        text = f"deletes its {'pod' if len(emptied) == 1 else 'pods'} on {names(emptied)}"
        yield Effect(Severity.DISRUPTIVE, "daemonset-pod", [ref], text, at_fault(emptied, selector.keys))
    rest = shift._replace(lost=[node for node in shift.lost if node.ref.name not in occupied])
    yield from starts_and_stops(daemon_set, rest, "daemonset-pod", "selecting", start=Severity.NOTE)


def _stranded(pod: Json, node: Relabel) -> Iterator[Effect]:
    if dig(controller_of(pod), "kind") == _DAEMON_SET.name:
        return
    selector = node_selector(pod)
    if selector.matches(node.before) and not selector.matches(node.after):
        text = "left running on a node that no longer matches, and cannot be scheduled there again"
        yield Effect(Severity.WARNING, "pod-placement", [Ref.of(pod)], text)
