"""The `--existing` flag, which extends a MachineSet's edits to its current Machines and their Nodes."""

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS
from kubectl_safelabel.core.kinds.propagation import propagation_at
from kubectl_safelabel.core.objects import OWN_LABELS, Ref
from kubectl_safelabel.core.plan.target_objects import TargetObject, merge_duplicates
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.machines import MACHINE, MACHINE_SET, machines_of, with_nodes


def with_existing(cluster: Cluster, target_objects: list[TargetObject]) -> list[TargetObject]:
    """Return the MachineSets, and add their Machines and Nodes as targets of the same node-label edits."""
    if other := next((s.ref for s in target_objects if s.ref.type != MACHINE_SET), None):
        raise ReportedError(
            "bad-target", f"--existing is for OpenShift MachineSets, and {other} is not one", "leave it out"
        )
    sets = [target_object for target_object in target_objects if not target_object.unread]
    namespaces = {target_object.ref.namespace for target_object in sets}
    all_machines = [
        body for namespace in namespaces for body in cluster.all_of(MACHINE, namespace, whole=True)
    ]
    all_nodes = list(cluster.all_of("Node")) if all_machines else []
    machines: list[TargetObject] = []
    nodes: list[TargetObject] = []
    for machine_set in sets:
        set_machines = machines_of(machine_set.body, all_machines)
        edits = [i for i in machine_set.intents if propagation_at(machine_set.ref, i.field)]
        machines += (
            TargetObject(Ref.of(body), body, may_vanish=True).with_edits(edits, [NODE_LABELS])
            for body in set_machines
        )
        linked = (node for _, node in with_nodes(set_machines, all_nodes))
        nodes += (
            TargetObject(Ref.of(body), body, may_vanish=True).with_edits(edits, [OWN_LABELS])
            for body in linked
        )
    return merge_duplicates([*target_objects, *machines, *nodes])
