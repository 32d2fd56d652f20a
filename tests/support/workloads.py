"""Small, valid objects of the kinds that run pods."""

CONTAINERS = [{"name": "main", "image": "pause"}]


def template(labels, **spec):
    return {"metadata": {"labels": labels}, "spec": {"containers": CONTAINERS, **spec}}


def deployment(kube, name, selector, labels=None, kind="Deployment", pod_spec=None, **spec):
    spec |= {
        "selector": {"matchLabels": selector},
        "template": template(labels or selector, **pod_spec or {}),
    }
    return kube.create("apps/v1", kind, name, spec=spec)


def owned_by(kube, path):
    body = kube.get(path)
    identity = {key: body["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": body["apiVersion"], "kind": body["kind"], "controller": True, **identity}]


def pod(kube, name, labels, state="Ready", owner=None, namespace=None, **spec):
    metadata = {"ownerReferences": owned_by(kube, owner)} if owner else None
    path = kube.create("v1", "Pod", name, labels, namespace, metadata, spec=template(labels, **spec)["spec"])
    set_state(kube, path, state)
    return path


def set_state(kube, path, state):
    """What a kubelet would report: Ready, or a phase in which the pod is not."""
    status = {
        "phase": "Running" if state == "Ready" else state,
        "podIP": "10.0.0.1",
        "podIPs": [{"ip": "10.0.0.1"}],
        "conditions": [{"type": "Ready", "status": str(state == "Ready")}],
    }
    kube.patch(f"{path}/status", {"status": status})


def service(kube, name, selector, namespace=None, **spec):
    spec |= {"selector": selector, "ports": [{"port": 80}]}
    return kube.create("v1", "Service", name, namespace=namespace, spec=spec)


def network_policy(kube, name, namespace=None, **spec):
    spec = {"podSelector": {}} | spec
    return kube.create("networking.k8s.io/v1", "NetworkPolicy", name, namespace=namespace, spec=spec)


def match(**labels):
    return {"matchLabels": labels}


def affinity(*terms):
    """Each term is one expression: a key, an operator and any values."""
    terms = [{"matchExpressions": [{"key": k, "operator": op, "values": values}]} for k, op, *values in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
