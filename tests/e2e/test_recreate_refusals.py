"""What --recreate refuses, on the real controllers.

Each run also names a healthy workload, `api`, which comes first. It must not be touched either.
"""

import base64
import json
import threading

import pytest

from tests.support import manifests, recreating
from tests.support.extensions import ADMISSION
from tests.support.kube import eventually
from tests.support.kubelet import kubelet
from tests.support.manifests import as_yaml
from tests.support.recreating import (
    RECREATE,
    STORAGE,
    WORKLOADS,
    assert_untouched,
    assert_whole,
    install,
    path_of,
    settle,
    snapshot,
    uids,
    workload,
)
from tests.support.relay import Reply, serving
from tests.support.workloads import deployment, owned_by, pod

HEALTHY = workload("Deployment", "api", "new")
NEW_TEMPLATE = {"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}


@pytest.fixture(scope="module")
def plane():
    with recreating.cluster() as plane, serving(admit, plane.serving) as url:
        authority = base64.b64encode(plane.authority.certificate.read_bytes()).decode()
        rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]}
        webhook = {
            "name": "admission.example.com",
            "clientConfig": {"url": url, "caBundle": authority},
            "rules": [rule | {"operations": ["CREATE", "DELETE"]}],
            "objectSelector": {"matchExpressions": [{"key": "admission", "operator": "Exists"}]},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        body = {"metadata": {"name": "admission"}, "webhooks": [webhook]}
        plane.call("POST", f"{ADMISSION}/mutatingwebhookconfigurations", body)
        probe = manifests.workload({"a": "b"}, labels={"admission": "deny-create"})
        rehearsal = "/apis/apps/v1/namespaces/default/deployments?dryRun=All"
        eventually(lambda: plane.request("POST", rehearsal, probe).status == 403)
        yield plane


def admit(request):
    """Answer as an admission webhook that does what the Deployment's label `admission` says."""
    review = json.loads(request.body)
    asked = review.pop("request")
    order = (asked["object"] or asked["oldObject"])["metadata"]["labels"]["admission"]
    response = {"uid": asked["uid"], "allowed": order != f"deny-{asked['operation'].lower()}"}
    if not response["allowed"]:
        response["status"] = {"code": 403, "message": "not here"}
    if (order, asked["operation"]) == ("change-template", "CREATE"):
        patch = [{"op": "add", "path": "/spec/template/spec/hostname", "value": "injected"}]
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
    body = json.dumps(review | {"response": response}).encode()
    return Reply(200, body, (("Content-Type", "application/json"),))


@pytest.fixture(autouse=True)
def may_start(kube):
    """Pods start for as long as this event is set."""
    may_start = threading.Event()
    may_start.set()
    with kubelet(kube, may_start):
        yield may_start


def install_web(kube, kind="Deployment", **spec):
    """Install `api` and `web`, write new.yaml with new selectors for both, and return the path of `web`."""
    install(kube, workload("Deployment", "api", "old"), workload(kind, "web", "old", **spec))
    kube.write("new.yaml", as_yaml(HEALTHY, workload(kind, "web", "new", **spec)))
    return path_of(kube, kind, "web")


def observed(kube, path):
    """Wait until the workload's controller has acted on its latest change."""

    def is_observed():
        body = kube.get(path)
        return body["status"].get("observedGeneration") == body["metadata"]["generation"]

    eventually(is_observed)


def one_of_two_updated(kube, path):
    """Wait until both pods of a StatefulSet are ready, and one is of the new revision."""
    wanted = {"updatedReplicas": 1, "readyReplicas": 2}
    eventually(lambda: wanted.items() <= kube.get(path)["status"].items())


def assert_refused(kube, words=RECREATE, code="cannot-recreate", blamed=("web",)):
    """Fail unless the run exits 1, blames just these workloads with this code, and changes nothing."""
    before = snapshot(kube)
    done = kube.report(f"{words} --timeout 2s")
    assert_untouched(kube, before)
    assert done.code == 1, done.text
    findings = [own for own in done.report["findings"] if own["code"] == code and own["severity"] != "note"]
    assert {own["object"]["name"] for own in findings} == set(blamed), done.said


@pytest.mark.parametrize("order", ["deny-create", "deny-delete", "change-template"])
def test_admission_would_deny_or_change_it(kube, order):
    kube.relabel(install_web(kube), {"admission": order})
    assert_refused(kube)


@pytest.mark.parametrize(("has", "lacks"), [("create", "delete"), ("delete", "create")])
def test_the_user_lacks_a_right(kube, has, lacks):
    install_web(kube, "StatefulSet")
    kube.allow("dev", [has, "get", "list", "watch", "patch", "update"], ["*"])
    kube.allow("dev", [lacks], ["deployments"])
    assert_refused(kube, f"{RECREATE} --as dev")


@pytest.mark.parametrize("kind", WORKLOADS)
def test_a_rollout_is_under_way(kube, may_start, kind):
    path = install_web(kube, kind)
    pods = set(uids(snapshot(kube), "Pod").values())
    may_start.clear()
    kube.patch(path, NEW_TEMPLATE)
    eventually(lambda: set(uids(snapshot(kube), "Pod").values()) - pods)
    observed(kube, path)
    assert_refused(kube)


def test_it_is_paused(kube):
    path = install_web(kube)
    kube.patch(path, {"spec": {"paused": True}})
    observed(kube, path)
    assert_refused(kube)


def test_a_partition_keeps_pods_on_two_revisions(kube):
    path = install_web(kube, "StatefulSet", replicas=2, updateStrategy={"rollingUpdate": {"partition": 1}})
    kube.patch(path, NEW_TEMPLATE)
    one_of_two_updated(kube, path)
    assert_refused(kube)


def test_only_some_of_its_pods_have_been_replaced_by_hand(kube):
    path = install_web(kube, "StatefulSet", replicas=2, updateStrategy={"type": "OnDelete"})
    kube.patch(path, NEW_TEMPLATE)
    observed(kube, path)
    kube.delete(path_of(kube, "Pod", "web-1"))
    one_of_two_updated(kube, path)
    assert_refused(kube)


@pytest.mark.parametrize(
    ("kind", "rival"),
    [("Deployment", "Deployment"), ("StatefulSet", "ReplicaSet"), ("DaemonSet", "StatefulSet")],
)
def test_another_controller_could_adopt_what_is_released(kube, kind, rival):
    install_web(kube, kind)
    # A StatefulSet adopts only pods that are named after it, but any ControllerRevision that it selects.
    observed(kube, deployment(kube, "rival", {"old": "web"}, kind=rival, replicas=0))
    settle(kube)
    assert_refused(kube)


def test_the_new_selector_would_adopt_a_stranger_s_replicaset(kube):
    install_web(kube)
    spec = manifests.workload({"id": "stranger"}, replicas=0)["spec"]
    kube.create("apps/v1", "ReplicaSet", "stranger", {"new": "web"}, spec=spec)
    assert_refused(kube)


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_the_new_selector_would_adopt_a_stranger_s_pod(kube, kind):
    install_web(kube, kind)
    pod(kube, "web-7", {"new": "web"}, nodeName="x")
    assert_refused(kube)


def test_it_has_an_owner(kube):
    path = install_web(kube)
    kube.patch(path, {"metadata": {"ownerReferences": owned_by(kube, kube.configmap("operator"))}})
    assert_refused(kube)


@pytest.mark.parametrize("finalizer", ["example.com/backup", "foregroundDeletion"])
def test_it_has_a_finalizer(kube, finalizer):
    kube.patch(install_web(kube), {"metadata": {"finalizers": [finalizer]}})
    assert_refused(kube)


def test_a_key_of_the_selector_needs_another_value(kube):
    install_web(kube)
    kube.write("new.yaml", as_yaml(HEALTHY, manifests.workload({"old": "other"})))
    assert_refused(kube)


OTHER_IMMUTABLE_FIELDS = {
    "serviceName": "other",
    "podManagementPolicy": "Parallel",
    "volumeClaimTemplates": [
        {"metadata": {"name": "data"}, "spec": STORAGE | {"resources": {"requests": {"storage": "2Gi"}}}}
    ],
}


@pytest.mark.parametrize("field", OTHER_IMMUTABLE_FIELDS)
def test_another_immutable_field_would_still_block_the_apply(kube, field):
    install_web(kube, "StatefulSet")
    changed = workload("StatefulSet", "web", "new", **{field: OTHER_IMMUTABLE_FIELDS[field]})
    kube.write("new.yaml", as_yaml(HEALTHY, changed))
    assert_refused(kube)


MANAGED = {
    "Flux Kustomization": {
        "labels": {
            "kustomize.toolkit.fluxcd.io/name": "shop",
            "kustomize.toolkit.fluxcd.io/namespace": "flux",
        }
    },
    "Flux HelmRelease": {
        "labels": {"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "flux"}
    },
    "Argo CD": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/DaemonSet:shop/web"}},
}


@pytest.mark.parametrize("metadata", MANAGED.values(), ids=MANAGED)
def test_a_reconciler_would_apply_the_old_selector_again(kube, metadata):
    kube.patch(install_web(kube, "DaemonSet"), {"metadata": metadata})
    assert_refused(kube, code="owned-label")
    before = snapshot(kube)
    assert kube.run(f"{RECREATE} --allow owned-label").code == 0
    assert_whole(kube, before)


def test_a_migration_leaves_a_helm_release_alone(kube):
    helm = {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "meta.helm.sh/release-name": "shop",
            "meta.helm.sh/release-namespace": kube.namespace,
        },
    }
    kube.patch(install_web(kube, "DaemonSet"), {"metadata": helm})
    assert_refused(kube, "--migrate old=new --recreate --yes", "owned-label")


def test_a_migration_is_refused_before_its_first_step(kube):
    install(kube, *(workload("Deployment", name, "old", ["old"]) for name in ("api", "web")))
    kube.relabel(path_of(kube, "Deployment", "web"), {"admission": "deny-create"})
    assert_refused(kube, "--migrate old=new --recreate --yes")


def test_no_rollout_is_started_for_a_run_that_is_refused(kube):
    install(kube, *(workload("Deployment", name, "old", ["old"]) for name in ("api", "web")))
    kube.write("new.yaml", as_yaml(HEALTHY, workload("Deployment", "web", "new")))
    kube.relabel(path_of(kube, "Deployment", "web"), {"admission": "deny-create"})
    assert_refused(kube)


def test_every_refusal_is_reported_in_one_run(kube):
    kube.relabel(install_web(kube), {"admission": "deny-delete"})
    kube.patch(path_of(kube, "Deployment", "api"), {"metadata": {"finalizers": ["example.com/backup"]}})
    assert_refused(kube, blamed=("api", "web"))


def test_bad_manifests(kube):
    install_web(kube)
    before = snapshot(kube)
    without_selector = workload("Deployment", "web", "new")
    del without_selector["spec"]["selector"]
    bad = {
        "it does not parse": "kind: [Deployment\n",
        "the selector misses the template": as_yaml(workload("Deployment", "web", "new", ["old"])),
        "the selector is invalid": as_yaml(manifests.workload({"new": "not valid"})),
        "there is no selector": as_yaml(without_selector),
        "two selectors for one workload": as_yaml(
            workload("Deployment", "web", "new"), workload("Deployment", "web", "third", ["third"])
        ),
    }
    for fault, text in bad.items():
        kube.write("new.yaml", f"{as_yaml(HEALTHY)}---\n{text}")
        done = kube.run(RECREATE)
        assert done.code == 1, (fault, done.text)
        assert_untouched(kube, before)
