"""The entry point that runs every impact rule, on all of a run's changes together."""

from collections.abc import Callable, Iterable, Iterator

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import of_type
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selector_fields import MatchRule
from kubectl_safelabel.core.selection.workloads import owner_uid
from kubectl_safelabel.core.text import listed, quoted
from kubectl_safelabel.impact import admission, network, pools, renames, scheduling, services
from kubectl_safelabel.impact.blocked_machines import blocked_machines
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.controllers import controllers, ownership, restored_names, with_name_restored
from kubectl_safelabel.impact.managed_labels import owned_labels
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.monitored_pods import pod_target_labels
from kubectl_safelabel.impact.node_labels import machine_effects
from kubectl_safelabel.impact.pod_security import pod_security
from kubectl_safelabel.impact.rollout_gap import rollout_gaps
from kubectl_safelabel.impact.selector_edits import (
    SelectorEdit,
    edited_matches,
    immutable_fields,
    selector_edits,
    unchecked_edits,
    without_edited,
)
from kubectl_safelabel.impact.special_label_effects import special_label_effects
from kubectl_safelabel.impact.topology import crowded_domains
from kubectl_safelabel.impact.unpropagated import unpropagated_labels
from kubectl_safelabel.impact.volume_zones import stranded_volumes

Rule = Callable[[Match, ImpactContext], Iterable[Effect]]

# These selectors need more than "starts" or "stops matching": their rules count pods or read other objects.
_RULES: dict[MatchRule, Rule] = {
    MatchRule.ADMISSION: admission.bound_policies,
    MatchRule.ADMISSION_PARAMETERS: admission.parameters,
    MatchRule.BUDGET: services.budgets,
    MatchRule.ENDPOINTS: services.endpoints,
    MatchRule.MESH_SUBSET: network.subset,
    MatchRule.MONITORED_PODS: pod_target_labels,
    MatchRule.NETWORK_ISOLATION: network.isolation,
    MatchRule.NETWORK_PEER: network.peers,
    MatchRule.OWNS_OBJECTS: ownership,
}
# These selectors are assessed separately, starting from the pod or the node that they select.
_JUDGED_BY_POD_OR_NODE = (MatchRule.OWNS_PODS, MatchRule.PLACEMENT, MatchRule.POOL_MEMBERS)


def assess(comparison: Comparison, cache: ObjectCache, options: Options) -> Iterator[Effect]:
    """Yield every effect of these changes, taken together."""
    diffs = comparison.changed
    label_diffs = [label_diff for diff in diffs for label_diff in diff.label_diffs()]
    yield from grouped(restored_names(label_diffs))
    context = ImpactContext(list(map(with_name_restored, label_diffs)), comparison, cache, options)
    edits = selector_edits(diffs, cache.types)
    matches = without_edited(context.matches(), edits, options.rules)
    yield from _edited_selectors(edits, matches, context)
    matches += edited_matches([edit for edit in edits if not edit.is_rename], context)
    matches += services.of_deleted_pods({match.selection.ref.uid for match in matches}, context)
    yield from rollout_gaps(
        # On a cluster, a rename that comes before the rollout is reported as changing the selection.
        [edit for edit in edits if not (edit.is_rename and options.rules.on_cluster)],
        [match for match in matches if not match.causes],
        context,
    )
    yield from network.cut_off_by_whole_policies(context)
    for pods in context.pods.values():
        yield from services.recreations(pods, context)
    yield from _selections(matches, context)
    for pods in context.pods.values():
        yield from controllers(pods)
    yield from scheduling.placement(matches, context)
    yield from grouped(crowded_domains(context))
    yield from grouped(stranded_volumes(context))
    yield from scheduling.load_balancers(context)
    yield from pools.membership(context.nodes, cache)
    yield from pod_security(of_type(label_diffs, "Namespace"), cache)
    if not options.is_diff:  # Whoever writes a manifest can see its template.
        yield from grouped(unpropagated_labels(diffs, cache))
    yield from machine_effects(label_diffs, cache)
    yield from grouped(blocked_machines(label_diffs, cache))
    yield from grouped(
        effect for label_diff in label_diffs for effect in special_label_effects(label_diff, cache)
    )
    yield from grouped(
        effect for label_diff in label_diffs for effect in owned_labels(label_diff, options.field_manager)
    )


def _edited_selectors(
    edits: list[SelectorEdit], matches: list[Match], context: ImpactContext
) -> Iterator[Effect]:
    """Yield the effects of renames, and of edits that the server refuses or that cannot be judged."""
    yield from immutable_fields(context)
    yield from unchecked_edits(edits)
    renamed = [edit for edit in edits if edit.is_rename]
    yield from renames.rename_effects(matches, renamed, context)
    yield from renames.rollback_gaps(renamed, context) if context.options.rules.on_cluster else ()


def _selections(matches: list[Match], context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects of selectors that start or stop matching objects.

    Some selectors, such as a Service's, have a rule of their own. The rest get a general message.
    """
    alike: list[Effect] = []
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
