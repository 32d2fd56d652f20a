"""The combined impact of a pod's NetworkPolicies, and the impact on which pods a service mesh routes to."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import NETWORKING
from kubectl_safelabel.core.objects import Json, Labels, Ref, dig, type_in
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.builtin import ISOLATION, is_enforced
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, MatchDiff
from kubectl_safelabel.core.selection.selections import main_selector, selections
from kubectl_safelabel.core.selection.selector_fields import MatchMessage
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.selector_edits import SelectorEdit, targets_of
from kubectl_safelabel.impact.services import is_serving

_POLICY = f"NetworkPolicy.{NETWORKING}"


def isolation(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the pods that a NetworkPolicy starts or stops applying to.

    The message also says if a pod ends up cut off altogether, or not isolated at all.
    """
    policies = [
        [(body, main_selector(body)) for body in state.all(_POLICY, match.selection.ref.namespace)]
        for state in (context.cache, context.after)
    ]
    directions = [way for way in ("ingress", "egress") if is_enforced(match.selection.body, way)]
    alike: dict[tuple[Severity, str], MatchDiff] = {}
    for side, pods in (("lost", match.diff.lost), ("gained", match.diff.gained)):
        for pod in pods:
            outcome = _outcome(pod, policies, directions, context)
            getattr(alike.setdefault(outcome, MatchDiff()), side).append(pod)
    for (severity, then), diff in alike.items():
        yield from starts_and_stops(
            match._replace(diff=diff),
            MatchMessage(
                ISOLATION.code,
                ISOLATION.doing,
                lost=severity,
                gained=severity,
                then_lost=then,
                then_gained=then,
            ),
        )


def cut_off_by_whole_policies(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for each new or deleted NetworkPolicy that leaves a Service's pods with no ingress."""
    for side, bodies in (("gained", context.comparison.new), ("lost", context.comparison.deleted)):
        for selection in (found for body in bodies if type_in(body) == _POLICY for found in selections(body)):
            if selection.selector_field.is_main:
                near = targets_of(SelectorEdit([selection], [], frozenset()), context)
                pods = [pod for pod in near if context.cache.selects(selection, pod, pod.after)]
                effects = isolation(Match(selection, MatchDiff(**{side: pods})), context)
                yield from (effect for effect in effects if effect.severity is Severity.DISRUPTIVE)


def _outcome(
    pod: LabelDiff, policies: list[list[tuple[Json, Selector]]], directions: list[str], context: ImpactContext
) -> tuple[Severity, str]:
    """Return the severity for a pod, and a clause to add if all its traffic becomes denied or open.

    `policies` holds the namespace's policies before the change, and after it.
    """
    for direction in directions:
        before, after = map(_traffic_state, (pod.before, pod.after), policies, [direction] * 2)
        if before != after == "denied":
            is_harm = direction == "ingress" and is_serving(pod, context.cache)
            return (
                Severity.DISRUPTIVE if is_harm else Severity.WARNING,
                f"and no policy then allows any {direction}",
            )
        if before != after == "open":
            return Severity.WARNING, f"and all {direction} is then open"
    return Severity.WARNING, ""


def _traffic_state(labels: Labels, policies: list[tuple[Json, Selector]], direction: str) -> str:
    """Return "open" if no policy applies, "denied" if none that applies has a rule, or else "allowed"."""
    applying = [
        body for body, selector in policies if selector.matches(labels) and is_enforced(body, direction)
    ]
    if not applying:
        return "open"
    return "allowed" if any(dig(policy, f"spec.{direction}") for policy in applying) else "denied"


def subset(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for a DestinationRule's subset, counting only the pods behind the rule's host."""
    name = str(dig(match.selection.body, "spec.host")).partition(".")[0]

    def is_behind(pod: LabelDiff) -> bool:
        hosts = (
            body for body in context.cache.all("Service", pod.ref.namespace) if Ref.of(body).name == name
        )
        # With no such Service, the host is not known, and any pod may be behind it.
        return all(
            main_selector(host).matches(pod.before) or main_selector(host).matches(pod.after)
            for host in hosts
        )

    return starts_and_stops(match._replace(diff=match.diff.where(is_behind)))
