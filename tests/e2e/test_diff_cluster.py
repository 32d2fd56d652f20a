"""`--diff` against a cluster, judged by what `kubectl apply` and `helm upgrade` then really do."""

import json
import os
import random

import pytest

from kubectl_safelabel.core.objects import replaced
from scripts import tools
from tests.support import manifests
from tests.support.kube import execute
from tests.support.manifests import as_yaml, configmap, manifest

SEEDS = range(int(os.environ.get("APPLY_SEEDS", 4)))
KINDS = "configmaps,services,deployments,statefulsets,jobs,networkpolicies,poddisruptionbudgets"
ID = {"id": "x"}


def label_entries(kube):
    """Every label and selector entry in the namespace, found without the plugin's code."""

    def walk(value, path):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            inner = f"{path}[{step}]" if isinstance(step, int) else f"{path}.{step}".lstrip(".")
            if isinstance(member, str) and path.endswith(("abels", "elector")):
                yield path, step, member
            elif isinstance(member, dict | list) and step not in ("status", "managedFields"):
                yield from walk(member, inner)

    items = json.loads(kube.kubectl(f"get {KINDS} -o json").out)["items"]
    return {
        (item["kind"], item["metadata"]["name"], field, key): value
        for item in items
        for field, key, value in walk(item, "")
    }


def assert_predicted(kube, predicted, before, refused):
    after = label_entries(kube)
    happened = {place: after.get(place) for place in before | after if before.get(place) != after.get(place)}
    rows = {
        (row["object"]["kind"], row["object"]["name"], row["field"], row["key"]): row["after"]
        for row in predicted.rows
    }
    assert {place: value for place, value in rows.items() if place[1] not in refused} == happened
    immutable = (own for own in predicted.report["findings"] if own["code"] == "immutable-selector")
    assert {own["object"]["name"] for own in immutable} == refused


def generated(chance, earlier=None):
    """The label maps of a set of manifests. Given earlier ones, about half of them change."""

    def labels(name):
        if earlier and chance.random() < 0.55:
            return earlier[name]
        return {key: chance.choice("12") for key in chance.sample(["a", "b", "x.io/c"], chance.randint(0, 3))}

    parts = ("own", "pods", "selector", "nodes")
    return {
        f"{name}.{part}": labels(f"{name}.{part}")
        for name in ("cm", "svc", "deploy", "sts", "job", "held", "np", "pdb")
        for part in parts
    }


def objects(maps):
    def workload(name, kind, **spec):
        selector, nodes = ID | maps[f"{name}.selector"], maps[f"{name}.nodes"]
        pod_spec = {"nodeSelector": nodes} if nodes else {}
        return manifests.workload(
            maps[f"{name}.pods"] | selector, selector, name, kind, maps[f"{name}.own"], pod_spec, **spec
        )

    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {"metadata": {"name": "data", "labels": ID | maps["cm.pods"]}, "spec": storage}
    return [
        configmap("cm", **maps["cm.own"]),
        manifests.service(ID | maps["svc.selector"], "svc", maps["svc.own"]),
        workload("deploy", "Deployment"),
        workload("sts", "StatefulSet", volumeClaimTemplates=[claim]),
        replaced(manifests.job(ID | maps["job.pods"], "job"), "metadata.labels", ID),
        replaced(manifests.job(ID | maps["held.pods"], "held", suspend=True), "metadata.labels", ID),
        manifests.policy(ID | maps["np.selector"], "np"),
        manifests.budget(ID | maps["pdb.selector"], "pdb"),
    ]


def edit_by_hand(kube, chance):
    for target in chance.sample(["cm/cm", "svc/svc", "deploy/deploy", "sts/sts", "netpol/np"], 3):
        assert (
            kube.kubectl(f"label {target} --overwrite hand=1 {chance.choice(['a=3', 'b-', 'd=4'])}").code == 0
        )
    for target, patch in (
        ("deploy/deploy", {"template": {"metadata": {"labels": {"hand": "1"}}}}),
        (chance.choice(["svc/svc", "pdb/pdb"]), {"selector": {"hand": "1"}}),
    ):
        patch = {"selector": {"matchLabels": patch["selector"]}} if target == "pdb/pdb" else patch
        assert kube.kubectl(["patch", target, "--type=merge", "-p", json.dumps({"spec": patch})]).code == 0


@pytest.mark.parametrize("flags", ["", "--server-side --force-conflicts"], ids=["client", "server"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_rows_are_what_kubectl_apply_does(kube, seed, flags):
    chance = random.Random(seed)
    old = generated(chance)
    assert kube.kubectl(f"apply {flags} -f -", as_yaml(*objects(old))).code == 0
    edit_by_hand(kube, chance)
    new, before = objects(generated(chance, old)), label_entries(kube)
    predicted = kube.report("--diff -f -", stdin=as_yaml(*new))
    assert label_entries(kube) == before
    applied = kube.kubectl(f"apply {flags} -f - -o name", as_yaml(*new))
    names = {line.partition("/")[2] for line in applied.out.splitlines()}
    assert_predicted(kube, predicted, before, {body["metadata"]["name"] for body in new} - names)


def test_the_rows_are_what_helm_upgrade_does(kube):
    def helm(*words):
        return execute([tools.helm_and_sops() / "helm", *words, "web", "chart"], kube.env, cwd=kube.folder)

    def chart(own, pods, selector):
        bodies = (
            manifests.workload(pods | selector, selector, labels=own),
            manifests.service(pods, "svc", own),
            configmap(**own),
        )
        kube.write("chart/templates/all.yaml", as_yaml(*bodies))
        return kube.report("--diff -f -", stdin=helm("template").out)

    kube.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n")
    assert chart({"a": "1", "b": "1"}, {"app": "web"}, ID).report["diff"]["new"] == 3
    assert helm("install").code == 0
    kube.kubectl("label deploy/web cm/c hand=1")
    before, predicted = label_entries(kube), chart({"a": "2", "c": "1"}, {"name": "web"}, ID)
    assert helm("upgrade").code == 0
    assert_predicted(kube, predicted, before, set())
    assert (len(predicted.rows), predicted.findings) == (13, [])
    before, predicted = label_entries(kube), chart({}, {"name": "web"}, {"id": "z"})
    assert "immutable" in helm("upgrade").err
    assert_predicted(kube, predicted, before, {"web"})


def test_it_needs_only_to_read_and_says_what_it_may_not(kube):
    secret = manifest("v1", "Secret", "s", {"a": "1"}, stringData={"password": "hunter2-old"})
    assert kube.kubectl("apply -f -", as_yaml(configmap(a="1"), secret)).code == 0
    new = as_yaml(
        configmap(a="2"),
        replaced(replaced(secret, "metadata.labels.a", "2"), "stringData.password", "hunter2-new"),
    )
    for output in ("report", "github", "sarif"):
        done = kube.run(f"--diff -f - -v 9 -o {output}", stdin=new)
        assert (done.code, "hunter2" in done.text, "aHVudGVy" in done.text) == (0, False, False)
    kube.allow("reader", ["get", "list"])
    done = kube.report("--diff -f - --as reader", stdin=new)
    assert (done.code, done.results, done.report["diff"]["new"]) == (0, ["modified"], 0)
    assert done.said[0] == "note: secret/s: not compared, because you may not read it"


def test_a_kind_must_exist_or_arrive_with_its_crd(kube):
    names = {"kind": "Gizmo", "plural": "gizmos"}
    spec = {"group": "diff.example.com", "scope": "Namespaced", "names": names}
    crd = manifest(
        "apiextensions.k8s.io/v1", "CustomResourceDefinition", "gizmos.diff.example.com", spec=spec
    )
    gizmo = manifest("diff.example.com/v1", "Gizmo", "g")
    done = kube.report("--diff -f -", stdin=as_yaml(gizmo, crd))
    assert (done.code, done.findings, done.report["diff"]["new"]) == (0, [], 2)
    done = kube.report("--diff -f -", stdin=as_yaml(gizmo))
    assert (done.code, done.findings) == (1, [("error", "no-such-type")])


def test_each_render_command_is_compared_with_the_cluster(kube):
    kube.write("web.yaml", as_yaml(manifests.workload({"tier": "front"})))
    assert kube.kubectl("apply -f web.yaml").code == 0
    same, other = (["--render", f"sed s/front/{tier}/ web.yaml"] for tier in ("front", "back"))
    done = kube.report(["--diff", *same])
    assert (done.code, done.rows, done.findings) == (0, [], [])
    done = kube.report(["--diff", *same, *other])
    assert (done.code, done.findings) == (1, [("disruptive", "immutable-selector")])
    done = kube.report(["--diff", "--render", "false", *other])
    assert sorted(done.findings) == [("disruptive", "immutable-selector"), ("error", "render-failed")]
