"""Kubernetes 1.21, which has neither aggregated discovery nor OpenAPI v3."""

import pytest

from scripts import controlplane, tools
from tests.support.extensions import custom_resource, with_selectors
from tests.support.workloads import deployment, match, network_policy, pod, service

WEB = {"app": "web"}


@pytest.fixture(scope="module")
def plane():
    with controlplane.running(server_path=tools.old_server()) as plane:
        assert plane.call("GET", "/version")["minor"].startswith("21")
        yield plane


def test_results_and_undo(kube):
    start = {"zone": "a", "cluster": "green", "same": "1"}
    node = kube.node("x", start)
    done = kube.report("no/x zone- cluster=blue new= same=1 gone- --overwrite")
    assert (done.code, done.findings) == (0, [])
    assert done.results == ["removed", "modified", "added", "unchanged", "not found"]
    assert kube.labels(node) == {"cluster": "blue", "new": "", "same": "1"}
    assert (kube.run("node/x node/missing a=1").code, "a" in kube.labels(node)) == (1, False)
    assert (kube.run("--undo").code, kube.labels(node)) == (0, start)


def test_impact_and_a_rename_in_the_safe_order(kube):
    path, front = pod(kube, "a", WEB), service(kube, "web", WEB)
    network_policy(kube, "web", podSelector=match(**WEB))
    workload = deployment(kube, "api", {"run": "api"}, {"run": "api", "app": "api"})
    assert kube.foresee("pod/a app-")[0] == "disruptive: service/web: 1 ready pod -> 0"
    assert ("disruptive", "selection-changed") in kube.report("pod/a --rename app=name").findings
    for step in (
        "pod,deploy --all --for self,pods --copy app=name",
        "svc,netpol --all --for selectors --rename app=name",
        "pod,deploy --all --for self,pods app-",
    ):
        assert kube.run(step).code == 0
    assert kube.report(f"--uses app -n {kube.namespace}").report["uses"] == []
    assert kube.labels(path) == kube.get(front)["spec"]["selector"] == {"name": "web"}
    assert kube.get(workload)["spec"]["template"]["metadata"]["labels"] == {"run": "api", "name": "api"}


def test_a_kind_that_only_a_schema_could_explain_is_named(kube):
    path = pod(kube, "a", WEB)
    with custom_resource(kube.plane, "example.com", "Sprocket", with_selectors("podSelector")):
        for words in ("pod/a app-", "--uses app"):
            done = kube.report(words)
            assert (done.code, done.findings) == (0, [("note", "not-checked")])
            assert "Sprocket, as the server gives no OpenAPI v3 schemas" in done.said[0]
    assert kube.labels(path) == {}
