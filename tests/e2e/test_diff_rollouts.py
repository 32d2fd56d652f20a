"""What `--diff` says of a Service, judged by the real controllers during the rollout."""

import threading

import pytest

from scripts import controlplane
from tests.support.kube import eventually
from tests.support.kubelet import kubelet, rolled_out
from tests.support.manifests import as_yaml, service, workload

ID, OLD, NEW = {"id": "web"}, {"app": "web"}, {"name": "web"}
RECREATE = {"strategy": {"type": "Recreate"}}


@pytest.fixture(scope="module")
def plane():
    with controlplane.running() as plane, plane.controllers("endpointslice,replicaset,deployment"):
        plane.call("POST", "/api/v1/nodes", {"metadata": {"name": "x"}})
        yield plane


@pytest.mark.parametrize(
    ("pods_before", "pods", "selector", "spec", "code"),
    [
        (OLD, OLD | NEW, OLD, {}, None),
        (OLD | NEW, OLD | NEW, NEW, {}, None),
        (OLD | NEW, NEW, NEW, {}, None),
        (OLD, NEW, ID, {}, None),
        (OLD, NEW, NEW, {}, "rollout-gap"),
        (OLD, OLD | NEW, OLD | NEW, {}, "rollout-gap"),
        (OLD, NEW, OLD, {}, "service-endpoints"),
        (OLD, OLD, NEW, {}, "service-endpoints"),
        (OLD, OLD | NEW, OLD, RECREATE, "service-endpoints"),
    ],
)
def test_a_service_is_empty_exactly_when_predicted(kube, pods_before, pods, selector, spec, code):
    path, ready = f"/apis/apps/v1/namespaces/{kube.namespace}/deployments/web", threading.Event()
    before = as_yaml(service(OLD), workload(ID | pods_before, ID, replicas=1, **spec))
    after = as_yaml(service(selector), workload(ID | pods, ID, replicas=1, **spec))
    ready.set()
    with kubelet(kube, ready) as counts:
        kube.kubectl("apply -f -", before)
        eventually(lambda: counts.get("web", [0])[-1] == 1)
        since = len(counts["web"])
        kube.write("before.yaml", before)
        predictions = [kube.report(f"--diff -f - {base}", stdin=after) for base in ("", "--base before.yaml")]
        ready.clear()  # A real pod takes a while to start, and the endpoints follow the selector meanwhile.
        kube.kubectl("apply -f -", after)
        eventually(lambda: code != "rollout-gap" or 0 in counts["web"][since:])
        ready.set()
        rolled_out(kube, path)
        eventually(lambda: 0 in counts["web"][since:] or not code)
        was_empty = 0 in counts["web"][since:]
    severity = "note" if spec == RECREATE else "disruptive"  # Any release takes such a workload down.
    for done in predictions:
        assert [found for found in done.findings if found[0] == severity] == [(severity, code)] * was_empty
