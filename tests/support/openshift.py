"""OpenShift's objects, on the tests' own small CRDs."""

MACHINE_API = "machine.openshift.io/v1beta1"
MACHINE_CONFIG = "machineconfiguration.openshift.io/v1"
SET_LABEL = "machine.openshift.io/cluster-api-machineset"


def machine(kube, name, labels, node=None, of="workers"):
    status = {"nodeRef": {"kind": "Node", "name": node}} if node else {}
    return kube.create(
        MACHINE_API, "Machine", name, {SET_LABEL: of}, spec={"metadata": {"labels": labels}}, status=status
    )


def machine_set(kube, labels):
    own = {SET_LABEL: "workers"}
    template = {"metadata": {"labels": own}, "spec": {"metadata": {"labels": labels}}}
    return kube.create(
        MACHINE_API, "MachineSet", "workers", spec={"selector": {"matchLabels": own}, "template": template}
    )


def node_labels(kube, path):
    spec = kube.get(path)["spec"]
    return spec.get("template", {"spec": spec})["spec"]["metadata"]["labels"]


def nodelink(kube, machine_path):
    """What OpenShift's controller does: one update, which fails whole if any label is invalid."""
    name = kube.get(machine_path)["status"]["nodeRef"]["name"]
    patch = {"metadata": {"labels": node_labels(kube, machine_path)}}
    return kube.plane.request("PATCH", f"/api/v1/nodes/{name}", patch).status


def pool(kube, name, labels=None):
    selector = {"matchLabels": {f"node-role.kubernetes.io/{name}": ""}}
    return kube.create(MACHINE_CONFIG, "MachineConfigPool", name, labels, spec={"nodeSelector": selector})


def pool_config(kube, selector, kind="KubeletConfig"):
    block = kind[0].lower() + kind[1:]
    spec = {"machineConfigPoolSelector": {"matchLabels": selector}, block: {"setting": 1}}
    return kube.create(MACHINE_CONFIG, kind, "tuning", spec=spec)
