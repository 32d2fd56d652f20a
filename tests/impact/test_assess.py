"""The rules alone, on corners that would be slow to stage in a cluster."""

import random
import threading

import pytest

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.labels.edits import parse_edit
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, labels_at, replaced
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.judge import judge
from kubectl_safelabel.workflows.edit_impact import object_diff
from tests.support import generate
from tests.support.workloads import match, template

WEB, HASH = {"app": "web"}, "controller-revision-hash"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def body(api_version, kind, name, labels=None, **fields):
    metadata = {"name": name, "namespace": "n", "uid": f"{kind}/{name}", "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def workload(kind, name="web", labels=WEB, api_version="apps/v1", status=None, **spec):
    spec = {"selector": match(**WEB), "template": template(labels), "replicas": 2} | spec
    return body(api_version, kind, name, spec=spec, status=status)


def pod(name, labels, owner=None, status=READY):
    kind, _, owner_name = (owner or "").partition("/")
    owners = [{"kind": kind, "name": owner_name, "uid": owner, "controller": True}] if owner else []
    return replaced(body("v1", "Pod", name, labels, status=status), "metadata.ownerReferences", owners)


def service(selector, name="s"):
    return body("v1", "Service", name, spec={"selector": selector})


def move(target, words):
    field = OWN_LABELS if target["kind"] in ("Pod", "Node") else TEMPLATE_LABELS
    edits = tuple(map(parse_edit, words.split()))
    return ObjectChange(
        TargetObject(Ref.of(target), target).with_edits(edits, [field]), EditRules(overwrite=True)
    )


def effects(changes, cluster):
    world = ObjectCache()
    world.fill_with(cluster)
    comparison = Comparison([object_diff(change) for change in changes if change.pending])
    return judge(comparison, world, print, Options(), threading.Event())


def said(target, words, *others):
    return [f"{e.severity.value}: {e.text}" for e in effects([move(target, words)], [target, *others])]


EMPTIED = ["disruptive: 1 ready pod -> 0"]
TIER = WEB | {"tier": "data"}
BY_NAME = {"statefulset.kubernetes.io/pod-name": "web-0"}


@pytest.mark.parametrize(
    ("own_labels", "selector", "words", "expected"),
    [
        (BY_NAME, BY_NAME | TIER, "tier-", EMPTIED),
        (BY_NAME, BY_NAME | TIER, "x=1", []),
        ({"by": "hand"}, {"by": "hand"}, "x=1", EMPTIED),
        (
            {"by": "hand"},
            {"by": "hand"},
            "by=hand",
            ["note: starts selecting the new pods of statefulset.apps/web"],
        ),
        ({HASH: "abc"}, {HASH: "abc"}, "x=1", EMPTIED),
    ],
)
def test_a_successor_has_the_templates_labels_and_its_identity(own_labels, selector, words, expected):
    present = pod("web-0", TIER | own_labels, "StatefulSet/web")
    assert said(workload("StatefulSet", labels=TIER), words, present, service(selector)) == expected


@pytest.mark.parametrize(
    ("target", "owner"),
    [
        (workload("Deployment", labels=TIER, paused=True), "ReplicaSet/web-abc"),
        (workload("Deployment", labels=TIER), "StatefulSet/web-db"),
        (workload("StatefulSet", labels=TIER, updateStrategy={"type": "OnDelete"}), "StatefulSet/web"),
        (
            workload("StatefulSet", labels=TIER, updateStrategy={"rollingUpdate": {"partition": 1}}),
            "StatefulSet/web",
        ),
        (
            workload("DeploymentConfig", "web", TIER, "apps.openshift.io/v1", selector=WEB, triggers=[]),
            "ReplicationController/web-1",
        ),
    ],
)
def test_a_pod_that_no_rollout_replaces_keeps_its_service_up(target, owner):
    [line] = said(target, "tier-", pod("web-0", TIER, owner), service({"tier": "data"}))
    assert line.startswith("warning: stops selecting the new pods of")


@pytest.mark.parametrize(
    ("controller", "labels", "deletes"),
    [
        (workload("StatefulSet", status={"updateRevision": "new"}), {HASH: "new"}, False),
        (workload("StatefulSet", status={"updateRevision": "new"}), {HASH: "old"}, True),
        (workload("StatefulSet", updateStrategy={"type": "OnDelete"}), {}, False),
        (workload("DaemonSet"), {}, True),
        (workload("Job", api_version="batch/v1", replicas=None, parallelism=1), {}, False),
        (workload("Job", api_version="batch/v1", replicas=None, parallelism=1, suspend=True), {}, True),
    ],
)
def test_adoption(controller, labels, deletes):
    expected = (
        "disruptive: adopts pod/web-1, and then deletes 1 pod" if deletes else "warning: adopts pod/web-1"
    )
    assert said(pod("web-1", labels), "app=web", controller) == [expected]


def test_a_daemon_sets_pod_needs_only_one_of_its_revision_labels():
    target = pod("a", WEB | {HASH: "abc", "pod-template-generation": "1"}, "DaemonSet/web")
    assert said(target, f"{HASH}-", workload("DaemonSet")) == []


def test_nothing_selects_a_pod_that_has_ended():
    budget = body("policy/v1", "PodDisruptionBudget", "b", spec={"selector": match(**WEB)})
    assert said(pod("a", WEB, status={"phase": "Succeeded"}), "app-", service(WEB), budget) == []


def test_the_kubelet_restores_only_its_own_labels():
    labels = {"kubernetes.io/os": "linux", "pool": "a"}
    fields = {"f:metadata": {"f:labels": {f"f:{key}": {} for key in labels}}}
    entry = {"manager": "kubelet", "operation": "Update", "fieldsV1": fields}
    node = replaced(body("v1", "Node", "x", labels), "metadata.managedFields", [entry])
    assert said(node, "pool- kubernetes.io/os-") == [
        'warning: "kubelet" manages "kubernetes.io/os", and may put it back'
    ]


def test_a_service_is_emptied_exactly_when_a_plain_count_says_so_and_always_by_a_row_of_the_run():
    rng, harms = random.Random(3), 0
    for _ in range(300):
        pods = [pod(f"p{n}", generate.labels(rng)) for n in range(4)]
        selector = (
            generate.labels(rng) if rng.random() < 0.2 else dict([*pods[0]["metadata"]["labels"].items()][:1])
        )
        moves = [move(p, rng.choice(["a-", "a=1 b-", "b=v", "x.io/c="])) for p in pods]
        before, after = (
            sum(bool(selector) and selector.items() <= labels.items() for labels in side)
            for side in ([labels_at(m.body) for m in moves], [labels_at(m.preview()) for m in moves])
        )
        found = [e for e in effects(moves, [*pods, service(selector)]) if e.severity is Severity.DISRUPTIVE]
        assert len(found) == (before > 0 and after == 0)
        for effect in found:
            harms += 1
            assert effect.causes and {cause.key for cause in effect.causes} <= selector.keys()
    assert harms > 30
