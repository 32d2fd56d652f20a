"""The impact of the objects that set a Node's labels: its Machine, or its Karpenter NodePool."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from kubectl_safelabel.core.kinds.known_kinds import CLUSTER_API, NODE_LABELS, TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.labels.node_groups import NODE_POOL_LABEL
from kubectl_safelabel.core.objects import Json, Ref, labels_at
from kubectl_safelabel.core.plan.patch import edited
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex, of_type
from kubectl_safelabel.core.selection.machines import MACHINE, blockers, with_nodes
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.text import counted, it_or_them, listed, quoted

if TYPE_CHECKING:  # The context is itself built with this module.
    from kubectl_safelabel.impact.context import ImpactContext

_NODE_POOL = "NodePool.karpenter.sh"
_CLUSTER_API_KEY = re.compile(
    r"(node-role\.kubernetes\.io|(.*\.)?node-restriction\.kubernetes\.io|(.*\.)?node\.cluster\.x-k8s\.io)/"
)


def node_label_diffs(label_diffs: list[LabelDiff], cache: ObjectCache) -> LabelIndex:
    """Return the label changes of the Nodes that the run edits, or to which a Machine will pass an edit."""
    nodes = {label_diff.ref.name: label_diff for label_diff in of_type(label_diffs, "Node")}
    for source, body, passed in _passed_to_nodes(label_diffs, cache):
        node = nodes.get(Ref.of(body).name) or LabelDiff.unchanged(body)
        nodes[node.ref.name] = node._replace(
            after=edited(node.after, passed), causes=node.causes + source.causes
        )
    return LabelIndex(nodes.values())


def with_name(node: LabelDiff) -> LabelDiff:
    """Return the node's labels before and after the run, with the node's name added as a label.

    An affinity can also match the field metadata.name, which is simplest to treat as a label.
    """
    name = {"metadata.name": node.ref.name}
    return node._replace(before=node.before | name, after=node.after | name)


def _passed_to_nodes(
    label_diffs: list[LabelDiff], cache: ObjectCache
) -> Iterator[tuple[LabelDiff, Json, Mapping[str, str | None]]]:
    """Yield each edit that reaches a Node, as the source's diff, the Node and the labels that are passed.

    OpenShift passes on all of a Machine's labels. Cluster API passes on only edits to keys in certain
    domains.
    """
    if machines := {
        m.ref: m for m in of_type(label_diffs, MACHINE, NODE_LABELS) if not blockers(m.body, m.after)
    }:
        for body, node in with_nodes((m.body for m in machines.values()), cache.all("Node", whole=False)):
            yield machines[Ref.of(body)], node, machines[Ref.of(body)].after
    for source in label_diffs:
        passed = {key: value for key, value in source.edits.items() if _CLUSTER_API_KEY.match(key)}
        if passed and (reached := _machines_reached(source, cache)):
            yield from (
                (source, node, passed) for _, node in with_nodes(reached, cache.all("Node", whole=False))
            )


def machine_effects(context: "ImpactContext") -> Iterator[Effect]:
    """Yield the effects for labels that a Machine restores, replaced Nodes, and edits reaching Machines."""
    label_diffs, cache = context.label_diffs, context.cache
    yield from grouped(_set_by_machines(label_diffs, cache))
    yield from _replaced_nodes(label_diffs, cache)
    for source in label_diffs:
        if source.is_template and (machines := _machines_reached(source, cache)):
            nodes = " and their Nodes" if any(map(_CLUSTER_API_KEY.match, source.edits)) else ""
            reached = counted(len(machines), "existing machine")
            text = f"the change reaches its {reached}{nodes}, even if it removes a label"
            yield Effect(Severity.WARNING, "machine-labels", [source.entry()], text)


def _machines_reached(source: LabelDiff, cache: ObjectCache) -> list[Json]:
    """Return the existing Cluster API Machines that receive this edit in place."""
    if source.ref.group != CLUSTER_API or not propagation_at(source.ref, source.field):
        return []
    machines = cache.all(f"Machine.{CLUSTER_API}", source.ref.namespace)
    if source.ref.kind == "Machine":
        return [machine for machine in machines if Ref.of(machine).name == source.ref.name]
    selector = main_selector(source.body)
    return [machine for machine in machines if selector.matches(labels_at(machine))]


def _set_by_machines(label_diffs: list[LabelDiff], cache: ObjectCache) -> Iterator[Effect]:
    """Yield a warning for each edited Node whose OpenShift Machine will put a label back."""
    if not (nodes := {label_diff.ref: label_diff for label_diff in of_type(label_diffs, "Node")}):
        return
    edited = {label_diff.ref: label_diff.after for label_diff in of_type(label_diffs, MACHINE, NODE_LABELS)}
    for machine, body in with_nodes(cache.all(MACHINE), (node.body for node in nodes.values())):
        node, theirs = nodes[Ref.of(body)], edited.get(Ref.of(machine), labels_at(machine, NODE_LABELS))
        keys = [quoted(key) for key, value in node.edits.items() if theirs.get(key, value) != value]
        if keys and not blockers(machine, theirs):
            whose = str(Ref.of(machine)) if len(nodes) == 1 else "the Machine"
            text = f"{whose} sets {listed(keys)}, and will put {it_or_them(keys)} back"
            fix = "edit the Machine too, or its MachineSet with --for nodes --existing"
            yield Effect(Severity.WARNING, "set-by-machine", [node.entry(theirs)], text, suggestion=fix)


def _replaced_nodes(label_diffs: list[LabelDiff], cache: ObjectCache) -> Iterator[Effect]:
    """Yield an effect for each Karpenter NodePool whose Nodes are replaced because its template changes."""
    for pool in of_type(label_diffs, _NODE_POOL, TEMPLATE_LABELS):
        if count := sum(
            labels_at(node).get(NODE_POOL_LABEL) == pool.ref.name for node in cache.all("Node", whole=False)
        ):
            text = f"Karpenter will replace its {counted(count, 'node')}"
            yield Effect(Severity.DISRUPTIVE, "nodes-replaced", [pool.entry()], text, frozenset(pool.causes))
