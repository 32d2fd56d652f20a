"""One whole migration, with the real controllers running."""

import json

import pytest

from scripts import controlplane
from tests.support.extensions import custom_resource, with_selectors
from tests.support.kube import eventually
from tests.support.kubelet import kubelet
from tests.support.workloads import affinity, deployment, match, network_policy, pod, service

OLD = {"team": "pay"}
SELECTING = "svc,netpol,pdb,sweepers,deploy --all"


@pytest.fixture(scope="module")
def plane():
    with controlplane.running() as plane, plane.controllers("endpointslice,replicaset,deployment"):
        yield plane


def test_the_safe_order_unselects_nothing_and_can_be_undone(kube):
    def state():
        words = f"get {SELECTING.removesuffix(' --all')},nodes,ns -o json"
        items = json.loads(kube.kubectl(words).out)["items"]
        return [(item["metadata"].get("labels"), item.get("spec")) for item in items], kube.labels(bare)

    def settle():
        def is_done():
            body = kube.get(web)
            seen = [
                body["status"].get(name)
                for name in ("observedGeneration", "replicas", "updatedReplicas", "readyReplicas")
            ]
            return seen == [body["metadata"]["generation"], 2, 2, 2]

        eventually(is_done)

    kube.node("x", OLD)
    kube.relabel(f"/api/v1/namespaces/{kube.namespace}", OLD)
    placement = {"affinity": affinity(("team", "In", "pay"))}
    strategy = {"rollingUpdate": {"maxUnavailable": 0}}
    web = deployment(
        kube, "web", {"app": "web"}, OLD | {"app": "web"}, pod_spec=placement, replicas=2, strategy=strategy
    )
    bare = pod(kube, "bare", OLD | {"app": "bare"}, nodeName="x")
    for name in ("web", "bare"):
        service(kube, name, OLD | {"app": name})
    peer = {"podSelector": match(**OLD), "namespaceSelector": match(**OLD)}
    network_policy(kube, "pay", podSelector=match(**OLD), ingress=[{"from": [peer]}])
    expression = {"matchExpressions": [{"key": "team", "operator": "In", "values": ["pay"]}]}
    kube.create("policy/v1", "PodDisruptionBudget", "pay", spec={"selector": expression, "minAvailable": 1})
    labeled = f"node/x ns/{kube.namespace} pod/bare deploy/web --for self,pods"
    steps = [
        f"{labeled} --copy team=x.io/team",
        f"{SELECTING} --for selectors --rename team=x.io/team",
        f"{labeled} team-",
    ]

    with (
        custom_resource(kube.plane, "example.com", "Sweeper", with_selectors("podSelector")),
        kubelet(kube) as counts,
    ):
        kube.create("example.com/v1", "Sweeper", "s", spec={"podSelector": match(**OLD)})
        settle()
        eventually(lambda: [counts.get(name, [0])[-1] for name in ("web", "bare")] == [2, 1])
        first, since = state(), {name: len(seen) - 1 for name, seen in counts.items()}
        reports = []
        for step in steps:
            reports.append(kube.report(step))
            assert (reports[-1].code, reports[-1].report["changed"]) == (0, True), reports[-1].err
            settle()
            again = kube.report(step)
            assert (again.code, again.report["changed"]) == (0, False)
        assert kube.report("--uses team").report["uses"] == []
        assert len({use["object"]["kind"] for use in kube.report("--uses x.io/team").report["uses"]}) == 5
        for report in reversed(reports):
            undone = kube.run("--undo -", stdin=report.out)
            assert undone.code == 0, undone.text
            settle()
        assert state() == first
        assert {name: min(seen[since[name] :]) for name, seen in counts.items()} == {"web": 2, "bare": 1}
