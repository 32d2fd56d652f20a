"""Selectors that match nothing that exists, or that can come to exist."""

import json

import pytest

from kubectl_safelabel.core.objects import replaced
from kubectl_safelabel.core.selection.object_cache import ListRequest
from tests.support.bodies import body, machine_set, node, ready_pod, service, workload
from tests.support.in_process import run
from tests.support.workloads import match

APP, GPU = {"app": "web"}, {"pool": "gpu"}
ROLE = "node-role.kubernetes.io/infra"
GATEWAY_API = "gateway.networking.k8s.io"
DEFAULT_CLASS = replaced(
    body("StorageClass.storage.k8s.io", "fast"),
    "metadata.annotations",
    {"storageclass.kubernetes.io/is-default-class": "true"},
)


def wants(labels, type_="Deployment.apps", **spec):
    return workload("web", APP, type_=type_, pod_spec={"nodeSelector": labels}, **spec)


def node_pool(labels=None, *requirements):
    template = {"metadata": {"labels": labels}, "spec": {"requirements": list(requirements)}}
    return body("NodePool.karpenter.sh", "p", spec={"template": template})


def claim(**spec):
    return body("PersistentVolumeClaim", "data", spec={"selector": match(**APP), **spec})


def volume(**spec):
    return body("PersistentVolume", "v", APP, spec=spec)


def gateway(*allowed):
    listeners = [{"name": f"l{n}", "allowedRoutes": {"namespaces": rule}} for n, rule in enumerate(allowed)]
    return body(f"Gateway.{GATEWAY_API}", "edge", namespace="infra", spec={"listeners": listeners})


def route(**parent):
    return body(
        f"HTTPRoute.{GATEWAY_API}",
        "r",
        spec={"parentRefs": [{"name": "edge", "namespace": "infra", **parent}]},
    )


def pod_monitor(labels):
    return body("PodMonitor.monitoring.coreos.com", "m", spec={"selector": match(**labels)})


BY_LABEL = {"from": "Selector", "selector": match(open="yes")}
PLAIN_NODE, SHOP = node("n"), body("Namespace", "shop")
OFFERS_GPU = {"key": "pool", "operator": "In", "values": ["cpu", "gpu"]}


@pytest.mark.parametrize(
    ("bodies", "codes"),
    [
        ([service("api", {"app": "api"}), workload("web", APP)], ["selects-nothing"]),
        ([service("api", APP), workload("web", APP, replicas=0)], []),
        ([service("api", APP), ready_pod("a", APP, "Operator/x")], []),
        ([service("api", APP) | {"metadata": body("Service", "api", owner="Operator/x")["metadata"]}], []),
        ([wants(GPU), PLAIN_NODE], ["pod-placement"]),
        ([wants(GPU), PLAIN_NODE, node_pool({"pool": "cpu"})], ["pod-placement"]),
        ([wants({"pool": "tpu"}), PLAIN_NODE, node_pool(None, OFFERS_GPU)], ["pod-placement"]),
        ([wants(GPU), node("n", GPU)], []),
        ([wants(GPU), PLAIN_NODE, node_pool(GPU)], []),
        ([wants(GPU), PLAIN_NODE, node_pool(None, OFFERS_GPU)], []),
        ([wants(GPU | {"kubernetes.io/arch": "arm64"}), PLAIN_NODE, machine_set("s", GPU)], []),
        ([wants(GPU, "DaemonSet.apps"), PLAIN_NODE], []),
        ([wants(GPU, replicas=0), PLAIN_NODE], []),
        ([wants(GPU)], []),
        ([wants({ROLE: "true"}), node("n", {ROLE: ""})], ["selects-nothing"]),
        ([claim(storageClassName="fast"), DEFAULT_CLASS, volume()], ["volume-placement"]),
        ([claim(storageClassName="fast"), DEFAULT_CLASS, volume(storageClassName="fast")], []),
        ([claim(storageClassName=""), DEFAULT_CLASS, volume()], []),
        ([claim(storageClassName="fast", volumeName="v"), DEFAULT_CLASS], []),
    ],
)
def test_a_cluster_is_the_whole_picture(store, bodies, codes):
    store.add(*bodies)
    assert run("--check svc,deploy,ds,pvc").codes == codes


@pytest.mark.parametrize(
    ("bodies", "codes", "notes"),
    [
        ([service("api", {"app": "api"}), workload("web", APP)], [], 1),
        ([wants(GPU), node_pool({"pool": "cpu"})], [], 1),
        ([wants(GPU), node_pool(GPU)], [], 0),
        ([wants({"kubernetes.io/os": "linux"})], [], 0),
        (
            [pod_monitor({"scrape": ""}), workload("web", APP, APP | {"scrape": "yes"})],
            ["selects-nothing"],
            0,
        ),
        ([gateway(BY_LABEL), route(), SHOP], ["selects-nothing"], 1),
        ([gateway(BY_LABEL, {"from": "All"}), route(sectionName="l0"), SHOP], ["selects-nothing"], 1),
        ([gateway(BY_LABEL, {"from": "All"}), route(), SHOP], [], 1),
        ([gateway(BY_LABEL), route(), body("Namespace", "shop", {"open": "yes"})], [], 0),
        ([gateway(BY_LABEL), route()], [], 1),
        ([claim(), DEFAULT_CLASS, volume()], ["volume-placement"], 0),
        ([claim(), volume()], [], 0),
    ],
)
def test_in_files_the_match_may_be_elsewhere(tmp_path, bodies, codes, notes):
    (path := tmp_path / "all.json").write_text(
        "\n".join(map(json.dumps, bodies)).replace(', "labels": null', "")
    )
    assert run(f"--check -f {path}").codes == codes
    asked = run(f"--check -f {path} --fail-on unmatched-selector")
    assert (asked.codes.count("unmatched-selector"), asked.code) == (notes, min(notes, 1))


def test_the_message_names_both_values_of_a_role(store):
    store.add(wants({ROLE: "true"}), node("n", {ROLE: ""}))
    assert 'to be "true", which is "" on node/n' in run("--check deploy").err


@pytest.mark.parametrize("forbidden", ["Pod", "Deployment.apps", "Node"])
def test_a_list_that_cannot_be_read_is_not_taken_to_be_empty(store, forbidden):
    def fill(cache):
        cache.fill_with(store.objects.values())
        del cache.lists[ListRequest(forbidden)]
        requests = (
            ListRequest.of(forbidden, home, whole) for home in (None, "shop") for whole in (True, False)
        )
        cache.unread |= dict.fromkeys(requests, "you may not list them")

    checked = wants(GPU, "StatefulSet.apps") if forbidden == "Node" else service("api", {"app": "api"})
    store.add(checked, PLAIN_NODE, ready_pod("a", APP), workload("other", {"app": "other"}))
    store.fill = fill
    assert run("--check svc,sts").codes == ["not-checked"]
