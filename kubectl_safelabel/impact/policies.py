"""Policies that pick pods or namespaces by label: network, disruption and admission."""

from collections.abc import Iterator

from kubectl_safelabel.core.kinds.table import ADMISSION, KINDS, NAMESPACE, NETWORKING
from kubectl_safelabel.core.objects import Json, dig, labels_at
from kubectl_safelabel.core.selection.selectors import EVERYTHING, Selector, any_of, own_selector, selector_at
from kubectl_safelabel.impact.effects import Effect, starts_and_stops
from kubectl_safelabel.impact.pods import Pods
from kubectl_safelabel.impact.relabels import LabelIndex
from kubectl_safelabel.impact.world import World

_BUDGET = KINDS["policy", "PodDisruptionBudget"]
_NETWORK_POLICY = KINDS[NETWORKING, "NetworkPolicy"]
_ADMISSION_KINDS = [kind for kind in KINDS.values() if kind.group == ADMISSION]

Peer = dict[str, Selector]  # By the kind that each of its halves picks.


def budgets(pods: Pods) -> Iterator[Effect]:
    for budget in pods.beside(_BUDGET):
        shift = pods.shift(own_selector(budget))
        yield from starts_and_stops(budget, shift, "disruption-budget", "covering")


def pod_networking(pods: Pods) -> Iterator[Effect]:
    for policy in pods.beside(_NETWORK_POLICY):
        shift = pods.shift(own_selector(policy))
        yield from starts_and_stops(policy, shift, "network-policy", "applying to")
        for rule, peers in _rules(policy):
            if any(pods.shift(peer["Pod"]) for peer in peers if "Pod" in peer):
                here = any_of(peer.get("Pod", EVERYTHING) for peer in peers if _reaches(peer, pods))
                yield from starts_and_stops(policy, pods.shift(here), "network-policy", "matching", rule)


def namespace_networking(namespaces: LabelIndex, world: World) -> Iterator[Effect]:
    for policy in world.all(_NETWORK_POLICY):
        for rule, peers in _rules(policy):
            # Peers that pick the same pods stand in for each other.
            by_pods: dict[Selector, list[Selector]] = {}
            for peer in filter(lambda peer: "Namespace" in peer, peers):
                by_pods.setdefault(peer.get("Pod", EVERYTHING), []).append(peer["Namespace"])
            for selectors in by_pods.values():
                shift = namespaces.shift(any_of(selectors))
                yield from starts_and_stops(policy, shift, "network-policy", "matching", rule)


def admission(namespaces: LabelIndex, world: World) -> Iterator[Effect]:
    for kind in _ADMISSION_KINDS:
        for body in world.all(kind):
            for site, path, value in kind.sites.find(body):
                if site.picks == NAMESPACE.name:
                    shift = namespaces.shift(selector_at(site, value))
                    webhook = body["webhooks"][path[1]]["name"] if path[0] == "webhooks" else ""
                    yield from starts_and_stops(body, shift, "admission-scope", "applying to", webhook)


def _rules(policy: Json) -> Iterator[tuple[str, list[Peer]]]:
    """Each rule's name, as in `ingress rule 1`, and its peers."""
    rules: dict[str, dict[object, Peer]] = {}
    for site, path, value in _NETWORK_POLICY.sites.find(policy):
        match path:
            case ("spec", direction, int(rule), _, peer, _) if _is_enforced(policy, str(direction)):
                peers = rules.setdefault(f"{direction} rule {rule + 1}", {})
                peers.setdefault(peer, {})[site.picks] = selector_at(site, value)
    return ((name, list(peers.values())) for name, peers in rules.items())


def _is_enforced(policy: Json, direction: str) -> bool:
    return direction.capitalize() in (dig(policy, "spec.policyTypes") or ())


def _reaches(peer: Peer, pods: Pods) -> bool:
    """Whether a peer takes in the policy's own namespace."""
    if peer.get("Namespace", EVERYTHING) == EVERYTHING:
        return True
    own = pods.world.all(NAMESPACE, field_selector=f"metadata.name={pods.namespace}")
    return any(peer["Namespace"].matches(labels_at(namespace)) for namespace in own)
