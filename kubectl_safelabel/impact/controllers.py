"""Controllers, which release a pod that stops matching, and adopt an ownerless one that starts to."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.findings import Severity
from kubectl_safelabel.core.kinds import KINDS
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, controller_of, dig
from kubectl_safelabel.core.selectors import own_selector
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.impact.effects import Effect
from kubectl_safelabel.impact.moves import Crowd, Move, at_fault, names
from kubectl_safelabel.impact.pods import Pods, node_of

_CONTROLLERS = [kind for kind in KINDS.values() if kind.adopts]


def controllers(pods: Pods) -> Iterator[Effect]:
    moved = [move for move in pods.moved if move.field == OWN_LABELS]
    released: set[Ref] = set()
    for owner, lost in _releases(moved, pods):
        released.update(pod.ref for pod in lost)
        then = (
            "cannot reuse a name that is taken" if owner["kind"] == "StatefulSet" else "starts replacements"
        )
        yield Effect(
            Severity.WARNING, "pod-released", [Ref.of(owner)], f"lets go of {names(lost)}, and {then}"
        )
    if free := Crowd(move for move in moved if move.ref in released or not controller_of(move.body)):
        for kind in _CONTROLLERS:
            for controller in pods.beside(kind):
                yield from _adoption(controller, free, released, pods)


def _releases(moved: list[Move], pods: Pods) -> Iterator[tuple[Json, list[Move]]]:
    owner_kinds = {dig(controller_of(move.body), "kind") for move in moved}
    for kind in _CONTROLLERS:
        for owner in pods.beside(kind) if kind.name in owner_kinds else ():
            selector = own_selector(owner)
            # Asked twice, so that the namespace's pods are listed only if the answer may be yes.
            if any(_owns(owner, pod) for pod in pods.moved.shift(selector).lost) and (
                lost := [pod for pod in pods.live.shift(selector).lost if pod.causes and _owns(owner, pod)]
            ):
                yield owner, lost


def _adoption(controller: Json, free: Crowd, released: set[Ref], pods: Pods) -> Iterator[Effect]:
    selector = own_selector(controller)
    newcomers = {
        pod.ref
        for pod in free.near(selector)
        if selector.matches(pod.after) and (pod.ref in released or not selector.matches(pod.before))
    }
    if not newcomers or dig(controller, "metadata.deletionTimestamp"):
        return
    matching = [pod for pod in pods.live.near(selector) if selector.matches(pod.after)]
    if controller["kind"] == "StatefulSet":
        matching = [pod for pod in matching if _ordinal(controller, pod) is not None]
    if not (adopted := [pod for pod in matching if pod.ref in newcomers]):
        return
    kept = [pod for pod in matching if _owns(controller, pod)]
    effect = Effect(Severity.WARNING, "pod-adopted", [Ref.of(controller)], f"adopts {names(adopted)}")
    if surplus := _surplus(controller, kept, adopted):
        text = f"{effect.text}, and then deletes {counted(surplus, 'pod')}"
        effect = effect._replace(
            severity=Severity.DISRUPTIVE, text=text, causes=at_fault(adopted, selector.keys)
        )
    yield effect


def _surplus(controller: Json, kept: list[Move], adopted: list[Move]) -> int:
    """How many pods the adoption makes it delete."""
    wanted: int = dig(controller, "spec.replicas") or dig(controller, "spec.parallelism") or 0
    match controller["kind"]:
        case "DaemonSet":  # It keeps one pod on a node, and updates one that it did not make.
            taken = {node_of(pod.body) for pod in kept} - {""}
            updates = dig(controller, "spec.updateStrategy.type") != "OnDelete"
            return sum(
                node_of(pod.body) in taken or (updates and "controller-revision-hash" not in pod.after)
                for pod in adopted
            )
        case "StatefulSet":
            first = dig(controller, "spec.ordinals.start") or 0
            return sum(_ordinal(controller, pod) not in range(first, first + wanted) for pod in adopted)
    return min(max(len(kept) + len(adopted) - wanted, 0), len(adopted))


def _owns(controller: Json, pod: Move) -> bool:
    return bool(dig(controller_of(pod.body), "uid") == dig(controller, "metadata.uid"))


def _ordinal(stateful_set: Json, pod: Move) -> int | None:
    found = re.fullmatch(rf"{re.escape(Ref.of(stateful_set).name)}-([0-9]+)", pod.ref.name)
    return int(found[1]) if found else None
