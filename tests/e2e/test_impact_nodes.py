"""What selects a node or a pool, and what sets a node's labels."""

import pytest

from tests.support import openshift
from tests.support.workloads import affinity, deployment, pod

ROLE = "node-role.kubernetes.io"
AGENT = {"app": "agent"}


@pytest.mark.parametrize(
    "placement",
    [
        {"nodeSelector": {"role": "true"}},
        {"affinity": affinity(("role", "In", "true"), ("zone", "In", "far"))},
        {"nodeSelector": {"team": "pay"}, "affinity": affinity(("role", "NotIn", ""))},
    ],
)
def test_a_daemon_set_that_loses_a_node_deletes_its_pod_there(kube, placement):
    for name in "xy":
        kube.node(name, {"role": "true", "team": "pay"})
    pod(
        kube,
        "agent-x",
        AGENT,
        owner=deployment(kube, "agent", AGENT, None, "DaemonSet", placement),
        nodeName="x",
    )
    agent = f"daemonset.apps/agent in {kube.namespace}"
    assert kube.foresee("node x y zone=near") == []
    assert kube.foresee("node x role=") == [f"disruptive: {agent}: deletes its pod on node/x"]
    assert kube.foresee("node x y role=") == [
        f"disruptive: {agent}: deletes its pod on node/x",
        f"warning: {agent}: stops selecting node/y",
    ]


def test_a_daemon_set_that_gains_a_node_is_a_note(kube):
    kube.node("x")
    deployment(kube, "agent", AGENT, None, "DaemonSet", {"affinity": affinity(("cores", "Gt", "8"))})
    assert kube.foresee("node x cores=8") == []
    assert kube.foresee("node x cores=16") == [
        f"note: daemonset.apps/agent in {kube.namespace}: starts selecting node/x"
    ]


def test_running_pods_that_no_longer_fit_their_node_share_one_warning(kube):
    kube.node("x", {"disk": "ssd", "team": "pay"})
    for name, state in (("a", "Ready"), ("b", "Ready"), ("ended", "Succeeded")):
        pod(kube, name, {}, state, nodeName="x", nodeSelector={"disk": "ssd"})
    pod(kube, "anywhere", {}, nodeName="x")
    assert kube.foresee("node x team-") == []
    [said] = kube.foresee("node x disk-")
    assert said.startswith(
        f"warning: pod/a in {kube.namespace} and pod/b in {kube.namespace}: on a node that"
    )


@pytest.mark.parametrize(
    ("roles", "edits", "said"),
    [
        ("worker", "{}/unpooled=", None),
        ("master worker", "{}/infra=", None),
        ("worker infra", "{}/worker-", None),
        ("worker", "{}/infra=", "disruptive: node/x: pool worker -> infra"),
        ("worker", "{}/worker-", "disruptive: node/x: pool worker -> <none>"),
        ("worker infra", "{0}/infra- {0}/gpu=", "disruptive: node/x: pool infra -> gpu"),
        ("worker infra", "{}/gpu=", "disruptive: node/x: in the custom pools gpu and infra at once"),
        ("gpu infra", "{}/gpu-", "warning: node/x: pool gpu and infra -> infra"),
    ],
)
def test_a_nodes_pool(kube, roles, edits, said):
    for name in ("master", "worker", "infra", "gpu"):
        openshift.pool(kube, name)
    kube.create(openshift.MACHINE_CONFIG, "MachineConfigPool", "blank", spec={"nodeSelector": {}})
    kube.node("x", {f"{ROLE}/{role}": "" for role in roles.split()})
    found = [line.partition(",")[0] for line in kube.foresee(f"node x {edits.format(ROLE)}")]
    assert [line for line in found if not line.startswith("note")] == ([said] if said else [])


@pytest.mark.parametrize("kind", ["KubeletConfig", "ContainerRuntimeConfig"])
def test_a_pool_that_gains_or_loses_a_configuration(kube, kind):
    openshift.pool(kube, "worker", {"tuned": "yes"})
    openshift.pool(kube, "infra")
    openshift.pool_config(kube, {"tuned": "yes"}, kind)
    assert kube.foresee("mcp --all team=pay") == []
    for words, verb in (("worker tuned-", "stops"), ("infra tuned=yes", "starts")):
        [said] = kube.foresee(f"mcp {words}")
        assert said.startswith(f"warning: {kind.lower()}.") and f"/tuning: {verb} configuring" in said
        assert "next synced" in said


def test_a_label_that_the_machine_sets_comes_back(kube):
    node = kube.node("x", {"team": "pay", "own": "1"})
    machine = openshift.machine(kube, "m", {"team": "pay"}, node="x")
    openshift.machine_set(kube, {"team": "pay"})
    assert kube.foresee("node x own- new=1") == []
    assert kube.foresee("machineset workers team- --for nodes --existing") == []
    done = kube.report("node x team-")
    assert done.said == ['warning: node/x: machine.machine.openshift.io/m sets "team", and will put it back']
    assert (done.code, kube.labels(node)) == (0, {"own": "1"})
    openshift.nodelink(kube, machine)
    assert kube.labels(node)["team"] == "pay"


def test_an_edit_to_a_machine_is_judged_by_what_it_does_to_the_node(kube):
    for name in ("worker", "infra"):
        openshift.pool(kube, name)
    node = kube.node("x", {f"{ROLE}/worker": ""})
    machine = openshift.machine(kube, "m", {}, node="x")
    openshift.machine_set(kube, {})
    assert kube.foresee("machine m team=pay --for nodes") == []
    done = kube.report(f"machineset workers {ROLE}/infra= team=pay --for nodes --existing --partial")
    assert done.results == ["added", "added", "rejected", "added", "rejected", "added"]
    assert openshift.node_labels(kube, machine) == {"team": "pay"}
    assert f"{ROLE}/infra" not in kube.labels(node)


def test_mending_a_machine_is_judged_by_the_labels_that_it_unblocks(kube):
    for name in ("worker", "infra"):
        openshift.pool(kube, name)
    kube.node("x", {f"{ROLE}/worker": ""})
    openshift.machine(kube, "m", {"foo": "bar/baz", f"{ROLE}/infra": ""}, node="x")
    [said] = kube.foresee("machine m team=pay --for nodes")
    assert said.endswith('its labels do not reach its Node, because of the invalid "foo=bar/baz"')
    [said] = kube.foresee("machine m foo=bar-baz --for nodes")
    assert said.startswith("disruptive: node/x: pool worker -> infra")


def test_karpenter_replaces_a_node_pools_nodes(kube):
    for name in ("busy", "idle"):
        kube.create("karpenter.sh/v1", "NodePool", name, spec={"template": {}})
    kube.node("x", {"karpenter.sh/nodepool": "busy"})
    assert kube.foresee("nodepool busy team=pay") == kube.foresee("nodepool idle team=pay --for nodes") == []
    assert kube.foresee("nodepool busy team=pay --for nodes") == [
        "disruptive: nodepool.karpenter.sh/busy: Karpenter will replace its 1 node"
    ]


def test_an_affinity_can_name_a_node(kube):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["x"]}]}
    placement = affinity(("disk", "Exists"))
    placement["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"].append(
        term
    )
    for name in "xy":
        kube.node(name, {"disk": "ssd"})
        pod(kube, f"on-{name}", {}, nodeName=name, affinity=placement)
    [said] = kube.foresee("node x y disk-")
    assert said.startswith(f"warning: pod/on-y in {kube.namespace}: on a node that")
