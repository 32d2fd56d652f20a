"""The rule for pods that fit no node, neither one that exists nor one that could be made."""

import functools
import re
from collections.abc import Iterator

from kubectl_safelabel.checks.check_findings import has_placeholder
from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.checks.unmatched import empty_value_mismatch
from kubectl_safelabel.core.kinds.propagation import NODE_TEMPLATES
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at, list_at, type_in
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import Selection, nodes_of_pod_spec, pod_spec_path
from kubectl_safelabel.core.selection.selector_fields import MatchRule
from kubectl_safelabel.core.selection.selectors import Requirement, Selector, label_selector

# The kubelet, a cloud provider or Karpenter gives a new node such keys, although no template has them.
_SET_AT_START = re.compile(
    r"([\w.-]+\.)?(kubernetes\.io|k8s\.io|k8s\.aws|openshift\.io|karpenter\.sh|azure\.com)/.*"
)


def pods_without_node(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield an effect for each workload or bare pod whose node selector and affinity fit no node."""
    if not (neighbours.is_cluster or neighbours.wants_notes or "Node" in neighbours.cache.types):
        return
    fits, seen = functools.cache(functools.partial(_fits_some_node, neighbours)), set[object]()
    mismatch = functools.cache(functools.partial(_near_miss, neighbours))
    for selection in neighbours.selections(fields=lambda field: field.rule is MatchRule.PLACEMENT):
        spec = selection.ref, pod_spec_path(selection)
        if spec in seen:
            continue
        seen.add(spec)
        if is_current(selection.body) and not controller_of(selection.body):
            selector = nodes_of_pod_spec(selection.body, spec[1])
            if selector.requirements and not fits(selector):
                yield from _effect(selection, mismatch(selector), neighbours)


def _near_miss(neighbours: Neighbours, selector: Selector) -> str | None:
    """Return how the selector misses a node, if that is only because of an empty value."""
    nodes = map(LabelDiff.unchanged, _nodes(neighbours))
    return next(filter(None, (empty_value_mismatch(selector, node) for node in nodes)), None)


def _effect(selection: Selection, near_miss: str | None, neighbours: Neighbours) -> Iterator[Effect]:
    entries = [selection.entry()]
    if near_miss:
        text, fix = f"{selection.field} matches nothing: {near_miss}", "correct the selector or the labels"
        yield Effect(Severity.WARNING, "selects-nothing", entries, text, suggestion=fix)
    # A DaemonSet for nodes that the cluster lacks is usual, and so is a workload that is switched off.
    elif (
        neighbours.is_cluster
        and _nodes(neighbours)
        and selection.ref.kind != "DaemonSet"
        and dig(selection.body, "spec.replicas") != 0
        and not dig(selection.body, "spec.suspend")
    ):
        text = "its pods fit no node, and no NodePool or MachineSet would make one"
        fix = "correct its node selector or affinity, unless a node group that is now empty has those labels"
        yield Effect(Severity.WARNING, "pod-placement", entries, text, suggestion=fix)
    elif neighbours.wants_notes:
        yield Effect(Severity.NOTE, "unmatched-selector", entries, f"{selection.field} matches no node")


def _nodes(neighbours: Neighbours) -> list[Json]:
    return neighbours.cache.all("Node", whole=False)


def _fits_some_node(neighbours: Neighbours, selector: Selector) -> bool:
    """Return True if the selector matches a node, could match a new one, or if that cannot be told."""
    cache = neighbours.cache
    if any(
        selector.matches(labels_at(node) | {"metadata.name": Ref.of(node).name})
        for node in _nodes(neighbours)
    ):
        return True
    if any(has_placeholder(text) for asked in selector.requirements for text in (asked.key, *asked.values)):
        return True
    makers = [body for type_ in NODE_TEMPLATES for body in cache.all(type_)]
    if not (neighbours.is_cluster or makers or _nodes(neighbours)):  # Files say nothing of the usual keys.
        return any(all(_may_hold(asked, labels={}, offered=[]) for asked in term) for term in selector.terms)
    return not all(map(cache.could_list, ("Node", *NODE_TEMPLATES))) or any(
        all(
            _may_hold(asked, labels_at(maker, NODE_TEMPLATES[type_in(maker)]), _offered(maker))
            for asked in term
        )
        for maker in makers
        for term in selector.terms
    )


def _offered(maker: Json) -> list[Requirement]:
    """Return a NodePool's requirements, from which Karpenter picks a new node's labels."""
    return label_selector(
        {"matchExpressions": list_at(maker, "spec.template.spec.requirements")}
    ).requirements


def _may_hold(asked: Requirement, labels: Labels, offered: list[Requirement]) -> bool:
    """Return True if a new node with these labels, made within these requirements, may meet this one."""
    limits = [limit for limit in offered if limit.key == asked.key]
    if asked.key in labels or not (limits or _SET_AT_START.fullmatch(asked.key)):
        return asked.matches(labels)
    return asked.operator != "In" or any(
        all(limit.matches({asked.key: value}) for limit in limits) for value in asked.values
    )
