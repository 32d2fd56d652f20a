"""What the tests of --recreate share: a cluster, workloads to recreate, and checks that nothing was lost."""

import contextlib
import copy
from pathlib import Path

from scripts import controlplane
from tests.support import manifests
from tests.support.kube import eventually
from tests.support.manifests import as_yaml

RECREATE = "--recreate -f new.yaml --yes"
MARK = "safelabel/recreating"
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
REVISIONS = ("ReplicaSet", "ControllerRevision")
STORAGE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


@contextlib.contextmanager
def cluster():
    """Yield a control plane with the workloads' controllers, the garbage collector and one node."""
    with controlplane.running("--disable-admission-plugins=TaintNodesByCondition") as plane:
        flags = (
            f"--kubeconfig={plane.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--controllers=replicaset,deployment,statefulset,daemonset,garbagecollector,"
            "clusterrole-aggregation",
            # At the usual 20 requests a second, the tests would mostly be waiting for the controllers.
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
        )
        with plane.program("kube-controller-manager", *flags) as plane.controller_manager:
            plane.call("POST", "/api/v1/nodes", {"metadata": {"name": "x"}})
            yield plane


def workload(kind, name, key, pod_keys=("old", "new"), **spec):
    """Return a manifest whose selector and claim template use `key`. Each label's value is `name`."""
    if kind == "StatefulSet":
        claim = {"metadata": {"name": "data", "labels": {key: name}}, "spec": STORAGE}
        spec = {"serviceName": name, "volumeClaimTemplates": [claim]} | spec
    return manifests.workload(dict.fromkeys(pod_keys, name), {key: name}, name, kind, **spec)


def path_of(kube, kind, name=""):
    """Return the API path of an object in the test's namespace, or of all of its kind."""
    root = "/apis/apps/v1" if kind in WORKLOADS + REVISIONS else "/api/v1"
    return f"{root}/namespaces/{kube.namespace}/{kind.lower()}s/{name}".rstrip("/")


def exists(kube, kind, name):
    return kube.plane.request("GET", path_of(kube, kind, name)).status == 200


def install(kube, *bodies):
    """Create these workloads, and wait for their pods."""
    for body in bodies:
        kube.plane.call("POST", path_of(kube, body["kind"]), body)
    settle(kube)


def install_with_history(kube, kind, name="web"):
    """Create a workload whose first revision lacks the key `new`, and write new.yaml, which selects by it."""
    size = {} if kind == "DaemonSet" else {"replicas": 2}
    install(kube, workload(kind, name, "old", ["old"], **size))
    kube.patch(path_of(kube, kind, name), {"spec": {"template": {"metadata": {"labels": {"new": name}}}}})
    settle(kube)
    kube.write("new.yaml", as_yaml(workload(kind, name, "new")))


def settle(kube):
    """Wait until each workload has exactly the pods that it wants, all of them up to date and ready."""

    def is_settled():
        bodies = [body for kind in WORKLOADS for body in kube.get(path_of(kube, kind))["items"]]
        if not all(map(_is_rolled_out, bodies)):
            return False
        pods = kube.get(path_of(kube, "Pod"))["items"]
        return not any("deletionTimestamp" in pod["metadata"] for pod in pods)

    eventually(is_settled, 30)


def _is_rolled_out(body):
    status = body["status"]
    if "replicas" in body["spec"]:
        wanted, counts = body["spec"]["replicas"], ("replicas", "updatedReplicas", "readyReplicas")
    else:
        wanted, counts = 1, ("currentNumberScheduled", "updatedNumberScheduled", "numberReady")
    return (
        status.get("observedGeneration") == body["metadata"]["generation"]
        and status.get("currentRevision") == status.get("updateRevision")
        and all(status.get(count, 0) == wanted for count in counts)
    )


def snapshot(kube):
    """Return the workloads and all that they may own, by kind and name."""
    kinds = (*WORKLOADS, *REVISIONS, "Pod", "PersistentVolumeClaim", "ConfigMap")
    return {
        (kind, body["metadata"]["name"]): body
        for kind in kinds
        for body in kube.get(path_of(kube, kind))["items"]
    }


def uids(objects, *kinds):
    """Return the UIDs of those objects of these kinds that are not being deleted."""
    return {
        key: body["metadata"]["uid"]
        for key, body in objects.items()
        if key[0] in kinds and "deletionTimestamp" not in body["metadata"]
    }


def saved_files(kube):
    return sorted(Path(kube.env["XDG_STATE_HOME"]).glob("kubectl-safelabel/recreating/*.json"))


def marked(objects):
    return [key for key, body in objects.items() if MARK in body["metadata"].get("annotations", {})]


def assert_untouched(kube, before):
    """Fail if anything was deleted, created or edited since the snapshot `before`, apart from a status."""

    def content(objects):
        fields = ("uid", "labels", "annotations", "ownerReferences", "finalizers", "deletionTimestamp")
        return {key: [body.get("spec"), *map(body["metadata"].get, fields)] for key, body in objects.items()}

    _assert_same(content(snapshot(kube)), content(before))
    assert saved_files(kube) == []


def assert_pods_kept(kube, before):
    """Fail if a pod or a claim has gone, or another has come, since the snapshot `before`."""
    kinds = ("Pod", "PersistentVolumeClaim")
    _assert_same(uids(snapshot(kube), *kinds), uids(before, *kinds))


def assert_whole(kube, before, key="new"):
    """Fail unless each workload selects by `key`, and is otherwise as in the snapshot `before`."""
    assert uids(snapshot(kube), *WORKLOADS).keys() == uids(before, *WORKLOADS).keys()
    settle(kube)
    after = snapshot(kube)
    for kind, name in uids(before, *WORKLOADS):
        wanted = _lasting_parts(before[kind, name])
        wanted["spec"]["selector"] = {"matchLabels": {key: name}}
        for claim in wanted["spec"].get("volumeClaimTemplates", []):
            claim["metadata"]["labels"] = {key: name}
        _assert_same(_lasting_parts(after[kind, name]), wanted)
    owned = (*REVISIONS, "Pod", "PersistentVolumeClaim", "ConfigMap")
    _assert_same(uids(after, *owned), uids(before, *owned))
    _assert_same(owners(after), owners(before))
    left = marked(after) + saved_files(kube)
    assert not left, left


def _assert_same(found, wanted):
    """Compare two dicts and show how they differ, which pytest does only in the tests' own modules."""
    keys = [key for key in found | wanted if found.get(key) != wanted.get(key)]
    assert not keys, "\n".join(f"{key}: found {found.get(key)}, wanted {wanted.get(key)}" for key in keys)


def owners(objects):
    """Return each object's owner references, with whether the owner exists in place of its UID."""
    present = {body["metadata"]["uid"] for body in objects.values()}
    return {
        key: [
            owner | {"uid": owner["uid"] in present} for owner in body["metadata"].get("ownerReferences", [])
        ]
        for key, body in objects.items()
    }


def _lasting_parts(body):
    """Return what a recreate must keep of a workload."""
    metadata = body["metadata"]
    managers = {
        (entry["manager"], entry["operation"]): entry["fieldsV1"]
        for entry in metadata.get("managedFields", [])
        if entry.get("subresource") != "status"
    }
    kept = {field: metadata.get(field) for field in ("labels", "annotations", "finalizers")}
    return kept | {"spec": copy.deepcopy(body["spec"]), "managers": managers}


def is_write(request):
    """Tell whether a request that the relay saw would change an object."""
    is_rehearsal = "dryRun=All" in request.path or b'["All"]' in request.body
    return request.method != "GET" and not is_rehearsal and "accessreviews" not in request.path


def is_delete(request):
    return request.method == "DELETE" and is_write(request)


def is_create(request):
    return request.method == "POST" and is_write(request)
