"""Rules for OpenShift's Machines and MachineConfigPools, which only a cluster can show to be broken."""

from collections.abc import Iterator

from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at, type_in
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.machines import (
    FIX_SPEC,
    MACHINE,
    MACHINE_SET,
    POOL,
    blockers,
    invalid_keys,
    machines_of,
    with_nodes,
)
from kubectl_safelabel.core.selection.selections import (
    main_selector,
    main_selector_entry,
    main_selector_field,
)
from kubectl_safelabel.core.text import listed, quoted, shell_word


def labels_missing_from_nodes(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield an effect for each Node that lacks a label of its Machine.

    A pair is looked at if the Node, the Machine or the Machine's MachineSet is among the objects.
    """
    cache = neighbours.cache
    machines, sets, nodes = (neighbours.checked_of([type_]) for type_ in (MACHINE, MACHINE_SET, "Node"))
    namespaces = [None] if nodes else {Ref.of(machine_set).namespace for machine_set in sets}
    others = [body for namespace in namespaces for body in cache.all(MACHINE, namespace)]
    machines += [body for machine_set in sets for body in machines_of(machine_set, others)]
    all_nodes = cache.all("Node", whole=False) if machines else []
    for machine, node in (*with_nodes(others, nodes), *with_nodes(machines, all_nodes)):
        yield from _missing_labels(machine, node)


def selectors_without_pool(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield an error for each KubeletConfig or ContainerRuntimeConfig whose selector matches no pool."""
    cache = neighbours.cache
    for config in neighbours.checked:
        selector_field = main_selector_field(type_in(config))
        if not (selector_field and selector_field.selects == POOL):
            continue
        selector, pools = main_selector(config), cache.all(POOL, whole=False)
        # An empty selector has no terms, and is reported with the rest of its object.
        if (
            selector.terms
            and cache.could_list(POOL)
            and not any(selector.matches(labels_at(p)) for p in pools)
        ):
            text = "its pool selector matches no MachineConfigPool"
            fix = "compare it with: kubectl safelabel machineconfigpools --all --list"
            yield Effect(Severity.ERROR, "no-pool", [main_selector_entry(config)], text, suggestion=fix)


def _missing_labels(machine: Json, node: Json) -> Iterator[Effect]:
    """Yield an error if something invalid blocks the Machine's labels, or a warning if the Node lacks any."""
    wanted, present, ref = labels_at(machine, NODE_LABELS), labels_at(node), Ref.of(machine)
    invalid = invalid_keys(wanted)
    missing = [key for key, value in wanted.items() if present.get(key) != value and key not in invalid]
    text = f"{Ref.of(node)} lacks {listed(list(map(quoted, missing)), 10) or 'its labels'}"
    entry = Entry(ref, NODE_LABELS, next(iter(invalid or missing), None))
    if (blocking := blockers(machine, wanted)) and (invalid or missing):
        text += f", blocked by the invalid {listed(blocking, 10)}"
        text += (
            "; its taints are blocked too, and land once that is mended"
            if dig(machine, "spec.taints")
            else ""
        )
        words = [str(ref), "-n", str(ref.namespace), "--for", "nodes", "--", *(f"{key}-" for key in invalid)]
        fix = f"overwrite it, or remove it: kubectl safelabel {' '.join(map(shell_word, words))}"
        yield Effect(Severity.ERROR, "blocked-labels", [entry], text, suggestion=fix if invalid else FIX_SPEC)
    elif missing:
        fix = "if this lasts, check the nodelink controller's log"
        yield Effect(Severity.WARNING, "not-on-node", [entry], text, suggestion=fix)
