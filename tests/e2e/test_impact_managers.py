"""Who else manages a label."""

import json

import pytest

from tests.support.workloads import match, template


def write_as(kube, manager, verb, body):
    kube.write("object.json", body)
    done = kube.kubectl(f"{verb} -f object.json --field-manager={manager}")
    assert done.code == 0, done.err
    return done


def configmap(name="c"):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "labels": {"a.io/team": "pay"}},
    }


def test_overwriting_an_applied_label_warns_and_the_next_apply_does_conflict(kube):
    write_as(kube, "gitops", "apply --server-side", configmap())
    assert kube.foresee("cm c other=1 a.io/team=pay") == []
    done = kube.report("cm c a.io/team=ops --overwrite")
    assert (done.code, done.findings) == (0, [("warning", "owned-label")])
    assert 'configmap/c: "gitops" manages "a.io/team"' in done.said[0]
    again = kube.kubectl("apply --server-side -f object.json --field-manager=gitops")
    assert (again.code, "conflict" in again.err) == (1, True)


@pytest.mark.parametrize(
    ("manager", "verb", "flags", "warns"),
    [
        ("helm", "create", "", True),
        ("cert-operator", "create", "", True),
        ("gitops", "apply --server-side", "-o json", True),
        ("gitops", "apply --server-side", "--field-manager=gitops", False),
        ("kubectl", "apply --server-side", "", False),
        ("kubectl-client-side-apply", "apply", "", False),
        ("kube-controller-manager", "create", "", False),
        ("curl", "create", "", False),
    ],
)
def test_only_a_manager_that_will_insist_is_named(kube, manager, verb, flags, warns):
    write_as(kube, manager, verb, configmap())
    done = kube.run(f"cm c a.io/team- {flags}")
    assert (done.code, "warning" in done.err) == (0, warns)


def test_many_objects_share_one_warning(kube):
    items = [configmap(f"c{n}") for n in range(8)]
    kube.kubectl(
        "create -f - --field-manager=helm", json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    )
    [finding] = kube.report("cm --all a.io/team-").report["findings"]
    assert finding["message"].startswith("configmap/c0, configmap/c1, configmap/c2 and 5 more: ")
    assert [ref["name"] for ref in (finding["object"], *finding["otherObjects"])] == [
        f"c{n}" for n in range(8)
    ]


def test_a_templates_labels_have_their_own_managers(kube):
    spec = {"selector": match(app="web"), "template": template({"app": "web", "team": "pay"})}
    body = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
    write_as(kube, "gitops", "apply --server-side", body)
    assert kube.foresee("deploy web team=ops") == []
    assert '"gitops" manages "team"' in kube.foresee("deploy web team=ops --for pods")[0]
