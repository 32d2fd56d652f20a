"""The rule for selectors that start or stop matching something."""

from collections.abc import Callable, Iterable, Iterator

from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import MatchDiff
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import selected_type
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, MatchRule
from kubectl_safelabel.core.selection.workloads import owner_uid
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.impact import admission, network, services
from kubectl_safelabel.impact.change import Change
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.controllers import ownership
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.monitored_pods import pod_target_labels

Rule = Callable[[Match, ImpactContext], Iterable[Effect]]

# These selectors need more than "starts" or "stops matching": their rules count pods or read other objects.
_RULES: dict[MatchRule, Rule] = {
    MatchRule.ADMISSION: admission.bound_policies,
    MatchRule.ADMISSION_PARAMETERS: admission.parameters,
    MatchRule.ENDPOINTS: services.endpoints,
    MatchRule.MESH_SUBSET: network.subset,
    MatchRule.MONITORED_PODS: pod_target_labels,
    MatchRule.NETWORK_ISOLATION: network.isolation,
    MatchRule.OWNS_OBJECTS: ownership,
}
# These selectors are assessed separately, starting from the pod or the node that they select.
_JUDGED_BY_POD_OR_NODE = (MatchRule.OWNS_PODS, MatchRule.PLACEMENT, MatchRule.POOL_MEMBERS)


def unchecked_edits(change: Change) -> Iterator[Effect]:
    """Yield a note for each edited selector whose matches cannot be listed."""
    for edit in change.edits:
        if selected_type(edit.first) in (ANY_KIND, UNKNOWN_KIND):
            text = f"{edit.first.field} may select any kind, so what it matches afterwards is not known"
            yield Effect(Severity.NOTE, "not-checked", [edit.as_match(MatchDiff()).entry], text)


def changed_matches(context: Change) -> Iterator[Effect]:
    """Yield the effects of selectors that start or stop matching objects.

    Some selectors, such as a Service's, have a rule of their own. The rest get a general message.
    """
    matches, alike = context.all_matches, list[Effect]()
    said = {
        match.selection.ref.uid
        for match in matches
        if match.selection.selector_field.message.code == "scheduling"
    }
    for match in matches:
        selection, message = match.selection, match.selection.selector_field.message
        if not selection.is_parsed:
            keys = listed([quoted(key) for key in match.diff.lost[0].edits if key in selection.selector.keys])
            text = f"{selection.field} mentions {keys}, in an expression that this plugin cannot evaluate"
            yield Effect(Severity.NOTE, "not-checked", [match.entry], text)
        elif message.code == "scheduling":  # A workload's ReplicaSets and pods repeat its affinities.
            if is_current(selection.body) and owner_uid(selection.body) not in said - {None}:
                alike += match.placed(starts_and_stops(match))
        elif message.rule in _RULES:
            yield from match.placed(_RULES[message.rule](match, context))
        elif message.rule not in _JUDGED_BY_POD_OR_NODE:
            yield from match.placed(starts_and_stops(match))
    yield from grouped(alike)
