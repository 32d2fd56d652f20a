"""The impact of an edit on an OpenShift Machine that can pass nothing to its Node, or that could not."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS
from kubectl_safelabel.core.objects import Json, Ref, list_at
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame, of_type
from kubectl_safelabel.core.selection.machines import (
    FIX_SPEC,
    MACHINE,
    blockers,
    held_back_taints,
    invalid_keys,
    with_nodes,
)
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import is_live
from kubectl_safelabel.core.selection.taints import evicts, taint_text
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.impact.context import ImpactContext


def blocked_machines(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for labels that will not reach a Node, and for taints that now will."""
    label_diffs, cache = context.label_diffs, context.cache
    for machine in of_type(label_diffs, MACHINE, NODE_LABELS):
        if blocking := blockers(machine.body, machine.after):
            text = f"its labels do not reach its Node, because of the invalid {listed(blocking)}"
            fix = "overwrite or remove that label too" if invalid_keys(machine.after) else FIX_SPEC
            yield Effect(Severity.WARNING, "blocked-labels", [machine.entry()], text, suggestion=fix)
        elif invalid_keys(machine.before) and list_at(machine.body, "spec.taints"):
            for _, node in with_nodes([machine.body], cache.all("Node")):
                yield from _released_taints(machine, node, cache)


def _released_taints(machine: LabelDiff, node: Json, cache: ObjectCache) -> Iterator[Effect]:
    ref = Ref.of(node)
    pods = [pod for pod in cache.get(ListRequest("Pod", "spec.nodeName", ref.name)) if is_live(pod)]
    for taint in held_back_taints(machine.body, node):
        text = f"its taint {quoted(taint_text(taint))} was blocked too, and now reaches {ref}, "
        evicted = [str(Ref.of(pod)) for pod in pods if evicts(taint, pod["spec"])]
        if evicted or (taint["effect"] == "NoExecute" and not pods):
            severity, then = (
                Severity.DISRUPTIVE,
                f"which evicts {listed(evicted) or 'any pod that runs there'}",
            )
        else:
            severity, then = Severity.WARNING, "which keeps new pods off it unless they tolerate that"
        causes = causes_to_blame([machine], invalid_keys(machine.before))
        yield Effect(severity, "pod-placement", [Entry(machine.ref, "spec.taints")], text + then, causes)
