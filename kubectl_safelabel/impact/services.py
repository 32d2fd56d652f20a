"""The impact on availability: how many ready pods each Service keeps."""

from collections.abc import Container, Iterable, Iterator

from kubectl_safelabel.core.objects import Json, Ref, dig, type_in, uid_of
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.builtin import ENDPOINTS
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex, MatchDiff, causes_to_blame
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import has_target_port, is_ready, source_uid, with_template_pods
from kubectl_safelabel.core.selection.selections import main_selector_entry
from kubectl_safelabel.core.selection.selectors import Selector, any_of
from kubectl_safelabel.core.text import counted, listed
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops
from kubectl_safelabel.impact.namespace_pods import NamespacePods


def endpoints(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect with a Service's number of ready pods before and after the run.

    If the number stays the same, report which pods the Service starts and stops selecting instead.
    """
    before, _, after = ready_counts(match, context)
    # In a swap, the joining pods are written first, so that the Service is never empty in between.
    leavers = frozenset(pod.ref for pod in match.diff.lost if match.diff.gained)
    if before == after:
        yield from (effect._replace(go_last=leavers) for effect in starts_and_stops(match))
        return
    severity = Severity.NOTE if after > before else Severity.WARNING if after else Severity.DISRUPTIVE
    text = f"{counted(before, 'ready pod')} -> {after}"
    causes, is_loss = match.to_blame(match.diff.lost), bool(match.diff.lost)
    yield Effect(severity, ENDPOINTS.code, [match.entry], text, causes, go_last=leavers, is_loss=is_loss)


def ready_counts(match: Match, context: ImpactContext) -> tuple[int, int, int]:
    """Count a Service's ready pods before the change, just after it, and once the pods have rolled."""
    old, new, ready = match.selection.selector, match.selector_after, _ready_near(match, context)
    staying = [pod for pod in ready if not context.is_deleted(pod.body)]
    arriving = [
        pod
        for pod in context.new_pods.near(new)
        if is_ready(pod.body) and context.cache.is_in(match.selection.scope, pod.ref.namespace)
    ]
    return (
        _count(pod for pod in ready if old.matches(pod.before)),
        _count(pod for pod in staying if new.matches(pod.until_rollout)),
        _count(pod for pod in (*staying, *arriving) if new.matches(pod.after)),
    )


def is_down_in_any_rollout(match: Match, context: ImpactContext) -> bool:
    """Return True if all the Service's pods belong to changed workloads whose strategy was Recreate."""
    earlier = (*context.comparison.deleted, *(diff.before for diff in context.comparison.changed))
    recreated = {uid_of(body) for body in earlier if _recreates(body)}
    serving = (pod for pod in _ready_near(match, context) if match.selection.selector.matches(pod.before))
    return all(source_uid(pod.ref) in recreated for pod in serving)


def _ready_near(match: Match, context: ImpactContext) -> list[LabelDiff]:
    """Return the ready pods that the Service may select before or after the change."""
    changed = match.diff.lost or match.diff.gained
    namespace = changed[0].ref.namespace if changed else match.selection.ref.namespace
    either = any_of([match.selection.selector, match.selector_after])
    return _ready_pods(match.selection.body, either, context.pods_in(namespace))


def _recreates(workload: Json) -> bool:
    return bool(dig(workload, "spec.strategy.type") == "Recreate")


def of_deleted_pods(judged: Container[str | None], context: ImpactContext) -> Iterator[Match]:
    """Yield each Service that stays while pods that it selects are deleted, unless its uid is in `judged`."""
    deleted = with_template_pods(context.comparison.deleted, {})
    pods = LabelIndex(LabelDiff.unchanged(body) for body in deleted if type_in(body) == "Pod")
    if not pods:
        return
    for selection, *_ in context.cache.index(ListRequest("Service")):
        is_selected = (
            context.cache.selects(selection, pod, pod.before) for pod in pods.near(selection.selector)
        )
        if selection.ref.uid not in judged and not context.is_deleted(selection.body) and any(is_selected):
            yield Match(selection, MatchDiff())


def recreations(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for each Service that a Recreate rollout leaves without a ready pod for a while.

    Such a rollout ends all the old pods before it starts a new pod. If a new image starts that rollout
    anyway, the labels are not to blame.
    """
    return (effect for pods in context.pods.values() for effect in _recreations(pods, context))


def _recreations(pods: NamespacePods, context: ImpactContext) -> Iterator[Effect]:
    recreated = {
        template.ref
        for template in pods.rolling
        if _recreates(template.body) and template.ref not in context.upgraded
    }
    if not recreated:
        return
    for service, selector in _services(pods.cache, pods.namespace):
        serving = [pod for pod in _ready_pods(service, selector, pods) if selector.matches(pod.before)]
        if serving and all(pod.ref in recreated and selector.matches(pod.after) for pod in serving):
            workloads = listed(sorted({str(pod.ref) for pod in serving}))
            text = f"has no ready pod while {workloads} recreates its pods"
            yield Effect(
                # Any release takes such a workload down, so a manifest's labels are not to blame.
                Severity.NOTE if context.options.is_diff else Severity.DISRUPTIVE,
                ENDPOINTS.code,
                [main_selector_entry(service)],
                text,
                causes_to_blame(serving, ()),
            )


def is_serving(pod: LabelDiff, cache: ObjectCache) -> bool:
    """Return True if a Service sends traffic to the pod after the run."""
    services = _services(cache, pod.ref.namespace)
    return any(selector.matches(pod.after) and _gets_traffic(pod.body, body) for body, selector in services)


def _count(pods: Iterable[LabelDiff]) -> int:
    """Count the pods. In files a template counts once, however many overlays build it."""
    return len({source_uid(Ref.of(pod.body)) for pod in pods})


def _services(cache: ObjectCache, namespace: str | None) -> Iterator[tuple[Json, Selector]]:
    return ((group[0].body, group[0].selector) for group in cache.index(ListRequest.of("Service", namespace)))


def _ready_pods(service: Json, selector: Selector, pods: NamespacePods) -> list[LabelDiff]:
    return [pod for pod in pods.live.near(selector) if _gets_traffic(pod.body, service)]


def _gets_traffic(pod: Json, service: Json) -> bool:
    """Return True if the pod is ready or published anyway, and has a port that the Service can target."""
    is_published = is_ready(pod) or (
        dig(service, "spec.publishNotReadyAddresses") and dig(pod, "status.podIP")
    )
    return bool(is_published) and has_target_port(pod, service)
