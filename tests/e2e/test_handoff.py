"""`--for` and `--existing`."""

import json

import pytest

from kubectl_safelabel.core.objects import dig
from tests.support import openshift
from tests.support.workloads import deployment, template

JOB = {"template": template(None, restartPolicy="Never")}


@pytest.mark.parametrize(
    ("api_version", "kind", "spec", "hand_to", "field", "note"),
    [
        (
            "batch/v1",
            "CronJob",
            {"schedule": "@daily", "jobTemplate": {"spec": JOB}},
            "pods",
            "spec.jobTemplate.spec.template",
            "future Jobs",
        ),
        ("apps.openshift.io/v1", "DeploymentConfig", {"template": {}}, "pods", "spec.template", "rollout"),
        ("karpenter.sh/v1", "NodePool", {}, "nodes", "spec.template", "replaces"),
        (openshift.MACHINE_API, "MachineSet", {}, "nodes", "spec.template.spec", "only new Machines"),
        (openshift.MACHINE_API, "Machine", {"metadata": {"labels": {}}}, "nodes", "spec", "Node gets"),
    ],
)
def test_each_kind_has_its_field_and_its_note(kube, api_version, kind, spec, hand_to, field, note):
    path = kube.create(api_version, kind, "x", spec=spec)
    done = kube.report(f"{kind} x team=pay --for {hand_to}")
    assert (done.code, done.results, done.rows[0]["field"]) == (0, ["added"], f"{field}.metadata.labels")
    assert (dig(kube.get(path), f"{field}.metadata.labels"), kube.labels(path)) == ({"team": "pay"}, {})
    assert note in done.err


def test_a_deployment_says_whether_its_pods_get_the_label(kube):
    deployment(kube, "web", {"app": "web"})
    assert kube.report("deploy/web app=other").findings == [("note", "not-handed-on")]
    assert kube.run("deploy/web --list --for pods").out == "app=web\n"
    done = kube.report("deploy/web team=pay --for pods")
    assert (done.findings, "rollout" in done.err) == ([("note", "handed-on")], True)
    assert kube.run("deploy/web --list --for pods").out == "app=web\nteam=pay\n"


@pytest.mark.parametrize("edit", ["app-", "app=other --overwrite"])
def test_an_edit_that_breaks_the_own_selector_is_rejected(kube, edit):
    deployment(kube, "web", {"app": "web"})
    done = kube.report(f"deploy/web {edit} --for pods --dry-run=client")
    assert (done.code, done.results) == (1, ["rejected"])
    assert "own selector" in done.rows[0]["reason"]


def test_a_kind_that_hands_nothing_on_is_refused(kube):
    kube.configmap("c")
    assert kube.report("cm c a=1 --for pods").findings == [("error", "bad-target")]


def test_the_servers_refusal_does_not_quote_the_pod_template(kube):
    spec = template(None, restartPolicy="Never", containers=[{"name": "a", "image": "i", "args": ["s3cret"]}])
    kube.create("batch/v1", "Job", "j", spec={"template": spec})
    done = kube.report("job j a=1 --for pods")
    assert (done.results, "immutable" in done.out, "s3cret" in done.text) == (["rejected"], True, False)


def test_an_invalid_key_can_be_removed_only_where_it_is_stored(kube):
    path = openshift.machine_set(kube, {"bad key": "1", "a": "1"})
    assert kube.report("machineset workers 'other key-' --for nodes").results == ["rejected"]
    done = kube.report("machineset workers 'bad key-' --for nodes")
    assert (done.results, openshift.node_labels(kube, path)) == (["removed"], {"a": "1"})
    assert ("note", "stays-on-node") in done.findings


def test_local(shell):
    text = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: %s}}"
    done = shell.run("--local -f - a=1 --for pods -o json", stdin=text % "{}")
    assert json.loads(done.out)["spec"]["template"] == {"metadata": {"labels": {"a": "1"}}}
    assert shell.report("--local -f - a=1 --for pods", stdin=text % "oops").results == ["failed"]


@pytest.fixture
def fleet(kube):
    link = {"annotations": {"machine.openshift.io/machine": f"{kube.namespace}/m2"}}
    return {
        "set": openshift.machine_set(kube, {"a": "old", "b": "1"}),
        "m1": openshift.machine(kube, "m1", {"a": "old", "b": "1"}, node="n1"),
        "m2": openshift.machine(kube, "m2", {"a": "old"}),
        "other": openshift.machine(kube, "other", {"a": "old"}, of="others"),
        "n1": kube.node("n1", {"a": "old", "b": "1"}),
        "n2": kube.node("n2", {"a": "old"}, metadata=link),
    }


def test_existing_writes_in_stages_and_keeps_a_nodes_original_before(kube, relay, fleet):
    def controller_gets_there_first(request):
        if (request.step, request.name) == ("write", "n1"):
            openshift.nodelink(kube, fleet["m1"])
        return relay.forward(request)

    relay.rule = controller_gets_there_first
    done = kube.report("machineset workers a=new b- --for nodes --existing --overwrite")
    rows = [(row["object"]["name"], row["before"], row["result"]) for row in done.rows if row["key"] == "a"]
    assert rows == [(name, "old", "modified") for name in ("workers", "m1", "m2", "n1", "n2")]
    assert [request.name[0] for request in relay.seen("write")] == ["w", "m", "m", "n", "n", "n"]
    assert (done.code, kube.labels(fleet["n1"]), kube.labels(fleet["n2"])) == (0, {"a": "new"}, {"a": "new"})
    assert openshift.node_labels(kube, fleet["other"]) == {"a": "old"}


def test_existing_is_all_or_nothing(kube, relay, fleet):
    kube.relabel(fleet["n2"], {"c": "taken"})
    done = kube.report("machineset workers c=1 --for nodes --existing")
    assert (done.code, done.results, relay.seen("write")) == (1, [*["skipped"] * 4, "rejected"], [])
