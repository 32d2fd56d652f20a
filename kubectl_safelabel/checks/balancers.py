"""The rule for external load balancers that have no node to use."""

from collections.abc import Iterator

from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.core.labels.special_labels import EXCLUDE_FROM_BALANCERS
from kubectl_safelabel.core.objects import Ref, dig, labels_at
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect


def unbalanced_services(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield a warning if a Service has an external load balancer, and every node is excluded from those."""
    cache, services = neighbours.cache, neighbours.checked_of(["Service"])
    services = cache.all("Service") if neighbours.checked_of(["Node"]) else services
    entries = [
        Entry(Ref.of(body), "spec.type") for body in services if dig(body, "spec.type") == "LoadBalancer"
    ]
    nodes = cache.all("Node", whole=False) if entries else []
    if nodes and all(EXCLUDE_FROM_BALANCERS in labels_at(node) for node in nodes):
        text = (
            f"its external load balancer has no node to use, because every node has {EXCLUDE_FROM_BALANCERS}"
        )
        fix = "remove that label from the nodes that should take traffic"
        yield Effect(Severity.WARNING, "load-balancer", entries, text, suggestion=fix)
