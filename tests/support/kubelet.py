"""A stand-in for the kubelet and the scheduler, for the tests that run the real controllers."""

import contextlib
import json
import threading

from tests.support.kube import eventually
from tests.support.workloads import set_state


@contextlib.contextmanager
def kubelet(kube, may_start=None):
    """Starts each new pod, unless the event `may_start` is clear, and meanwhile watches the EndpointSlices.

    Yields each Service's counts of ready pods.
    """
    counts, over, pods = {}, threading.Event(), f"/api/v1/namespaces/{kube.namespace}/pods"
    slices = f"{kube.plane.url}/apis/discovery.k8s.io/v1/namespaces/{kube.namespace}/endpointslices?watch=1"

    def start_pods():
        while not over.wait(0.05):
            items = kube.get(pods)["items"]
            for name in (p["metadata"]["name"] for p in items if p["metadata"].get("deletionTimestamp")):
                kube.delete(f"{pods}/{name}")
            for name in (p["metadata"]["name"] for p in items if "podIP" not in p["status"]):
                if may_start and not may_start.is_set():
                    break
                with contextlib.suppress(RuntimeError):  # It has gone again.
                    kube.plane.call(
                        "POST",
                        f"{pods}/{name}/binding",
                        {"metadata": {"name": name}, "target": {"name": "x"}},
                    )
                    set_state(kube, f"{pods}/{name}", "Ready")

    def watch():
        headers = {"Authorization": f"Bearer {kube.plane.tokens['admin']}"}
        with contextlib.suppress(Exception):  # The server's end is the watch's.
            for line in kube.plane.http.request("GET", slices, headers=headers, preload_content=False):
                item = json.loads(line)["object"]
                ready = sum(endpoint["conditions"]["ready"] for endpoint in item["endpoints"] or ())
                counts.setdefault(item["metadata"]["labels"]["kubernetes.io/service-name"], []).append(ready)

    for target in (start_pods, watch):
        threading.Thread(target=target, daemon=True).start()
    try:
        yield counts
    finally:
        over.set()


def rolled_out(kube, path):
    """Wait until all of a workload's pods are of its present template, and ready."""

    def is_done():
        body = kube.get(path)
        status, wanted = body["status"], body["spec"].get("replicas")
        counts = [status.get(name, 0) for name in ("replicas", "updatedReplicas", "readyReplicas")]
        return status.get("observedGeneration") == body["metadata"]["generation"] and counts == [wanted] * 3

    eventually(is_done)
