"""How OpenShift's MachineSets, Machines and Nodes belong together."""

from collections.abc import Iterable

from kubectl_safelabel.core.kinds.known_kinds import MACHINE_API, MACHINE_CONFIG
from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Json, Labels, Ref, controller_of, dig, labels_at
from kubectl_safelabel.core.selection.selections import own_selector

MACHINE = f"Machine.{MACHINE_API}"
MACHINE_SET = f"MachineSet.{MACHINE_API}"
POOL = f"MachineConfigPool.{MACHINE_CONFIG}"

MACHINE_ANNOTATION = f"{MACHINE_API}/machine"


def machines_of(machine_set: Json, machines: Iterable[Json]) -> list[Json]:
    """Those that it owns, and the orphans that it will adopt."""
    ref, selector = Ref.of(machine_set), own_selector(machine_set)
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
    """The controller copies all of a Machine's labels in one update, so one of these blocks them all."""
    return [key for key, value in labels.items() if key_problem(key) or value_problem(str(value))]


def with_nodes(machines: Iterable[Json], nodes: Iterable[Json]) -> list[tuple[Json, Json]]:
    """Each Machine that has a Node, with that Node. Either end may hold the link."""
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
