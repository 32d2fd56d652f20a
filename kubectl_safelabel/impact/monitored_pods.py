"""The impact on a ServiceMonitor that copies labels from the pods behind its Services to their metrics."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.selection.dialects import is_monitored
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match, starts_and_stops


def pod_target_labels(match: Match, context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects for a key in `podTargetLabels`, counting only the pods that the monitor scrapes."""
    monitor = match.selection

    def is_scraped_through(service: Json, pod: LabelDiff) -> bool:
        is_behind = any(map(main_selector(service).matches, (pod.before, pod.after)))
        return is_behind and is_monitored(monitor.body, monitor.holder, service)

    def may_be_scraped(pod: LabelDiff) -> bool:
        services = context.cache.all("Service", pod.ref.namespace)
        return not context.cache.could_list("Service") or any(
            is_scraped_through(service, pod) for service in services
        )

    return starts_and_stops(match._replace(diff=match.diff.where(may_be_scraped)))
