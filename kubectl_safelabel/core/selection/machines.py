"""The links between OpenShift's MachineSets, Machines and Nodes."""

from collections.abc import Iterable

from kubectl_safelabel.core.kinds.known_kinds import MACHINE_API, MACHINE_CONFIG
from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at
from kubectl_safelabel.core.selection.selections import main_selector

MACHINE = f"Machine.{MACHINE_API}"
MACHINE_SET = f"MachineSet.{MACHINE_API}"
POOL = f"MachineConfigPool.{MACHINE_CONFIG}"

MACHINE_ANNOTATION = f"{MACHINE_API}/machine"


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
    """Return the keys of the labels whose key or value is invalid.

    The controller copies all of a Machine's labels in one update, so one invalid label blocks them all.
    """
    return [key for key, value in labels.items() if key_problem(key) or value_problem(str(value))]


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
