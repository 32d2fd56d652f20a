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
