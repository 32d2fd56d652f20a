"""What sets a Node's labels from outside: its OpenShift Machine, or its Karpenter NodePool."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.table import KINDS, NODE, NODE_LABELS, TEMPLATE_LABELS
from kubectl_safelabel.core.objects import Ref, labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.machines import MACHINE, invalid_keys, with_nodes
from kubectl_safelabel.core.text import counted, it_or_them, listed, quoted
from kubectl_safelabel.impact.effects import Effect
from kubectl_safelabel.impact.relabels import LabelIndex, Relabel, of_kind
from kubectl_safelabel.impact.world import World

_NODE_POOL = KINDS["karpenter.sh", "NodePool"]
_NODE_POOL_LABEL = "karpenter.sh/nodepool"


def node_moves(moves: list[Relabel], world: World) -> LabelIndex:
    """The Nodes that the run edits, and those to which a Machine will pass an edit."""
    nodes = {move.ref.name: move for move in of_kind(moves, NODE)}
    if machines := {m.ref: m for m in of_kind(moves, MACHINE, NODE_LABELS) if not invalid_keys(m.after)}:
        for body, node_body in with_nodes((machine.body for machine in machines.values()), world.all(NODE)):
            machine, node = (
                machines[Ref.of(body)],
                nodes.get(Ref.of(node_body).name) or Relabel.none(node_body),
            )
            after, causes = node.after | machine.after, node.causes + machine.causes
            nodes[node.ref.name] = node._replace(after=after, causes=causes)
    return LabelIndex(nodes.values())


def set_by_machines(moves: list[Relabel], world: World) -> Iterator[Effect]:
    if not (nodes := {move.ref: move for move in of_kind(moves, NODE)}):
        return
    edited = {move.ref: move.after for move in of_kind(moves, MACHINE, NODE_LABELS)}
    for machine, body in with_nodes(world.all(MACHINE), (node.body for node in nodes.values())):
        node, theirs = nodes[Ref.of(body)], edited.get(Ref.of(machine), labels_at(machine, NODE_LABELS))
        keys = [quoted(key) for key, value in node.edits.items() if theirs.get(key, value) != value]
        if keys and not invalid_keys(theirs):
            whose = str(Ref.of(machine)) if len(nodes) == 1 else "the Machine"
            text = f"{whose} sets {listed(keys)}, and will put {it_or_them(keys)} back"
            fix = "edit the Machine too, or its MachineSet with --for nodes --existing"
            yield Effect(Severity.WARNING, "set-by-machine", [node.ref], text, suggestion=fix)


def replaced_nodes(moves: list[Relabel], world: World) -> Iterator[Effect]:
    for pool in of_kind(moves, _NODE_POOL, TEMPLATE_LABELS):
        if count := sum(labels_at(node).get(_NODE_POOL_LABEL) == pool.ref.name for node in world.all(NODE)):
            text = f"Karpenter will replace its {counted(count, 'node')}"
            yield Effect(Severity.DISRUPTIVE, "nodes-replaced", [pool.ref], text, frozenset(pool.causes))
