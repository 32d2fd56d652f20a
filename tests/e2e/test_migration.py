"""Whole migrations, with the real controllers running."""

import itertools
import json
import os
import random
import signal
import threading

import pytest

from scripts import controlplane
from tests.support import manifests
from tests.support.extensions import custom_resource, with_selectors
from tests.support.kube import eventually, execute, finish
from tests.support.kubelet import kubelet, rolled_out
from tests.support.manifests import as_yaml, manifest
from tests.support.relay import status
from tests.support.terminal import on_terminal
from tests.support.workloads import affinity, deployment, match, pod, service, template

NEW = "app.kubernetes.io/name"
MIGRATE = f"--migrate app={NEW} --yes"
CONTROLLERS = "endpoint,endpointslice,replicaset,deployment,statefulset,daemonset,garbagecollector"
KINDS = "deploy,sts,ds,cronjob,svc,endpoints,netpol,pdb,pvc,pods"
SEEDS = range(int(os.environ.get("MIGRATION_SEEDS", 4)))


@pytest.fixture(scope="module")
def plane():
    with (
        controlplane.running("--disable-admission-plugins=TaintNodesByCondition") as plane,
        plane.controllers(CONTROLLERS),
    ):
        plane.call("POST", "/api/v1/nodes", {"metadata": {"name": "x", "labels": {"team": "pay"}}})
        yield plane


def items(kube, kinds):
    return json.loads(kube.kubectl(f"get {kinds} -o json").out)["items"]


def with_the_old_key(kube):
    live = (item for item in items(kube, KINDS) if not item["metadata"].get("deletionTimestamp"))
    return [
        item["metadata"]["name"]
        for item in live
        if '"app"' in json.dumps([item["metadata"].get("labels"), item.get("spec")])
    ]


def all_ready(counts, **wanted):
    """Wait for these Services' pods, and return a function that gives each one's lowest count since."""
    eventually(lambda: {name: counts.get(name, [0])[-1] for name in wanted} == wanted)
    since = {name: len(counts[name]) - 1 for name in wanted}
    return lambda: min(min(counts[name][start:]) for name, start in since.items())


def shop():
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"metadata": {"name": "data", "labels": {"app": "db"}}, "spec": storage}
    apart = {
        "preferredDuringSchedulingIgnoredDuringExecution": [
            {"weight": 1, "podAffinityTerm": {"labelSelector": match(app="web"), "topologyKey": "zone"}}
        ]
    }
    surge = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    nightly = {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"template": template({"app": "job"}, restartPolicy="Never")},
    }
    peers = {
        "podSelector": match(app="db"),
        "ingress": [{"from": [{"podSelector": match(app=name)} for name in ("web", "job")]}],
    }
    return [
        manifests.workload(
            {"app": "web"},
            labels={"app": "web"},
            pod_spec={"affinity": {"podAntiAffinity": apart}},
            replicas=2,
        ),
        manifests.workload(
            {"app": "db"}, name="db", kind="StatefulSet", replicas=2, volumeClaimTemplates=[claim]
        ),
        manifests.workload({"app": "agent"}, name="agent", kind="DaemonSet", updateStrategy=surge),
        manifests.workload(
            {"app": "held"}, name="held", kind="StatefulSet", updateStrategy={"type": "OnDelete"}
        ),
        manifest("batch/v1", "CronJob", "nightly", spec={"schedule": "0 0 * * *", "jobTemplate": nightly}),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "db", spec=peers),
        manifests.budget({"app": "web"}),
        *(manifests.service({"app": name}, name, {"app": name}) for name in ("web", "db", "agent", "held")),
    ]


def test_to_the_very_end_with_the_command_that_is_printed(kube):
    with kubelet(kube) as counts:
        assert kube.kubectl("apply -f -", as_yaml(*shop())).code == 0
        lowest = all_ready(counts, web=2, db=2, agent=1, held=1)
        first = kube.report(MIGRATE)
        assert (first.code, ("warning", "rollback-gap") in first.findings) == (4, True), first.err
        findings = first.report["findings"]
        (command,) = (found["suggestion"] for found in findings if found["code"] == "immutable-selector")
        second = execute(["sh", "-c", command], kube.env, cwd=kube.folder)
        assert second.code == 0, second.text
        eventually(lambda: with_the_old_key(kube) == [], 10)
        assert lowest() > 0
    assert all(item["metadata"].get("ownerReferences") for item in items(kube, "rs,pods,controllerrevisions"))
    assert kube.report(MIGRATE).report["changed"] is False


def test_nodes_namespaces_and_a_custom_selector_and_back_by_undo(kube):
    def state():
        return [
            (item["metadata"].get("labels"), item.get("spec"))
            for item in items(kube, "svc,netpol,sweepers,deploy,nodes,ns")
        ]

    team = {"team": "pay"}
    kube.relabel(f"/api/v1/namespaces/{kube.namespace}", team)
    web = deployment(
        kube,
        "web",
        {"app": "web"},
        team | {"app": "web"},
        pod_spec={"affinity": affinity(("team", "In", "pay"))},
    )
    pod(kube, "bare", team | {"app": "bare"}, nodeName="x")
    for name in ("web", "bare"):
        service(kube, name, team | {"app": name})
    peer = {"podSelector": match(**team), "namespaceSelector": match(**team)}
    kube.create(
        "networking.k8s.io/v1", "NetworkPolicy", "p", spec={"podSelector": {}, "ingress": [{"from": [peer]}]}
    )
    with (
        custom_resource(kube.plane, "example.com", "Sweeper", with_selectors("podSelector")),
        kubelet(kube) as counts,
    ):
        kube.create("example.com/v1", "Sweeper", "s", spec={"podSelector": match(**team)})
        lowest, first = all_ready(counts, web=1, bare=1), state()
        done = kube.report(f"--migrate team=x.io/team --yes node/x ns/{kube.namespace} deploy/web pod/bare")
        assert (done.code, kube.report("--uses team").report["uses"]) == (0, []), done.text
        assert '"team"' not in json.dumps(state())
        for step in reversed(done.report["steps"]):
            assert kube.run(f"--undo {step['id']}").code == 0
            rolled_out(kube, web)
        assert (state(), lowest()) == (first, 1)


@pytest.mark.parametrize("seed", SEEDS)
def test_after_a_kill_or_a_fault_nothing_is_unselected_and_it_finishes(kube, relay, seed):
    chance = random.Random(seed)
    deployment(kube, "web", {"id": "web"}, {"id": "web", "app": "web"})
    pod(kube, "bare", {"app": "bare"}, nodeName="x")
    for name in ("web", "bare"):
        service(kube, name, {"app": name})
    # Most requests are lists, and a fault is most telling at a write or soon after one.
    writes, later = chance.randint(1, 6), chance.choice([0, 0, 1, 20])
    fault, running, since = (
        chance.choice(["kill", "kill after", "refuse", "lose the reply"]),
        [],
        itertools.count(),
    )

    def rule(request):
        if len(relay.seen("write")) < writes or next(since) != later:
            return relay.forward(request)
        if fault in ("kill after", "lose the reply"):
            relay.forward(request)
        if fault.startswith("kill"):
            running[0].send_signal(signal.SIGKILL)
        return status(403) if fault == "refuse" else None

    with kubelet(kube) as counts:
        lowest, relay.rule = all_ready(counts, web=1, bare=1), rule
        running.append(kube.start(MIGRATE))
        finish(running[0])
        relay.rule = relay.forward
        again = kube.report(MIGRATE)
        assert again.code == 0, again.text
        eventually(lambda: with_the_old_key(kube) == [], 10)
        assert lowest() == 1


def test_a_rollout_that_never_becomes_ready_leaves_every_selector_alone(kube):
    may_start, names = threading.Event(), ["a", "b", "c"]
    for name in names:
        deployment(kube, name, {"id": name}, {"id": name, "app": name})
    services = [service(kube, name, {"app": name}) for name in names]
    may_start.set()
    with kubelet(kube, may_start) as counts:
        lowest = all_ready(counts, a=1, b=1, c=1)
        may_start.clear()
        done = kube.report(f"{MIGRATE} --timeout 2s -v 6")
        assert (done.code, done.findings[-1], lowest()) == (4, ("error", "stuck"), 1)
    assert [kube.get(path)["spec"]["selector"] for path in services] == [{"app": name} for name in names]
    after_the_last_read = done.err.rpartition("/services")[2]
    assert 1 <= after_the_last_read.count("/deployments?") <= 4


def test_a_user_who_may_not_patch_a_service_is_refused_at_once(kube):
    path = pod(kube, "bare", {"app": "bare"}, nodeName="x")
    service(kube, "bare", {"app": "bare"})
    kube.allow("dev", ["list", "get"], ["*"])
    kube.allow("dev", ["patch"], ["pods"])
    done = kube.report(f"{MIGRATE} --as dev")
    assert (done.code, kube.labels(path)) == (1, {"app": "bare"})
    assert {row["object"]["kind"] for row in done.rows if row["result"] == "rejected"} == {"Service"}


@pytest.mark.parametrize(("answer", "labels"), [("y", {NEW: "c"}), ("n", {"app": "c"})])
def test_a_terminal_shows_the_plan_and_asks_once(kube, answer, labels):
    path = kube.configmap("c", {"app": "c"})
    screen = on_terminal(kube, f"--migrate app={NEW}", "[y/N]", f"{answer}\n").out
    assert (screen.count("[y/N]"), kube.labels(path)) == (1, labels)
    assert "Step 3" in screen.partition("[y/N]")[0]


@pytest.mark.parametrize(
    ("calls", "goes_empty"),
    [([f"--migrate app={NEW}"] * 3, False), ([f"--for self,pods,selectors --rename app={NEW}"], True)],
)
def test_three_commits_keep_a_service_up_where_one_does_not(kube, calls, goes_empty):
    path, may_start = f"/apis/apps/v1/namespaces/{kube.namespace}/deployments/web", threading.Event()
    web = manifests.workload({"id": "web", "app": "web"}, {"id": "web"}, replicas=1)
    kube.write("web.yaml", as_yaml(web, manifests.service({"app": "web"})))
    may_start.set()
    with kubelet(kube, may_start) as counts:
        kube.kubectl("apply -f web.yaml")
        lowest = all_ready(counts, web=1)
        for call in calls:
            assert kube.run(f"--in-place -f web.yaml {call}").code == 0
            may_start.clear()
            kube.kubectl("apply -f web.yaml")
            eventually(lambda: not goes_empty or lowest() == 0)
            may_start.set()
            rolled_out(kube, path)
        assert (lowest() == 0, with_the_old_key(kube)) == (goes_empty, [])
