"""The Deployments that the benchmark recreates, and the measurement of how long one is absent."""

import contextlib
import functools
import json
import threading
import time
from collections.abc import Callable

import urllib3

from scripts.controlplane import ControlPlane

_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def with_other_selectors(plane: ControlPlane, count: int) -> str:
    """Return the path of manifests that give each of `count` running Deployments another selector."""
    deployments = _running(plane, count)
    _wait_until_available(plane, deployments)
    items = plane.call("GET", deployments)["items"]
    for item in items:
        selector = item["spec"]["selector"]["matchLabels"]
        if not selector.pop("tier", None):
            selector["tier"] = "front"
        metadata = {name: item["metadata"][name] for name in ("name", "namespace")}
        item |= {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "status": {}}
    (path := plane.folder / "recreated.json").write_text("\n".join(map(json.dumps, items)))
    return str(path)


def longest_absence(plane: ControlPlane, run: Callable[[], object]) -> float:
    """Return the longest time, in seconds, from the start of a Deployment's deletion to its return."""
    version = plane.call("GET", "/apis/apps/v1/deployments?limit=1")["metadata"]["resourceVersion"]
    url = f"{plane.url}/apis/apps/v1/deployments?watch=1&resourceVersion={version}"
    headers = {"Authorization": f"Bearer {plane.tokens['admin']}"}
    events = plane.http.request("GET", url, headers=headers, preload_content=False)
    going, absences = dict[str, float](), list[float]()

    def watch() -> None:
        with contextlib.suppress(urllib3.exceptions.HTTPError):  # The server's end is the watch's.
            for event in map(json.loads, events):
                metadata = event["object"]["metadata"]
                if metadata.get("deletionTimestamp"):
                    going.setdefault(metadata["name"], time.monotonic())
                elif event["type"] == "ADDED" and metadata["name"] in going:
                    absences.append(time.monotonic() - going.pop(metadata["name"]))

    threading.Thread(target=watch, daemon=True).start()
    run()
    while going:
        time.sleep(0.01)
    return max(absences)


@functools.cache
def _running(plane: ControlPlane, count: int) -> str:
    """Create Deployments with one ready pod each, and return the path of their collection."""
    namespace = f"recreated-{count}"
    plane.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
    deployments, pods = (
        f"/apis/apps/v1/namespaces/{namespace}/deployments",
        f"/api/v1/namespaces/{namespace}/pods",
    )
    for name in (f"web-{number}" for number in range(count)):
        template = {
            "metadata": {"labels": {"app": name, "tier": "front"}},
            "spec": {"containers": [{"name": "web", "image": "pause"}]},
        }
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        plane.call("POST", deployments, {"metadata": {"name": name}, "spec": spec})
    while len(items := plane.call("GET", pods)["items"]) < count:
        time.sleep(0.2)
    for pod in items:
        plane.call("PATCH", f"{pods}/{pod['metadata']['name']}/status", {"status": _READY})
    return deployments


def _wait_until_available(plane: ControlPlane, deployments: str) -> None:
    def is_available(item: dict) -> bool:
        status = item["status"]
        return (
            status.get("availableReplicas") == 1
            and status["observedGeneration"] == item["metadata"]["generation"]
        )

    while not all(map(is_available, plane.call("GET", deployments)["items"])):
        time.sleep(0.2)
