"""The impact on admission policies and their bindings. Neither has any effect without the other."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import Json, Labels, Ref, dig, list_at
from kubectl_safelabel.core.selection.builtin import rules_cover
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, MatchDiff
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.core.selection.selectors import label_selector
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops


def bound_policies(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the objects that an admission selector starts or stops matching.

    For a policy or a binding, an object counts only if the other half of the pair matches it too.
    """
    selection = match.selection
    if "Policy" not in selection.ref.kind:
        return starts_and_stops(match)
    partners = [
        dig(body, "spec.matchConstraints") or dig(body, "spec.matchResources") or {}
        for body in _partners(selection, context)
    ]
    field = str(selection.path[-1])

    def is_bound(label_diff: LabelDiff, labels: Labels) -> bool:
        return any(_also_matches(partner, field, label_diff, labels) for partner in partners)

    lost = (label_diff for label_diff in match.diff.lost if is_bound(label_diff, label_diff.before))
    gained = (label_diff for label_diff in match.diff.gained if is_bound(label_diff, label_diff.after))
    return starts_and_stops(match._replace(diff=MatchDiff(lost, gained)))


def parameters(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the parameters that a binding selects, if its policy takes their kind."""
    kinds = {dig(policy, "spec.paramKind.kind") for policy in _partners(match.selection, context)}
    return starts_and_stops(
        match._replace(diff=match.diff.where(lambda label_diff: label_diff.ref.kind in kinds))
    )


def _partners(selection: Selection, context: ImpactContext) -> list[Json]:
    """Return the policy that a binding names, or the bindings that name a policy."""
    ref = selection.ref
    if ref.kind.endswith("Binding"):
        policies = context.cache.all(ref.type.replace("Binding", ""))
        return [
            policy for policy in policies if Ref.of(policy).name == dig(selection.body, "spec.policyName")
        ]
    bindings = context.cache.all(ref.type.replace("Policy", "PolicyBinding"))
    return [binding for binding in bindings if dig(binding, "spec.policyName") == ref.name]


def _also_matches(partner: Json, field: str, label_diff: LabelDiff, labels: Labels) -> bool:
    """Return True if the other half of an admission policy and binding pair also matches the object.

    For an objectSelector, the resource rules of that half must cover the object too.
    """
    rules = list_at(partner, "resourceRules") if field == "objectSelector" else []
    return label_selector(partner.get(field) or {}).matches(labels) and (
        not rules or rules_cover(rules, label_diff.body)
    )
