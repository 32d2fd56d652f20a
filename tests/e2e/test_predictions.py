"""What we predict, against what the real kube-controller-manager then does."""

import pytest

from scripts import controlplane
from tests.support.kube import eventually
from tests.support.workloads import deployment, service, set_state

WEB = {"app": "web"}
CONTROLLERS = "endpointslice,replicaset,deployment,daemonset,statefulset,clusterrole-aggregation,disruption"


@pytest.fixture(scope="module")
def plane():
    """One of its own: controllers would meddle in other tests, and it has none of OpenShift's kinds."""
    with controlplane.running() as plane, plane.controllers(CONTROLLERS):
        yield plane


def pods(kube):
    items = kube.get(f"/api/v1/namespaces/{kube.namespace}/pods")["items"]
    return {pod["metadata"]["name"]: pod for pod in items if "deletionTimestamp" not in pod["metadata"]}


def start(kube, count):
    """Wait for this many pods, and play scheduler and kubelet for those that are new."""
    eventually(lambda: len(pods(kube)) == count)
    for name, pod in pods(kube).items():
        path = f"/api/v1/namespaces/{kube.namespace}/pods/{name}"
        if "nodeName" not in pod["spec"]:
            kube.plane.call("POST", f"{path}/binding", {"metadata": {"name": name}, "target": {"name": "x"}})
            set_state(kube, path, "Ready")
    return sorted(pods(kube))


def ready_endpoints(kube):
    slices = kube.get(f"/apis/discovery.k8s.io/v1/namespaces/{kube.namespace}/endpointslices")["items"]
    return sum(endpoint["conditions"]["ready"] for item in slices for endpoint in item["endpoints"] or ())


@pytest.fixture
def web(kube):
    kube.node("x")
    service(kube, "checkout", WEB)
    deployment(kube, "web", WEB, kind="ReplicaSet", replicas=2)
    names = start(kube, 2)
    eventually(lambda: ready_endpoints(kube) == 2)
    return names


@pytest.mark.parametrize(("leaving", "severity"), [(1, "warning"), (2, "disruptive")])
def test_pods_leave_their_service_and_are_orphaned_and_replaced(kube, web, leaving, severity):
    names, them = web[:leaving], "it" if leaving == 1 else "them"
    done = kube.report(["pod", *names, "app-", "--yes"])
    assert done.said == [
        f"{severity}: service/checkout: 2 ready pods -> {2 - leaving}",
        f"warning: replicaset.apps/web: orphans pod/{' and pod/'.join(names)}, and replaces {them}",
    ]
    eventually(lambda: ready_endpoints(kube) == 2 - leaving and len(pods(kube)) == 2 + leaving)
    assert [name for name, pod in pods(kube).items() if "ownerReferences" not in pod["metadata"]] == names


def test_a_relabeled_orphan_is_adopted_and_a_pod_is_deleted(kube, web):
    kube.run(f"pod {web[0]} app-")
    before = start(kube, 3)
    done = kube.report(f"pod {web[0]} app=web --yes")
    assert f"disruptive: replicaset.apps/web: adopts pod/{web[0]}, and then deletes 1 pod" in done.said
    eventually(lambda: len(pods(kube)) == 2)
    assert set(pods(kube)) < set(before)


def test_a_rollout_empties_the_service(kube):
    kube.node("x")
    service(kube, "front", {"tier": "front"})
    strategy = {"rollingUpdate": {"maxUnavailable": 0}}
    deployment(kube, "web", WEB, WEB | {"tier": "front"}, replicas=1, strategy=strategy)
    start(kube, 1)
    eventually(lambda: ready_endpoints(kube) == 1)
    done = kube.report("deploy/web tier=back --for pods --overwrite --yes")
    assert "disruptive: service/front: 1 ready pod -> 0" in done.said
    start(kube, 2)
    eventually(lambda: len(pods(kube)) == 1 and ready_endpoints(kube) == 0)


def test_a_daemon_set_deletes_its_pod_on_the_node_that_it_loses(kube):
    kube.patch(kube.node("x", {"role": "true"}), {"spec": {"taints": None}})  # It starts as not ready.
    deployment(kube, "agent", WEB, None, "DaemonSet", {"nodeSelector": {"role": "true"}})
    before = start(kube, 1)
    assert kube.report("node x team=pay").said == []
    assert (kube.report("node x role= --overwrite").code, sorted(pods(kube))) == (1, before)
    done = kube.report("node x role= --overwrite --yes")
    assert done.said[0] == f"disruptive: daemonset.apps/agent in {kube.namespace}: deletes its pod on node/x"
    eventually(lambda: not pods(kube))


@pytest.mark.parametrize(
    ("kind", "edits"),
    [
        ("StatefulSet", "controller-revision-hash-"),
        ("DaemonSet", "controller-revision-hash- pod-template-generation-"),
    ],
)
def test_a_pod_that_loses_its_revision_is_deleted(kube, kind, edits):
    kube.patch(kube.node("x"), {"spec": {"taints": None}})
    deployment(kube, "web", WEB, kind=kind)
    [name] = start(kube, 1)
    assert kube.report(f"pod {name} {edits} --yes").findings == [("disruptive", "pod-outdated")]
    eventually(lambda: not pods(kube))


def test_a_deployments_own_label_reaches_no_pod(kube):
    path = deployment(kube, "web", WEB)
    service(kube, "pay", {"team": "pay"})
    eventually(lambda: pods(kube))
    done = kube.report("deploy/web team=pay")
    assert (done.findings, kube.labels(path)) == ([("note", "not-handed-on")], {"team": "pay"})
    eventually(
        lambda: kube.get(path)["status"]["observedGeneration"] == kube.get(path)["metadata"]["generation"]
    )
    assert ["team" in pod["metadata"]["labels"] for pod in pods(kube).values()] == [False]


def test_a_deployment_undoes_an_edit_to_its_replica_sets_template(kube):
    deployment(kube, "web", WEB)
    before = eventually(lambda: pods(kube))
    assert "edit the Deployment" in kube.run("rs --all team=pay --for pods").err
    [new] = eventually(lambda: [pod for name, pod in pods(kube).items() if name not in before])
    assert "team" not in new["metadata"]["labels"]


def test_a_role_that_is_aggregated_gives_every_viewer_its_rules(kube):
    rule = {"apiGroups": ["example.com"], "resources": ["ledgers"], "verbs": ["get"]}
    kube.create("rbac.authorization.k8s.io/v1", "ClusterRole", "ledgers", rules=[rule])
    view = "/apis/rbac.authorization.k8s.io/v1/clusterroles/view"
    assert kube.report("clusterrole ledgers team=pay").findings == []
    assert rule not in (kube.get(view)["rules"] or [])
    done = kube.report("clusterrole ledgers rbac.authorization.k8s.io/aggregate-to-view=true --yes")
    assert (done.findings, done.report["findings"][0]["object"]["name"]) == (
        [("warning", "role-aggregation")],
        "view",
    )
    eventually(lambda: rule in (kube.get(view)["rules"] or []))


def test_a_replica_set_is_orphaned_and_the_pods_double(kube):
    deployment(kube, "web", WEB, replicas=2)
    eventually(lambda: len(pods(kube)) == 2)
    [name] = kube.all_labels("replicasets", "/apis/apps/v1")
    assert ("warning", "owner-changed") not in kube.report(f"rs {name} team=pay").findings
    assert ("warning", "owner-changed") in kube.report(f"rs {name} app- --yes").findings
    eventually(lambda: len(pods(kube)) == 4)


def test_a_pod_under_two_budgets_cannot_be_evicted(kube, web):
    for name, selector in (("first", WEB), ("second", {"team": "pay"})):
        path = kube.create(
            "policy/v1",
            "PodDisruptionBudget",
            name,
            spec={"selector": {"matchLabels": selector}, "minAvailable": 0},
        )
        eventually(lambda path=path: kube.get(path)["status"].get("observedGeneration"))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": web[0]}}
    evict = f"/api/v1/namespaces/{kube.namespace}/pods/{web[0]}/eviction?dryRun=All"
    eventually(lambda: kube.plane.request("POST", evict, eviction).status == 201)
    done = kube.run(f"pod {web[0]} team=pay --yes")
    assert done.err.count("evictions fail") == 1, done.err
    assert kube.plane.request("POST", evict, eviction).status == 500
