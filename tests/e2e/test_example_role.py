"""The read-only role in examples/, on a cluster that has only Kubernetes' own kinds."""

import pytest
import yaml

from scripts import controlplane, tools
from tests.support.kube import eventually
from tests.support.workloads import deployment, pod, service

ROLE = tools.ROOT / "examples/read-only-role.yaml"


@pytest.fixture(scope="module")
def plane():
    with controlplane.running() as plane:
        yield plane


def test_with_the_role_nothing_built_in_goes_unchecked(kube):
    node, web = kube.node("x", {"a": "1"}), {"app": "web", "a": "1"}
    deployment(kube, "web", {"app": "web"}, web)
    pod(kube, "web", web)
    service(kube, "web", {"app": "web"})
    kube.kubectl(
        "create clusterrole patcher --verb=get,patch --resource=nodes,namespaces,pods,deployments,services"
    )
    kube.kubectl("create clusterrolebinding patcher --clusterrole=patcher --user=alice")
    gated = "--as alice --fail-on not-checked"
    eventually(lambda: kube.kubectl("auth can-i patch nodes --as alice").code == 0)
    assert (kube.run(f"node/x a- {gated}").code, kube.labels(node)) == (1, {"a": "1"})

    kube.kubectl(["apply", "-f", ROLE])
    kube.kubectl("create clusterrolebinding impact --clusterrole=safelabel-impact --user=alice")
    eventually(lambda: kube.kubectl("auth can-i list storageclasses --as alice").code == 0)
    edits = ["node/x a-", "pod/web a-", f"ns/{kube.namespace} a=1", "svc/web a=1", "deploy/web --for pods a-"]
    assert [kube.run(f"{words} {gated}").code for words in edits] == [0] * 5
    [note] = kube.report("--uses app --as alice").report["findings"]
    assert note["message"] == "not looked at: ConfigMap, as you may not list them"
    assert kube.labels(node) == {}
    assert kube.kubectl("auth can-i list secrets --as alice").code == 1


def test_the_role_only_lists_and_has_no_wildcard():
    rules = yaml.safe_load(ROLE.read_text())["rules"]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"list"}
    assert not {"*", "secrets"} & {resource for rule in rules for resource in rule["resources"]}
