"""The impact on controllers, which release pods that stop matching and adopt ownerless pods that match."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.controller_labels import POD_NAME, REVISION_KEYS
from kubectl_safelabel.core.objects import Json, Ref, controller_of, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import (
    LabelDiff,
    LabelIndex,
    MatchDiff,
    causes_to_blame,
    names,
)
from kubectl_safelabel.core.selection.selections import SELECTOR_FIELDS, main_selector, main_selector_entry
from kubectl_safelabel.core.selection.selector_fields import MatchRule
from kubectl_safelabel.core.selection.workloads import ordinal, outdated, owns, surplus
from kubectl_safelabel.core.text import counted, it_or_them, quoted
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.namespace_pods import NamespacePods, with_name_restored

_CONTROLLERS = [
    type_
    for type_, selector_fields in SELECTOR_FIELDS.items()
    if any(r.rule is MatchRule.OWNS_PODS for r in selector_fields)
]


def ownership(match: Match, _: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the objects that a controller releases or adopts.

    A controller releases only objects that it owns, and adopts only objects that have no controller.
    """
    lost = (label_diff for label_diff in match.diff.lost if owns(match.selection.body, label_diff.body))
    gained = (label_diff for label_diff in match.diff.gained if not controller_of(label_diff.body))
    return starts_and_stops(match._replace(diff=MatchDiff(lost, gained)))


def restored_names(context: ImpactContext) -> Iterator[Effect]:
    """Yield a warning for each pod whose StatefulSet will put the pod-name label back."""
    label_diffs = context.label_diffs
    for pod in label_diffs:
        if with_name_restored(pod).after != pod.after:
            yield Effect(
                Severity.WARNING,
                "owned-label",
                [pod.entry([POD_NAME])],
                f"its StatefulSet puts {quoted(POD_NAME)} back",
            )


def controllers(context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for the pods in one namespace that controllers will release, replace or adopt."""
    return (effect for pods in context.pods.values() for effect in _controllers(pods))


def _controllers(pods: NamespacePods) -> Iterator[Effect]:
    owner_kinds = {dig(controller_of(pod.body), "kind") for pod in pods.edited}
    owners = [
        owner
        for kind in _CONTROLLERS
        if kind.partition(".")[0] in owner_kinds
        for owner in pods.cache.all(kind, pods.namespace)
    ]
    released: set[Ref] = set()
    for owner in owners:
        if lost := [pod for pod in pods.diff(main_selector(owner)).lost if _is_edited_pod_of(owner, pod)]:
            released.update(pod.ref for pod in lost)
            yield _release(owner, lost)
        if pods.edited.changed_keys & REVISION_KEYS:
            yield from _replacement(owner, pods)
    if free := LabelIndex(pod for pod in pods.edited if pod.ref in released or not controller_of(pod.body)):
        for kind in _CONTROLLERS:
            for controller in pods.cache.all(kind, pods.namespace):
                yield from _adoption(controller, free, released, pods)


def _is_edited_pod_of(owner: Json, pod: LabelDiff) -> bool:
    return bool(pod.causes) and not pod.is_template and owns(owner, pod.body)


def _release(owner: Json, lost: list[LabelDiff]) -> Effect:
    then = f"replaces {it_or_them(lost)}"
    if owner["kind"] == "StatefulSet":  # A replacement would need the same name.
        then += f" only once you delete {it_or_them(lost)}"
    text, causes = f"orphans {names(lost)}, and {then}", causes_to_blame(lost, main_selector(owner).keys)
    return Effect(Severity.WARNING, "pod-released", [main_selector_entry(owner)], text, causes, is_loss=True)


def _replacement(owner: Json, pods: NamespacePods) -> Iterator[Effect]:
    """Yield an effect if the owner will delete pods because their revision label was edited."""
    selector = main_selector(owner)
    owned = [pod for pod in pods.live.near(selector) if owns(owner, pod.body)]
    staying = (pod for pod in owned if _is_edited_pod_of(owner, pod) and selector.matches(pod.after))
    if doomed := outdated(owner, owned, [pod for pod in staying if pod.edits.keys() & REVISION_KEYS]):
        text = f"deletes {names(doomed)}, which would no longer show its current revision"
        yield Effect(
            Severity.DISRUPTIVE,
            "pod-outdated",
            [main_selector_entry(owner)],
            text,
            causes_to_blame(doomed, REVISION_KEYS),
        )


def _adoption(
    controller: Json, free: LabelIndex, released: set[Ref], pods: NamespacePods
) -> Iterator[Effect]:
    """Yield an effect if the controller will adopt ownerless pods, with how many pods it then deletes."""
    selector = main_selector(controller)
    newcomers = {
        pod.ref
        for pod in free.near(selector)
        if selector.matches(pod.after) and (pod.ref in released or not selector.matches(pod.before))
    }
    if controller["kind"] == "StatefulSet":
        newcomers = {ref for ref in newcomers if ordinal(controller, ref.name) is not None}
    if not newcomers or dig(controller, "metadata.deletionTimestamp"):
        return
    matching = [pod for pod in pods.live.near(selector) if selector.matches(pod.after)]
    adopted = [pod for pod in matching if pod.ref in newcomers]
    severity, text = Severity.WARNING, f"adopts {names(adopted)}"
    if count := surplus(controller, [pod for pod in matching if owns(controller, pod.body)], adopted):
        severity, text = Severity.DISRUPTIVE, f"{text}, and then deletes {counted(count, 'pod')}"
    if adopted:
        yield Effect(
            severity,
            "pod-adopted",
            [main_selector_entry(controller)],
            text,
            causes_to_blame(adopted, selector.keys),
        )
