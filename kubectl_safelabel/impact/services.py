"""Services, and how many ready pods each is left with."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.table import KINDS
from kubectl_safelabel.core.objects import Json, Ref, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.selectors import own_selector
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.impact.effects import Effect, starts_and_stops
from kubectl_safelabel.impact.pods import Pods, is_ready
from kubectl_safelabel.impact.relabels import MatchDiff, at_fault

_SERVICE = KINDS["", "Service"]
_CODE = "service-endpoints"


def services(pods: Pods) -> Iterator[Effect]:
    for service in pods.beside(_SERVICE):
        # An ExternalName Service ignores its selector.
        if dig(service, "spec.type") != "ExternalName" and (shift := pods.shift(own_selector(service))):
            # In a swap, the newcomers go first, so that the Service is never empty on the way.
            leavers = frozenset(pod.ref for pod in shift.lost if shift.gained)
            yield from (effect._replace(go_last=leavers) for effect in _endpoints(service, shift, pods))


def _endpoints(service: Json, shift: MatchDiff, pods: Pods) -> Iterator[Effect]:
    selector = own_selector(service)
    ready = [pod for pod in pods.live.near(selector) if _gets_traffic(pod.body, service)]
    before = sum(selector.matches(pod.before) for pod in ready)
    after = sum(selector.matches(pod.after) for pod in ready)
    if before == after:
        yield from starts_and_stops(service, shift, _CODE, "selecting", start=Severity.NOTE)
        return
    severity = Severity.NOTE if after > before else Severity.WARNING if after else Severity.DISRUPTIVE
    text = f"{counted(before, 'ready pod')} -> {after}"
    yield Effect(severity, _CODE, [Ref.of(service)], text, at_fault(shift.lost, selector.keys))


def _gets_traffic(pod: Json, service: Json) -> bool:
    return is_ready(pod) or bool(dig(service, "spec.publishNotReadyAddresses") and dig(pod, "status.podIP"))
