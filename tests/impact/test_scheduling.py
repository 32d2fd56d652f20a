"""Taints, topology domains, volumes' zones and blocked Machines. The scheduler itself is met end to end."""

import pytest

from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS
from kubectl_safelabel.core.objects import replaced
from tests.support.bodies import body, machine, node, ready_pod, workload
from tests.support.in_process import run
from tests.support.objects import findings
from tests.support.workloads import match

ZONE, OLD_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
WEB, BAD = {"app": "web"}, {"bad": "not valid"}
EVICTING = {"key": "gpu", "value": "yes", "effect": "NoExecute"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def said(*arguments, **options):
    return [(own.severity.value, own.code) for own in findings(*arguments, **options)]


def tainted(name, labels, *taints):
    return node(name, labels) | {"spec": {"taints": list(taints)}}


def machine_with(labels, field, value):
    return replaced(machine("m", labels, "x"), field, value)


@pytest.mark.parametrize(
    ("taint", "tolerations", "severity"),
    [
        (EVICTING, [], "disruptive"),
        (EVICTING, [{"key": "gpu", "value": "no"}], "disruptive"),
        (EVICTING, [{"operator": "Exists", "tolerationSeconds": 60}], "disruptive"),
        (EVICTING, [{"key": "gpu", "value": "yes"}], "warning"),
        (EVICTING | {"effect": "NoSchedule"}, [], "warning"),
        (EVICTING | {"effect": "PreferNoSchedule"}, [], None),
    ],
)
def test_removing_the_invalid_label_of_a_machine_lets_its_taints_land(taint, tolerations, severity):
    target, pod = (
        machine_with(BAD, "spec.taints", [taint]),
        ready_pod("p", {}, nodeName="x", tolerations=tolerations),
    )
    expected = [(severity, "pod-placement")] if severity else []
    assert said(target, "bad-", node("x"), pod, field=NODE_LABELS) == expected
    assert said(target, "bad-", tainted("x", {}, taint), pod, field=NODE_LABELS) == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("spec.taints", [EVICTING | {"value": "not valid"}]),
        ("spec.taints", [EVICTING | {"effect": "Never"}]),
        ("spec.metadata.annotations", {"not valid": ""}),
    ],
)
def test_an_invalid_taint_or_annotation_blocks_the_labels_of_a_machine(store, field, value):
    target = machine_with({"team": "pay"}, field, value)
    assert said(target, "a=b", node("x"), field=NODE_LABELS) == [("warning", "blocked-labels")]
    store.add(target, node("x"))
    ran = run("node x --check")
    assert (ran.code, ran.codes) == (1, ["blocked-labels"])


@pytest.mark.parametrize(
    ("volume", "nodes", "edit", "warns"),
    [
        ({OLD_ZONE: "a"}, [{ZONE: "a"}], f"{ZONE}=b", True),
        ({ZONE: "a"}, [{ZONE: "a"}, {ZONE: "a"}], f"{ZONE}=b", True),
        ({ZONE: "a"}, [{}], f"{ZONE}=b", True),
        ({ZONE: "a"}, [{}, {ZONE: "a"}], f"{ZONE}=b", False),
        ({ZONE: "a__b"}, [{ZONE: "a"}], f"{ZONE}=b", False),
        ({ZONE: "a"}, [{ZONE: "a"}], f"{ZONE}-", False),
        ({}, [{ZONE: "a"}], f"{ZONE}=b", False),
    ],
)
def test_a_node_leaves_the_zone_of_a_volume(volume, nodes, edit, warns):
    target, *others = (node(f"n{number}", labels) for number, labels in enumerate(nodes))
    found = said(target, edit, body("PersistentVolume", "v", volume), *others)
    assert (("warning", "volume-placement") in found) == warns


@pytest.mark.parametrize(
    ("replicas", "selects", "third", "warns"),
    [
        (2, WEB, {ZONE: "a"}, True),
        (2, WEB, {}, False),
        (2, {"app": "db"}, {ZONE: "a"}, False),
        (0, WEB, {ZONE: "a"}, False),
    ],
)
def test_two_domains_merge_under_an_anti_affinity(replicas, selects, third, warns):
    apart = {"podAntiAffinity": {REQUIRED: [{"topologyKey": ZONE, "labelSelector": match(**selects)}]}}
    web = workload("web", WEB, pod_spec={"affinity": apart}, replicas=replicas)
    found = said(node("y", {ZONE: "b"}), f"{ZONE}=a", node("x", {ZONE: "a"}), node("z", third), web)
    assert (("warning", "scheduling") in found) == warns


@pytest.mark.parametrize(
    ("taint", "warns"),
    [(EVICTING, True), ({"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}, False)],
)
def test_the_only_other_node_is_tainted(taint, warns):
    ssd = {"disk": "ssd"}
    found = said(
        node("x", ssd),
        "disk-",
        tainted("y", ssd, taint),
        workload("web", WEB, pod_spec={"nodeSelector": ssd}),
    )
    assert found == [("warning", "pod-placement")] * warns


def test_each_pod_spec_of_a_custom_resource_is_placed_by_itself():
    def pods(disk):
        return {"nodeSelector": {"disk": disk}, "containers": []}

    store = body("Store.example.com", "s", spec={"hot": pods("ssd"), "cold": pods("hdd")})
    assert said(node("x", {"disk": "ssd"}), "disk-", node("y", {"disk": "hdd"}), store) == [
        ("warning", "pod-placement")
    ]
