"""What the benchmark works on. Each set is made once, when it is first asked for."""

import functools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from scripts.controlplane import ControlPlane

_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web-{n}
  labels:
    app: web-{n}
    tier: front
spec:
  replicas: 2
  selector:
    matchLabels:
      app: web-{n}
  template:
    metadata:
      labels:
        app: web-{n}
    spec:
      containers:
        - name: web
          image: nginx
          ports:
            - containerPort: 80
          env:
            - name: MODE
              value: production
"""


@functools.cache
def configmaps(plane: ControlPlane, count: int) -> str:
    """Their namespace."""
    bodies = ({"metadata": {"name": f"c{n}"}, "data": {"text": "x" * 4096}} for n in range(count))
    return _fill(plane, f"configmaps-{count}", "configmaps", bodies)


@functools.cache
def pods_and_services(plane: ControlPlane, pods: int, services: int) -> str:
    """Their namespace. The pods are ready, and each joins one Service when it gets track=live."""
    spec = {"containers": [{"name": "main", "image": "pause"}]}
    status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    names = [f"p{n}" for n in range(pods)]
    bodies = (
        {"metadata": {"name": p, "labels": {"app": f"a{n % services}"}}, "spec": spec}
        for n, p in enumerate(names)
    )
    namespace = _fill(plane, "pods", "pods", bodies)
    for name in names:
        plane.call("PATCH", f"/api/v1/namespaces/{namespace}/pods/{name}/status", {"status": status})
    selectors = [{"app": f"a{n}", "track": "live"} for n in range(services)]
    bodies = (
        {"metadata": {"name": s["app"]}, "spec": {"selector": s, "ports": [{"port": 80}]}} for s in selectors
    )
    return _fill(plane, namespace, "services", bodies)


@functools.cache
def manifests(folder: Path, count: int) -> str:
    path = folder / f"manifests-{count}.yaml"
    path.write_text("---\n".join(_DEPLOYMENT.format(n=n) for n in range(count)))
    return str(path)


def _fill(plane: ControlPlane, namespace: str, resource: str, bodies: Iterable[Any]) -> str:
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    collection = f"/api/v1/namespaces/{namespace}/{resource}"
    # The replies are dropped: a child's peak memory counts from that of this process.
    with ThreadPoolExecutor(8) as pool:
        all(pool.map(lambda body: bool(plane.call("POST", collection, body)), bodies))
    return namespace
