"""What needs a node: DaemonSets, running pods, workloads whose pods are yet to come, and load balancers."""

from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.labels.special_labels import EXCLUDE_FROM_BALANCERS
from kubectl_safelabel.core.objects import Labels, Ref, controller_of, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.builtin import PLACEMENT
from kubectl_safelabel.core.selection.pods import is_current, is_live
from kubectl_safelabel.core.selection.readers import Meaning
from kubectl_safelabel.core.selection.relabels import LabelIndex, Relabel, at_fault, names
from kubectl_safelabel.core.selection.selections import node_selector, selections
from kubectl_safelabel.core.selection.world import Need, World
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.impact.effects import Effect, Match, grouped, starts_and_stops
from kubectl_safelabel.impact.scene import Scene
from kubectl_safelabel.impact.workloads import is_run_by, node_of

_DAEMON = Meaning("daemonset-pod", "selecting", gained=Severity.NOTE)


def placement(matches: list[Match], scene: Scene) -> Iterator[Effect]:
    """A node selector and a required affinity count together."""
    concerned = {m.selection.ref: m.selection for m in matches if m.selection.reader.meaning is PLACEMENT}
    nodes, alike = LabelIndex(map(_with_name, scene.nodes if concerned else ())), list[Effect]()
    for ref, selection in concerned.items():
        selector = node_selector(selections(selection.body))
        match = Match(
            selection._replace(selector=selector, reader=selection.reader._replace(own=True)),
            nodes.diff(selector),
        )
        if ref.type == "DaemonSet.apps":
            yield from _daemon_set(match, scene.world)
        elif match.diff.lost and is_current(selection.body):
            alike += _stranded(match) if ref.type == "Pod" else _nowhere_left(match, nodes, scene.world)
    yield from grouped(alike)


def load_balancers(scene: Scene) -> Iterator[Effect]:
    leaving = [node for node in scene.nodes if _balances(node.before) and not _balances(node.after)]
    services = scene.world.all("Service") if leaving else []
    if balanced := [Ref.of(body) for body in services if dig(body, "spec.type") == "LoadBalancer"]:
        left = sum(map(_balances, _labels_after(scene.nodes, scene.world)))
        # From 1.34 the cloud controller ignores a false value, and MetalLB never does.
        is_certain = any(
            node.after[EXCLUDE_FROM_BALANCERS].lower() not in ("false", "f", "0") for node in leaving
        )
        severity = (
            Severity.DISRUPTIVE if not left and is_certain and _knows_nodes(scene.world) else Severity.WARNING
        )
        text = f"external load balancers stop using {names(leaving)}, which leaves {counted(left, 'node')}"
        yield Effect(severity, "load-balancer", balanced, text, at_fault(leaving, [EXCLUDE_FROM_BALANCERS]))


def _balances(labels: Labels) -> bool:
    return EXCLUDE_FROM_BALANCERS not in labels


def _with_name(node: Relabel) -> Relabel:
    """An affinity can also match the field metadata.name, which is simplest to treat as a label."""
    name = {"metadata.name": node.ref.name}
    return node._replace(before=node.before | name, after=node.after | name)


def _labels_after(nodes: LabelIndex, world: World) -> Iterable[Labels]:
    others = (_with_name(Relabel.none(body)) for body in world.all("Node", whole=False))
    return {node.ref.name: node.after for node in (*others, *nodes)}.values()


def _knows_nodes(world: World) -> bool:
    return bool(world.all("Node", whole=False))


def _daemon_set(match: Match, world: World) -> Iterator[Effect]:
    selection, diff = match

    def has_pod(node: Relabel) -> bool:
        pods = world.get(Need("Pod", "spec.nodeName", node.ref.name))
        return any(is_live(pod) and is_run_by(selection.body, pod) for pod in pods)

    emptied = {node.ref: node for node in diff.lost if has_pod(node)}
    if nodes := list(emptied.values()):
        text = f"deletes its {'pod' if len(nodes) == 1 else 'pods'} on {names(nodes)}"
        yield Effect(
            Severity.DISRUPTIVE, _DAEMON.code, [selection.ref], text, at_fault(nodes, selection.selector.keys)
        )
    yield from starts_and_stops(
        match._replace(diff=diff.where(lambda node: node.ref not in emptied)), _DAEMON
    )


def _stranded(match: Match) -> Iterator[Effect]:
    pod = match.selection.body
    if dig(controller_of(pod), "kind") != "DaemonSet" and any(
        node.ref.name == node_of(pod) for node in match.diff.lost
    ):
        text = "on a node that no longer matches, so its kubelet kills it when it next restarts"
        yield Effect(Severity.WARNING, PLACEMENT.code, [match.selection.ref], text)


def _nowhere_left(match: Match, nodes: LabelIndex, world: World) -> Iterator[Effect]:
    selection = match.selection
    if not controller_of(selection.body) and not any(
        map(selection.selector.matches, _labels_after(nodes, world))
    ):
        then = (
            "no other node matches, so new pods cannot run"
            if _knows_nodes(world)
            else "new pods may have nowhere to run"
        )
        yield Effect(
            Severity.WARNING,
            PLACEMENT.code,
            [selection.ref],
            f"stops selecting {match.diff.names[0]}, and {then}",
        )
