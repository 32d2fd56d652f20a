"""The impact of a node's move to another topology domain, such as a zone, on the pods that must spread."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Labels, at, controller_of, dig, labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame, names
from kubectl_safelabel.core.selection.pods import pod_template
from kubectl_safelabel.core.selection.selections import Selection, nodes_of_pod_spec, pod_spec_path
from kubectl_safelabel.core.selection.selectors import label_selector
from kubectl_safelabel.core.selection.taints import takes
from kubectl_safelabel.core.text import counted, quoted
from kubectl_safelabel.impact.context import ImpactContext


class _Node(NamedTuple):
    """A node, as one workload's constraint sees it."""

    domain: str | None  # Its value of the constraint's topologyKey.
    is_selected: bool  # Whether the workload's node selector and node affinity match it.
    is_open: bool  # Whether it is neither cordoned nor tainted against the workload.


def crowded_domains(context: ImpactContext) -> Iterator[Effect]:
    """Yield a warning for each workload that is left with too few domains for its next pod."""
    if not context.nodes:
        return
    for selection in (reader for group in context.readers_of("Node") for reader in group):
        if selection.path[-1] != "topologyKey" or not _is_binding(selection):
            continue
        key = str(selection.holder["topologyKey"])
        moved = [node for node in context.nodes if node.after.get(key) not in (None, node.before.get(key))]
        if not moved:
            continue
        before, after = (_room(selection, nodes) for nodes in _nodes_before_and_after(selection, context))
        # A rolling update needs room for one pod more than the replicas.
        replicas = dig(selection.body, "spec.replicas")
        if after < min(before, (replicas if isinstance(replicas, int) else 1) + 1):
            rule = "spread constraint" if "maxSkew" in selection.holder else "anti-affinity"
            text = (
                f"with the new {quoted(key)} of {names(moved)}, its {rule} leaves room for only"
                f" {counted(int(after), 'pod')}, and any more stay Pending"
            )
            causes = causes_to_blame(moved, [key])
            yield Effect(Severity.WARNING, "scheduling", [selection.entry()], text, causes, is_loss=True)


def _is_binding(selection: Selection) -> bool:
    """Return True if the scheduler must keep a top-level workload's own pods apart by this key."""
    body, term = selection.body, selection.holder
    is_required = term.get("whenUnsatisfiable") == "DoNotSchedule" or (
        "podAntiAffinity" in selection.path and "podAffinityTerm" not in selection.path
    )
    own_pods = labels_at(pod_template(body) or {})
    return bool(
        is_required
        and own_pods
        and not controller_of(body)
        and isinstance(term.get("labelSelector"), dict)
        and label_selector(term["labelSelector"]).matches(own_pods)
    )


def _nodes_before_and_after(selection: Selection, context: ImpactContext) -> tuple[list[_Node], list[_Node]]:
    path, key = pod_spec_path(selection), selection.holder["topologyKey"]
    selector, pod_spec = nodes_of_pod_spec(selection.body, path), at(selection.body, path)

    def seen(node: LabelDiff, labels: Labels) -> _Node:
        return _Node(labels.get(key), selector.matches(labels), takes(node.body, pod_spec))

    nodes = context.all_nodes
    return [seen(node, node.before) for node in nodes], [seen(node, node.after) for node in nodes]


def _room(selection: Selection, nodes: list[_Node]) -> float:
    """Return how many of the workload's pods the constraint lets the scheduler place on these nodes."""
    term = selection.holder
    usable = {node.domain for node in nodes if node.is_selected and node.is_open}
    if not isinstance(skew := term.get("maxSkew"), int):
        return math.inf if None in usable else len(usable)  # A node without the key is in no one's way.
    weighed = {
        node.domain
        for node in nodes
        if (node.is_selected or term.get("nodeAffinityPolicy") == "Ignore")
        and (node.is_open or term.get("nodeTaintsPolicy") != "Honor")
    }
    usable, weighed = usable - {None}, weighed - {None}
    # A domain that can take no pod stays empty, and every other may then hold only maxSkew pods.
    wanted = term["minDomains"] if isinstance(term.get("minDomains"), int) else 1
    return math.inf if usable == weighed and len(weighed) >= wanted else len(usable) * skew
