"""Impact that depends on the state of pods, on a store in memory."""

import pytest

from kubectl_safelabel.core.report.errors import Unreachable
from tests.support.bodies import body, machine, node, ready_pod, service, workload
from tests.support.in_process import run

WEB = {"app": "web"}


def test_a_pod_that_is_not_ready_keeps_no_service_up(store):
    unready = body("Pod", "b", WEB, status={"conditions": [{"type": "Ready", "status": "False"}]})
    store.add(ready_pod("a", WEB), unready, service("web", WEB))
    assert run("pod/a app-").disruptive == ["service-endpoints"]


@pytest.mark.parametrize(("on_node", "disruptive"), [("x", ["daemonset-pod"]), ("y", [])])
def test_a_daemon_set_deletes_only_a_pod_that_it_has(store, on_node, disruptive):
    store.add(node("x", {"pool": "a"}), ready_pod("a", WEB, "DaemonSet/agent", nodeName=on_node))
    store.add(workload("agent", WEB, type_="DaemonSet.apps", pod_spec={"nodeSelector": {"pool": "a"}}))
    assert run("node/x pool-").disruptive == disruptive


def test_a_recreate_rollout_empties_its_service(store):
    store.add(workload("web", WEB, strategy={"type": "Recreate"}), service("web", WEB))
    store.add(ready_pod("a", WEB, "ReplicaSet/web-abc"))
    assert run("deploy/web --for pods tier=front").disruptive == ["service-endpoints"]


def test_a_machine_puts_its_nodes_label_back(store):
    store.add(node("x", {"pool": "a"}), machine("m", {"pool": "a"}, "x"))
    assert run("node/x pool-").codes == ["set-by-machine"]


def test_a_stricter_pod_security_level_names_a_template_that_violates_it(store):
    store.add(body("Namespace", "shop"), workload("web", WEB, pod_spec={"hostNetwork": True}))
    assert "pod-security" in run("ns/shop pod-security.kubernetes.io/enforce=baseline").codes


def test_nothing_is_written_if_the_impact_cannot_be_read(store, monkeypatch):
    def fill(_):
        raise Unreachable("unreachable", "the connection was reset")

    store.add(ready_pod("a", WEB))
    monkeypatch.setattr(store, "fill", fill)
    assert (run("pod/a app-").results, store.written) == (["failed"], [])
