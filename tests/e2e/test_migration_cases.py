"""Situations in which a migration must wait, stop or say more, with the real controllers running."""

import json
import re
import threading
import time

import pytest

from tests.support.extensions import custom_resource
from tests.support.kube import eventually, execute, finish
from tests.support.live_cluster import Kubelets, collection, empty_namespace, plane_with_controllers, settle
from tests.support.match_oracle import WORKLOAD, Oracle
from tests.support.workloads import affinity, match, network_policy, owned_by, pod, service, template

OLD, NEW = "team", "example.com/team"
MIGRATE = f"--migrate {OLD}={NEW} --yes"
ONLY_OLD, BOTH, ONLY_NEW = {OLD: "pay"}, {OLD: "pay", NEW: "pay"}, {NEW: "pay"}
WEB = {"id": "web"}
STOPPED = (1, 4)  # The exit codes of a run that stops before its first write, and after it.


@pytest.fixture(scope="module")
def plane():
    with plane_with_controllers() as plane:
        plane.call("POST", collection("Node"), {"metadata": {"name": "plain"}})
        yield plane


@pytest.fixture(autouse=True)
def kubelets(kube):
    with Kubelets(kube) as kubelets:
        yield kubelets
    # A later test with -A would find these.
    empty_namespace(kube, kube.namespace)
    kube.relabel(f"{collection('Namespace')}/{kube.namespace}", {OLD: None, NEW: None})


def web_template(labels=ONLY_OLD, **spec):
    body = template(WEB | labels, **spec)
    body["metadata"]["annotations"] = {WORKLOAD: "web"}
    return body


def web(kube, kind="Deployment", pod_template=None, **spec):
    """Create a workload whose own selector does not read the key, and wait for its pods."""
    spec |= {"selector": match(**WEB), "template": pod_template or web_template()}
    path = kube.create("apps/v1", kind, "web", spec=spec)
    settle(kube)
    return path


def bare_pod(kube, body):
    path = kube.create("v1", "Pod", "web", metadata=body["metadata"], spec=body["spec"])
    eventually(lambda: "podIP" in kube.get(path)["status"])
    return path


def pods(kube):
    return kube.get(collection("Pod", kube.namespace))["items"]


def selector_of(kube, path):
    return kube.get(path)["spec"]["selector"]


def said_about(done, name):
    """Return the findings that name something, and the reasons for a row's result that do."""
    reasons = [[row["reason"], row["suggestion"]] for row in done.rows]
    return [said for said in [*done.report["findings"], *reasons] if name in json.dumps(said)]


def test_a_selector_stays_while_a_partition_can_make_a_pod_of_the_old_revision(kube):
    path = web(kube, "StatefulSet", replicas=2, updateStrategy={"rollingUpdate": {"partition": 1}})
    front = service(kube, "front", ONLY_OLD)
    oracle = Oracle(kube.plane, [kube.namespace])
    done = kube.report(f"{MIGRATE} --timeout 3s")
    assert (done.code in STOPPED, selector_of(kube, front)) == (True, ONLY_OLD), done.text
    assert said_about(done, "statefulset.apps/web")

    first = f"{collection('Pod', kube.namespace)}/web-0"
    deleted = kube.get(first)["metadata"]["uid"]
    kube.delete(first)
    eventually(lambda: kube.plane.request("GET", first).json()["metadata"].get("uid", deleted) != deleted)
    assert oracle.changed_matches() == []

    kube.patch(path, {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}})
    again = kube.report(f"{MIGRATE} --timeout 30s")
    assert (again.code, oracle.changed_matches(), oracle.users_of(OLD)) == (0, [], []), again.text


def test_a_terminating_pod_keeps_its_network_policy(kube, kubelets):
    web(kube)
    network_policy(kube, "guard", podSelector=match(**ONLY_OLD))
    oracle = Oracle(kube.plane, [kube.namespace])
    kubelets.may_stop = lambda pod: False
    running = kube.start(f"{MIGRATE} --timeout 30s")
    eventually(lambda: any("deletionTimestamp" in pod["metadata"] for pod in pods(kube)))
    give_time_to_go_wrong()
    kubelets.may_stop = lambda pod: True
    done = finish(running)
    assert (done.code, oracle.changed_matches(), oracle.users_of(OLD)) == (0, [], []), done.text


def give_time_to_go_wrong():
    """A run that does not wait makes its next write in this time. One that waits is only held up."""
    time.sleep(3)


def test_a_node_keeps_the_key_during_a_slow_rollout_of_the_node_selector(kube, kubelets):
    node = kube.node("special", ONLY_OLD)
    web(kube, pod_template=web_template({}, nodeSelector=ONLY_OLD))
    oracle = Oracle(kube.plane, [kube.namespace])
    kubelets.may_start = lambda pod: False
    running = kube.start(f"{MIGRATE} --timeout 30s -A node/special")
    eventually(lambda: len(pods(kube)) == 2)
    give_time_to_go_wrong()
    meanwhile = kube.labels(node)
    kubelets.may_start = lambda pod: True
    done = finish(running)
    assert (done.code, meanwhile, kube.labels(node)) == (0, BOTH, ONLY_NEW), done.text
    assert oracle.changed_matches() == []


@pytest.mark.parametrize("made_by", ["nobody", "an OnDelete StatefulSet"])
@pytest.mark.parametrize("field", ["nodeSelector", "podAntiAffinity"])
def test_the_old_key_stays_while_a_pod_that_no_rollout_replaces_reads_it(kube, field, made_by):
    if field == "nodeSelector":
        holder, targets = kube.node("special", ONLY_OLD), "-A node/special"
        reader = web_template({}, nodeSelector=ONLY_OLD)
    else:
        metadata = {"annotations": {WORKLOAD: "other"}}
        holder, targets = (
            kube.create("v1", "Pod", "other", ONLY_OLD, None, metadata, spec=template({})["spec"]),
            "",
        )
        term = {"labelSelector": match(**ONLY_OLD), "topologyKey": "zone"}
        apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        reader = web_template({}, affinity=apart)
    if made_by == "nobody":
        bare_pod(kube, reader)
    else:
        web(kube, "StatefulSet", reader, updateStrategy={"type": "OnDelete"})
    oracle = Oracle(kube.plane, [kube.namespace])
    done = kube.report(f"{MIGRATE} --timeout 2s {targets}")
    assert (done.code in STOPPED, kube.labels(holder).get(OLD)) == (True, "pay"), done.text
    assert (oracle.changed_matches(), bool(said_about(done, "web"))) == ([], True), done.text

    kube.delete(f"{collection('Pod', kube.namespace)}/{'web' if made_by == 'nobody' else 'web-0'}")
    again = kube.report(f"{MIGRATE} --timeout 30s {targets}")
    assert (again.code, kube.labels(holder), oracle.changed_matches()) == (0, ONLY_NEW, []), again.text


@pytest.mark.parametrize("kind", ["node", "namespace"])
def test_nodes_and_namespaces_that_are_no_targets_are_named_with_a_command_that_works(kube, kind):
    if kind == "node":
        name, holder = "special", kube.node("special", ONLY_OLD)
    else:
        name, holder = kube.namespace, f"{collection('Namespace')}/{kube.namespace}"
        kube.relabel(holder, ONLY_OLD)
    # It is outside the run's scope, so the command must not touch it.
    bystander = kube.configmap("bystander", ONLY_OLD, namespace=kube.new_namespace())
    done = kube.run(MIGRATE)
    assert "nothing is left" not in done.text.lower()
    assert (f"{kind}/{name}" in done.text, kube.labels(holder).get(NEW)) == (True, None), done.text

    command = re.search(r"kubectl[ -]safelabel .*--migrate.*", done.text)
    assert command, done.text
    followed = execute(["sh", "-c", f"{command[0]} --yes"], kube.env, cwd=kube.folder)
    labels = kube.labels(holder)
    assert (followed.code, labels.get(OLD), labels.get(NEW)) == (0, None, "pay"), followed.text
    assert kube.labels(bystander) == ONLY_OLD


@pytest.mark.parametrize("made_by", ["nobody", "a Deployment"])
def test_a_selector_that_is_put_back_in_step_3_stops_the_run_and_the_next_run_repairs_it(
    kube, relay, made_by
):
    if made_by == "nobody":
        bare_pod(kube, web_template())
    else:
        web(kube)
    front, once = service(kube, "front", ONLY_OLD), threading.Lock()

    def put_the_selector_back(request):
        is_step_3 = request.step == "write" and selector_of(kube, front) == ONLY_NEW
        if is_step_3 and once.acquire(blocking=False):
            kube.patch(front, {"spec": {"selector": ONLY_OLD | {NEW: None}}})
        return relay.forward(request)

    relay.rule = put_the_selector_back
    done = kube.report(f"{MIGRATE} --timeout 30s")
    assert (once.locked(), done.code, ("error", "stuck") in done.findings) == (True, 4, True), done.text
    assert said_about(done, "service/front")
    eventually(lambda: all(OLD not in pod["metadata"]["labels"] for pod in pods(kube)))

    again = kube.report(f"{MIGRATE} --timeout 30s")
    assert (again.code, selector_of(kube, front)) == (0, ONLY_NEW), again.text
    assert [pod["metadata"]["labels"][NEW] for pod in pods(kube)] == ["pay"]


class ArgoRollout:
    """Plays Argo's controller for one Rollout, which makes a ReplicaSet for each version of its template."""

    def __init__(self, kube, uses_workload_ref):
        self._kube, self._replica_sets = kube, {}
        spec = {"replicas": 2, "selector": match(**WEB), "strategy": {"canary": {"steps": [{"pause": {}}]}}}
        if uses_workload_ref:
            self._source = web(kube, replicas=0)
            spec["workloadRef"] = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        else:
            spec["template"] = web_template()
        self.path = kube.create("argoproj.io/v1", "Rollout", "web", spec=spec)
        if not uses_workload_ref:
            self._source = self.path
        self.reconcile()

    def template_labels(self):
        return self._kube.get(self._source)["spec"]["template"]["metadata"]["labels"]

    def reconcile(self, canary=False):
        """Replace the pods with ones of the present template: all of them, or in a canary one of the two."""
        kube, labels = self._kube, self.template_labels()
        revision = "-".join(key.replace("/", ".") for key in sorted(labels))
        if revision not in self._replica_sets:
            own = {"rollouts-pod-template-hash": revision}
            spec = {"replicas": 0, "selector": match(**WEB, **own), "template": web_template(labels | own)}
            metadata = {"ownerReferences": owned_by(kube, self.path)}
            self._replica_sets[revision] = kube.create(
                "apps/v1", "ReplicaSet", f"web-{revision}", labels | own, None, metadata, spec=spec
            )
        updated = 1 if canary else 2
        for name, path in self._replica_sets.items():
            kube.patch(path, {"spec": {"replicas": updated if name == revision else 2 - updated}})
        status = {"replicas": 2, "readyReplicas": 2, "availableReplicas": 2, "updatedReplicas": updated}
        status |= {"phase": "Paused" if canary else "Healthy", "currentPodHash": revision}
        status["pauseConditions"] = [{"reason": "CanaryPauseStep"}] if canary else None
        # This CRD has no status subresource, so writing the status makes the next generation.
        status["observedGeneration"] = str(kube.get(self.path)["metadata"]["generation"] + 1)
        kube.patch(self.path, {"status": status})
        eventually(lambda: ["podIP" in pod["status"] for pod in pods(kube)] == [True, True])


@pytest.mark.parametrize("uses_workload_ref", [True, False], ids=["workloadRef", "paused in a canary"])
def test_the_run_waits_until_the_pods_of_an_argo_rollout_have_the_new_key(kube, uses_workload_ref):
    with custom_resource(kube.plane, "argoproj.io", "Rollout"):
        rollout = ArgoRollout(kube, uses_workload_ref)
        front = service(kube, "front", ONLY_OLD)
        oracle = Oracle(kube.plane, [kube.namespace])
        running = kube.start(f"{MIGRATE} --timeout 30s")
        eventually(lambda: NEW in rollout.template_labels() or running.poll() is not None)
        if not uses_workload_ref:
            rollout.reconcile(canary=True)
        give_time_to_go_wrong()
        meanwhile = selector_of(kube, front)
        rollout.reconcile()
        eventually(lambda: OLD not in rollout.template_labels() or running.poll() is not None)
        rollout.reconcile()
        done = finish(running)
        assert (done.code, meanwhile, selector_of(kube, front)) == (0, ONLY_OLD, ONLY_NEW), done.text
        assert oracle.changed_matches() == []


def test_nodes_keep_both_keys_for_a_volume_and_the_run_gives_the_next_step(kube):
    node = kube.node("special", ONLY_OLD)
    terms = affinity((OLD, "In", "pay"))["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/disk"}}
    # With no controller for volumes, nothing would remove the finalizer that the server adds.
    volume = kube.create("v1", "PersistentVolume", "disk", spec=spec | {"nodeAffinity": {"required": terms}})
    kube.patch(volume, {"metadata": {"finalizers": None}})
    done = kube.report(f"{MIGRATE} --timeout 2s -A node/special")
    assert (done.code, kube.labels(node)) == (4, BOTH), done.text
    advice = json.dumps(said_about(done, "persistentvolume/disk"))
    assert ("both" in advice, "replace" in advice) == (True, True), done.text

    kube.delete(volume)
    assert (kube.report(f"{MIGRATE} -A node/special").code, kube.labels(node)) == (0, ONLY_NEW)


@pytest.mark.parametrize("has_template", [True, False], ids=["with a template", "without a template"])
def test_the_pods_of_an_unknown_controller_are_never_labelled(kube, has_template):
    widget = kube.create(
        "example.com/v1", "Widget", "maker", spec={"template": web_template()} if has_template else {}
    )
    made, front = (
        pod(kube, "made", WEB | ONLY_OLD, owner=widget, nodeName="plain"),
        service(kube, "front", ONLY_OLD),
    )
    done = kube.report(f"{MIGRATE} --timeout 2s")
    assert (done.code in STOPPED, selector_of(kube, front)) == (True, ONLY_OLD), done.text
    assert (kube.labels(made), bool(said_about(done, "maker"))) == (WEB | ONLY_OLD, True), done.text


@pytest.mark.parametrize(
    ("in_template", "on_pod", "selector"),
    [(BOTH, BOTH, ONLY_NEW), (ONLY_OLD, BOTH, ONLY_OLD), (BOTH, ONLY_OLD, ONLY_OLD), (None, BOTH, ONLY_OLD)],
    ids=["both have it", "only the pod", "only the template", "there is no template"],
)
def test_a_selector_moves_only_when_an_unknown_controllers_template_and_pods_have_the_new_key(
    kube, in_template, on_pod, selector
):
    spec = {"template": web_template(in_template)} if in_template else {}
    widget = kube.create("example.com/v1", "Widget", "maker", spec=spec)
    made, front = (
        pod(kube, "made", WEB | on_pod, owner=widget, nodeName="plain"),
        service(kube, "front", ONLY_OLD),
    )
    done = kube.report(f"{MIGRATE} --timeout 2s")
    # The selector could also move safely once the run itself has given the template the new key.
    template_now = kube.get(widget)["spec"].get("template", {}).get("metadata", {}).get("labels", {})
    expected = ONLY_NEW if NEW in template_now and NEW in on_pod else selector
    assert (selector_of(kube, front), kube.labels(made)) == (expected, WEB | on_pod), done.text
    assert done.code in STOPPED, "the pod still has the old key"


@pytest.mark.parametrize("is_nested", [False, True], ids=["spec.template", "spec.jobTargetRef.template"])
def test_an_idle_unknown_controller_keeps_its_next_pod_selected(kube, is_nested):
    spec = {"template": web_template()}
    widget = kube.create(
        "example.com/v1", "Widget", "maker", spec={"jobTargetRef": spec} if is_nested else spec
    )
    bare_pod(kube, web_template())
    front = service(kube, "front", ONLY_OLD)
    done = kube.report(f"{MIGRATE} --timeout 2s")
    spec = kube.get(widget)["spec"]
    next_pod = spec.get("jobTargetRef", spec)["template"]["metadata"]["labels"]
    assert selector_of(kube, front).items() <= next_pod.items(), done.text
    assert (done.code in STOPPED and said_about(done, "maker")) or next_pod == WEB | ONLY_NEW, done.text


def test_a_node_keeps_a_key_that_an_idle_unknown_controller_reads(kube):
    node = kube.node("special", ONLY_OLD)
    spec = {"template": web_template({}, nodeSelector=ONLY_OLD)}
    widget = kube.create("example.com/v1", "Widget", "maker", spec=spec)
    done = kube.report(f"{MIGRATE} --timeout 2s -A node/special")
    wanted = kube.get(widget)["spec"]["template"]["spec"]["nodeSelector"]
    assert wanted.items() <= kube.labels(node).items(), done.text
    assert (done.code in STOPPED and said_about(done, "maker")) or wanted == ONLY_NEW, done.text


def test_a_user_who_may_not_list_network_policies_gets_no_write(kube):
    path = bare_pod(kube, web_template())
    front = service(kube, "front", ONLY_OLD)
    network_policy(kube, "guard", podSelector=match(**ONLY_OLD))
    served = kube.kubectl("api-resources --namespaced -o name").out.split()
    others = sorted({name.partition(".")[0] for name in served} - {"networkpolicies"})
    kube.allow("dev", ["list", "get", "patch"], others)
    done = kube.report(f"{MIGRATE} --as dev")
    assert (done.code, kube.labels(path), selector_of(kube, front)) == (1, WEB | ONLY_OLD, ONLY_OLD), (
        done.text
    )
    assert re.search("networkpolic", done.text, re.IGNORECASE)

    # That right is all that was missing.
    kube.allow("dev", ["list", "get", "patch"], ["networkpolicies"])
    again = kube.report(f"{MIGRATE} --as dev")
    assert (again.code, kube.labels(path)) == (0, WEB | ONLY_NEW), again.text


def plan_for_the_node(kube):
    done = kube.report(f"{MIGRATE} --dry-run -A node/special")
    assert done.rows, done.text
    return done


def test_the_plan_names_a_machine_set_that_would_bring_the_old_key_back(kube):
    kube.node("special", ONLY_OLD)
    for name, labels in (("pay-machines", ONLY_OLD), ("other-machines", {"other": "pay"})):
        machine = {"metadata": {"labels": {"set": name}}, "spec": {"metadata": {"labels": labels}}}
        spec = {"selector": match(set=name), "template": machine}
        kube.create("machine.openshift.io/v1beta1", "MachineSet", name, spec=spec)
    done = plan_for_the_node(kube)
    assert said_about(done, "pay-machines"), done.text
    assert not said_about(done, "other-machines")


def test_the_plan_names_a_node_pool_that_would_bring_the_old_key_back(kube):
    kube.node("special", ONLY_OLD)
    for name, labels in (("pay-pool", ONLY_OLD), ("other-pool", {"other": "pay"})):
        kube.create("karpenter.sh/v1", "NodePool", name, spec={"template": {"metadata": {"labels": labels}}})
    done = plan_for_the_node(kube)
    assert said_about(done, "pay-pool"), done.text
    assert not said_about(done, "other-pool")


@pytest.mark.parametrize(
    "group_key",
    ["eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool"],
)
def test_the_plan_names_a_cloud_node_group_that_would_bring_the_old_key_back(kube, group_key):
    kube.node("special", ONLY_OLD | {group_key: "paygroup"})
    kube.node("other", {group_key: "othergroup"})
    done = plan_for_the_node(kube)
    assert said_about(done, "paygroup"), done.text
    assert not said_about(done, "othergroup")


def test_the_plan_names_taints_and_tolerations_that_use_the_key(kube):
    kube.node("special", ONLY_OLD)
    kube.node("reserved", spec={"taints": [{"key": OLD, "value": "pay", "effect": "NoSchedule"}]})
    web(kube, pod_template=web_template({}, tolerations=[{"key": OLD, "operator": "Exists"}]))
    done = plan_for_the_node(kube)
    assert "taint" in json.dumps(said_about(done, "node/reserved")), done.text
    assert "tolerat" in json.dumps(said_about(done, "deployment.apps/web")), done.text
