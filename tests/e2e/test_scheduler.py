"""What we predict, against where the real kube-scheduler then puts the next pod."""

import itertools
import time

import pytest

from scripts import controlplane
from tests.support.kube import eventually
from tests.support.workloads import deployment, match, template

WEB, RACK, ZONE = {"app": "web"}, "rack", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TAINT = {"key": "dedicated", "effect": "NoSchedule"}
APART = {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": RACK, "labelSelector": match(**WEB)}]}}}
SSD = {"nodeSelector": {"disk": "ssd"}}
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def plane():
    with controlplane.running() as plane, plane.scheduler():
        yield plane


def node(kube, name, labels, **spec):
    room = {"pods": "100", "cpu": "8", "memory": "8Gi"}
    path = kube.node(name, labels, status={"capacity": room, "allocatable": room})
    kube.patch(path, {"spec": {"taints": None} | spec})  # The server taints a new node as not ready.


def placed(kube, pod_spec, count, labels=WEB, namespace=None):
    """Create this many pods, one after the other, and return how many of them the scheduler places."""

    def verdict(path):
        conditions = kube.get(path)["status"].get("conditions", [])
        return next((own["status"] for own in conditions if own["type"] == "PodScheduled"), None)

    time.sleep(0.5)  # Nothing shows when the scheduler has heard of the latest change to a node.
    paths, verdicts = [], []
    for _ in range(count):
        spec = template(labels, **pod_spec)["spec"]
        paths.append(kube.create("v1", "Pod", f"p{next(NUMBERS)}", labels, namespace, spec=spec))
        verdicts.append(eventually(lambda: verdict(paths[-1])))
    for path in paths if labels == WEB else ():
        kube.delete(path)
    return verdicts.count("True")


def outcome(kube, words, pod_spec, replicas=1):
    """Return the findings of an edit, and how many pods of a workload are placed once it is made."""
    deployment(kube, "web", WEB, pod_spec=pod_spec, replicas=replicas)
    assert placed(kube, pod_spec, replicas) == replicas
    done = kube.report(f"{words} --overwrite")
    assert done.code == 0, done.text
    return done.findings, placed(kube, pod_spec, replicas)


def spread(**more):
    constraint = {"topologyKey": RACK, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [constraint | {"labelSelector": match(**WEB)} | more]}


def volume(kube, labels):
    """Create a bound volume, and return the part of a pod spec that mounts it."""
    size = {"storage": "1Gi"}
    shared = {"accessModes": ["ReadWriteOnce"]}
    claim = {"namespace": kube.namespace, "name": "data"}
    spec = shared | {"capacity": size, "hostPath": {"path": "/data"}, "claimRef": claim}
    path = kube.create("v1", "PersistentVolume", "data", labels, spec=spec)
    kube.patch(path, {"metadata": {"finalizers": None}})
    bound = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    spec = shared | {"resources": {"requests": size}, "volumeName": "data"}
    kube.create("v1", "PersistentVolumeClaim", "data", metadata=bound, spec=spec)
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


@pytest.mark.parametrize(
    ("zone", "expected"),
    [("a", ([("warning", "scheduling")], 1)), ("c", ([], 2))],
    ids=["merged", "harmless"],
)
def test_a_node_moves_to_another_domain_under_an_anti_affinity(kube, zone, expected):
    node(kube, "x", {RACK: "a"})
    node(kube, "y", {RACK: "b"})
    assert outcome(kube, f"node y {RACK}={zone}", APART, 2) == expected


@pytest.mark.parametrize(
    ("pod_spec", "expected"),
    [
        (spread(), ([("warning", "scheduling")], 1)),
        (spread(nodeTaintsPolicy="Honor"), ([], 2)),
        (spread() | {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}, ([], 2)),
        (spread(whenUnsatisfiable="ScheduleAnyway"), ([], 2)),
    ],
    ids=["an empty domain", "taints are honored", "tolerated", "only preferred"],
)
def test_a_tainted_node_gains_a_spread_key(kube, pod_spec, expected):
    node(kube, "x", {RACK: "a"})
    node(kube, "y", {}, taints=[TAINT])
    assert outcome(kube, f"node y {RACK}=b", pod_spec, 2) == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"unschedulable": True}, ([("warning", "pod-placement")], 0)),
        ({"taints": [TAINT]}, ([("warning", "pod-placement")], 0)),
        ({"taints": [TAINT | {"effect": "PreferNoSchedule"}]}, ([], 1)),
        ({}, ([], 1)),
    ],
    ids=["cordoned", "tainted", "softly tainted", "free"],
)
def test_the_only_other_node_that_fits(kube, other, expected):
    node(kube, "x", {"disk": "ssd"})
    node(kube, "y", {"disk": "ssd"}, **other)
    assert outcome(kube, "node x disk-", SSD) == expected


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (f"pv data {ZONE}=b", ([("warning", "volume-placement")], 0)),
        (f"node x {ZONE}=b", ([("warning", "volume-placement"), ("warning", "active-label")], 0)),
        ("pv data topology.kubernetes.io/region=r", ([("warning", "volume-placement")], 0)),
        (f"pv data {ZONE}=a__b", ([], 1)),
        (f"pv data {ZONE}-", ([], 1)),
    ],
)
def test_the_zone_of_a_volume_or_of_its_nodes_changes(kube, words, expected):
    node(kube, "x", {ZONE: "a"})
    assert outcome(kube, words, volume(kube, {ZONE: "a"})) == expected


@pytest.mark.parametrize(
    ("edit", "expected"), [("team-", ([("warning", "scheduling")], 0)), ("tier=1", ([], 1))]
)
def test_the_namespace_of_a_required_affinity_stops_matching(kube, edit, expected):
    node(kube, "x", {ZONE: "a"})
    other = kube.new_namespace({"team": kube.namespace})
    assert placed(kube, {}, 1, {"app": "cache"}, other) == 1
    term = {"topologyKey": ZONE, "labelSelector": match(app="cache")}
    near = {"podAffinity": {REQUIRED: [term | {"namespaceSelector": match(team=kube.namespace)}]}}
    assert outcome(kube, f"namespace {other} {edit}", {"affinity": near}) == expected
