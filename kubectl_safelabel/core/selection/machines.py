"""The links between OpenShift's MachineSets, Machines and Nodes."""

from collections.abc import Iterable

from kubectl_safelabel.core.kinds.known_kinds import MACHINE_API, MACHINE_CONFIG
from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at, list_at
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.selection.taints import taint_text
from kubectl_safelabel.core.text import quoted

MACHINE = f"Machine.{MACHINE_API}"
MACHINE_SET = f"MachineSet.{MACHINE_API}"
POOL = f"MachineConfigPool.{MACHINE_CONFIG}"

MACHINE_ANNOTATION = f"{MACHINE_API}/machine"
FIX_SPEC = "correct the Machine's spec with kubectl edit, and its MachineSet's template too"


def machines_of(machine_set: Json, machines: Iterable[Json]) -> list[Json]:
    """Return the Machines that the MachineSet owns, and the orphaned Machines that it will adopt."""
    ref, selector = Ref.of(machine_set), main_selector(machine_set)
    return [
        machine
        for machine in machines
        if Ref.of(machine).namespace == ref.namespace
        and (
            owner["uid"] == ref.uid
            if (owner := controller_of(machine))
            else selector.matches(labels_at(machine))
        )
    ]


def invalid_keys(labels: Labels) -> list[str]:
    """Return the keys of the labels whose key or value is invalid."""
    return [key for key, value in labels.items() if key_problem(key) or value_problem(str(value))]


def blockers(machine: Json, labels: Labels) -> list[str]:
    """Return a phrase for each invalid label, taint or annotation of a Machine with these node labels.

    The controller copies all three to the Node in one update, so an invalid one blocks all the others.
    """
    taints = [
        taint
        for taint in list_at(machine, "spec.taints")
        if invalid_keys({str(dig(taint, "key")): dig(taint, "value") or ""})
        or dig(taint, "effect") not in ("NoSchedule", "PreferNoSchedule", "NoExecute")
    ]
    annotations = [key for key in labels_at(machine, "spec.metadata.annotations") if key_problem(key.lower())]
    return [
        *(quoted(f"{key}={labels[key]}") for key in invalid_keys(labels)),
        *(f"taint {quoted(taint_text(taint))}" for taint in taints),
        *(f"annotation {quoted(key)}" for key in annotations),
    ]


def held_back_taints(machine: Json, node: Json) -> list[Json]:
    """Return the Machine's taints that keep pods away, and that its Node does not have yet."""
    present = {
        (dig(node_taint, "key"), dig(node_taint, "effect")) for node_taint in list_at(node, "spec.taints")
    }
    return [
        taint
        for taint in list_at(machine, "spec.taints")
        if dig(taint, "effect") in ("NoSchedule", "NoExecute")
        and (dig(taint, "key"), taint["effect"]) not in present
    ]


def with_nodes(machines: Iterable[Json], nodes: Iterable[Json]) -> list[tuple[Json, Json]]:
    """Return each Machine that has a Node, paired with that Node.

    The link is either the Machine's `status.nodeRef` or an annotation on the Node.
    """
    by_name = {Ref.of(node).name: node for node in nodes}
    by_machine = {(dig(n, "metadata.annotations") or {}).get(MACHINE_ANNOTATION): n for n in by_name.values()}
    pairs = []
    for machine in machines:
        ref = Ref.of(machine)
        if node := by_name.get(dig(machine, "status.nodeRef.name")) or by_machine.get(
            f"{ref.namespace}/{ref.name}"
        ):
            pairs.append((machine, node))
    return pairs
