"""The impact of node labels on DaemonSets, running pods, workloads' future pods and load balancers."""

from collections.abc import Collection, Iterator

from kubectl_safelabel.core.labels.special_labels import EXCLUDE_FROM_BALANCERS
from kubectl_safelabel.core.objects import Labels, Ref, at, controller_of, dig
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.builtin import PLACEMENT
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import (
    LabelDiff,
    LabelIndex,
    MatchDiff,
    causes_to_blame,
    names,
)
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live
from kubectl_safelabel.core.selection.selections import nodes_of_pod_spec, pod_spec_path
from kubectl_safelabel.core.selection.selector_fields import MatchMessage, MatchRule
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.selection.taints import takes
from kubectl_safelabel.core.selection.workloads import is_run_by, node_of
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.impact.change import Change
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.node_labels import with_name

_DAEMON = MatchMessage("daemonset-pod", "selecting", gained=Severity.NOTE)


def placement(context: Change) -> Iterator[Effect]:
    """Yield the effects for the pods and workloads that match different nodes after the run.

    A node selector and a required node affinity are evaluated together.
    """
    matches = context.all_matches
    concerned = {
        (m.selection.ref, pod_spec_path(m.selection)): m
        for m in matches
        if m.selection.selector_field.rule is MatchRule.PLACEMENT
    }
    nodes, alike = LabelIndex(map(with_name, context.nodes if concerned else ())), list[Effect]()
    edited = {diff.ref.uid: diff for diff in context.comparison.changed} if concerned else {}
    for (ref, path), found in concerned.items():
        selection, causes = found.selection, found.causes
        object_diff = edited[ref.uid] if causes else None
        before = nodes_of_pod_spec(object_diff.before if object_diff else selection.body, path)
        after = nodes_of_pod_spec(object_diff.after, path) if object_diff else before
        match = Match(
            selection._replace(
                selector=before, selector_field=selection.selector_field._replace(is_main=True)
            ),
            _diff_between(before, after, context.all_nodes) if object_diff else nodes.diff(before),
            after,
            causes,
        )
        if ref.type == "DaemonSet.apps":
            yield from match.placed(_daemon_set(match, context.cache))
        elif match.diff.lost and is_current(selection.body):
            alike += match.placed(_stranded(match) if ref.type == "Pod" else _nowhere_left(match, context))
    yield from grouped(alike)


def _diff_between(before: Selector, after: Selector, nodes: Collection[LabelDiff]) -> MatchDiff:
    return MatchDiff(
        (node for node in nodes if before.matches(node.before) and not after.matches(node.after)),
        (node for node in nodes if after.matches(node.after) and not before.matches(node.before)),
    )


def load_balancers(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect if the run excludes nodes from external load balancers and a Service uses one."""
    leaving = [node for node in context.nodes if _balances(node.before) and not _balances(node.after)]
    services = context.cache.all("Service") if leaving else []
    if balanced := [
        Entry(Ref.of(body), "spec.type") for body in services if dig(body, "spec.type") == "LoadBalancer"
    ]:
        left = sum(_balances(node.after) for node in context.all_nodes)
        # From 1.34 the cloud controller ignores a false value, and MetalLB never does.
        is_certain = any(
            node.after[EXCLUDE_FROM_BALANCERS].lower() not in ("false", "f", "0") for node in leaving
        )
        severity = (
            Severity.DISRUPTIVE
            if not left and is_certain and _knows_nodes(context.cache)
            else Severity.WARNING
        )
        text = f"external load balancers stop using {names(leaving)}, which leaves {counted(left, 'node')}"
        causes = causes_to_blame(leaving, [EXCLUDE_FROM_BALANCERS])
        yield Effect(severity, "load-balancer", balanced, text, causes, is_loss=True)


def _balances(labels: Labels) -> bool:
    return EXCLUDE_FROM_BALANCERS not in labels


def _knows_nodes(cache: ObjectCache) -> bool:
    return bool(cache.all("Node"))


def _daemon_set(match: Match, cache: ObjectCache) -> Iterator[Effect]:
    """Yield the effects for the nodes that a DaemonSet starts or stops selecting, and any deleted pods."""
    selection, diff = match.selection, match.diff

    def has_pod(node: LabelDiff) -> bool:
        pods = cache.get(ListRequest("Pod", "spec.nodeName", node.ref.name))
        return any(is_live(pod) and is_run_by(selection.body, pod) for pod in pods)

    emptied = {node.ref: node for node in diff.lost if has_pod(node)}
    if nodes := list(emptied.values()):
        text = f"deletes its {'pod' if len(nodes) == 1 else 'pods'} on {names(nodes)}"
        yield Effect(
            Severity.DISRUPTIVE,
            _DAEMON.code,
            [match.entry],
            text,
            match.to_blame(nodes),
        )
    yield from starts_and_stops(
        match._replace(diff=diff.where(lambda node: node.ref not in emptied)), _DAEMON
    )


def _stranded(match: Match) -> Iterator[Effect]:
    """Yield a warning if a pod stops matching the node that it runs on, unless a DaemonSet owns the pod."""
    pod = match.selection.body
    if dig(controller_of(pod), "kind") != "DaemonSet" and node_of(pod) in match.diff.lost_names:
        text = "on a node that no longer matches, and will be killed when that node's kubelet restarts"
        causes = match.to_blame(match.diff.lost)
        yield Effect(Severity.WARNING, PLACEMENT.code, [match.entry], text, causes, is_loss=True)


def _nowhere_left(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield a warning if no known node is left for a top-level workload's new pods."""
    selection = match.selection
    if controller_of(selection.body):
        return
    pod_spec = at(selection.body, pod_spec_path(selection))
    matching = [node for node in context.all_nodes if match.selector_after.matches(node.after)]
    open_nodes = (node for node in context.all_nodes if takes(node.body, pod_spec))
    if any(takes(node.body, pod_spec) for node in matching):
        return
    if not matching:
        is_sure = _knows_nodes(context.cache)
        then = (
            "no other node matches, so new pods cannot run" if is_sure else "new pods may have nowhere to run"
        )
    elif any(selection.selector.matches(node.before) for node in open_nodes):
        then = "every other node that matches is cordoned or tainted, so new pods cannot run"
    else:
        return  # No node took its new pods before either.
    yield Effect(
        Severity.WARNING,
        PLACEMENT.code,
        [match.entry],
        f"stops selecting {match.diff.names[0]}, and {then}",
        match.to_blame(match.diff.lost),
        is_loss=True,
    )
