"""Objects as a cluster would return them, for tests that need no server."""

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from tests.support.workloads import match, template


def body(type_, name, labels=None, owner=None, namespace="shop", **fields):
    """`owner` is a controller, as in `ReplicaSet/web`."""
    kind, _, group = type_.partition(".")
    metadata = {"name": name, "uid": f"{kind}/{name}", "labels": labels}
    if type_ not in KINDS or KINDS[type_].namespaced:
        metadata["namespace"] = namespace
    if owner:
        owner_kind, owner_name = owner.split("/")
        metadata["ownerReferences"] = [
            {"kind": owner_kind, "name": owner_name, "uid": owner, "controller": True}
        ]
    return {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, "metadata": metadata, **fields}


def configmap(name, **labels):
    return body("ConfigMap", name, labels)


def node(name, labels=None):
    return body("Node", name, labels)


def ready_pod(name, labels, owner=None, **spec):
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    return body("Pod", name, labels, owner, spec=spec, status=status)


def service(name, selector, **spec):
    return body("Service", name, spec={"selector": selector, **spec})


def workload(name, selector, labels=None, type_="Deployment.apps", pod_spec=None, **spec):
    pods = template(labels or selector, **pod_spec or {})
    return body(type_, name, spec={"selector": match(**selector), "template": pods, **spec})


def machine(name, node_labels, node_name=None, owner=None):
    fields = {"spec": {"metadata": {"labels": node_labels}}, "status": {"nodeRef": {"name": node_name}}}
    return body("Machine.machine.openshift.io", name, None, owner, **fields)


def machine_set(name, node_labels):
    machines = {"metadata": {"labels": {"set": name}}, "spec": {"metadata": {"labels": node_labels}}}
    return body(
        "MachineSet.machine.openshift.io", name, spec={"selector": match(set=name), "template": machines}
    )
