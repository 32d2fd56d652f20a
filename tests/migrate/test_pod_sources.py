"""Which objects can still make pods, and which labels those pods would have."""

import pytest

from kubectl_safelabel.core.labels.key_moves import parse_migration
from kubectl_safelabel.core.objects import OWN_LABELS, Ref, controller_of, labels_at, new_file_uid, replaced
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.migrate.plan.pod_sources import PodSources, may_hide_template, pod_templates_in
from tests.support.bodies import body, ready_pod, workload
from tests.support.workloads import template

OLD, BOTH = {"team": "pay"}, {"team": "pay", "owner": "pay"}
MOVE = parse_migration("team=owner")
DONE = {"status": {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}}
WEB, PAUSED = workload("web", BOTH), workload("web", BOTH, paused=True)
CRON_JOB = body("CronJob.batch", "c", spec={"jobTemplate": {"spec": {"template": template(BOTH)}}})
RUNNER = "Runner.example.com"


def cache_of(*bodies):
    cache = ObjectCache()
    cache.fill_with(bodies)
    return cache


def sources(*bodies):
    return PodSources(MOVE, cache_of(*bodies))


def future_pods(*bodies):
    return {pod.ref.name: pod.before for pod in sources(*bodies).future_pods("shop")}


def elsewhere(item):
    return replaced(item, "metadata.namespace", "other")


def replica_set(name, labels=OLD, replicas=0, created="1", owner="Deployment/web"):
    spec = {"replicas": replicas, "template": template(labels)}
    return replaced(
        body("ReplicaSet.apps", name, labels, owner, spec=spec), "metadata.creationTimestamp", created
    )


def rollout(kind="Deployment", name="web"):
    return body("Rollout.argoproj.io", "r", spec={"workloadRef": {"kind": kind, "name": name}})


def stateful_set(partition=0, current="db-1", update="db-2", strategy="RollingUpdate"):
    updates = {"type": strategy, "rollingUpdate": {"partition": partition}}
    status = {"currentRevision": current, "updateRevision": update}
    return workload("db", BOTH, type_="StatefulSet.apps", updateStrategy=updates) | {"status": status}


def revision(name, labels):
    return body("ControllerRevision.apps", name, data={"spec": {"template": template(labels)}})


def of_runner(item):
    owner = {"apiVersion": "example.com/v1", "kind": "Runner", "uid": "Runner/r", "controller": True}
    return replaced(item, "metadata.ownerReferences", [owner])


def test_the_workload_is_the_topmost_known_owner():
    pod, middle = ready_pod("p", OLD, "ReplicaSet/web-1"), replica_set("web-1")
    assert sources(WEB, middle).workload_of(pod) == WEB
    assert sources(elsewhere(WEB), middle).workload_of(pod) == middle
    assert sources(WEB).workload_of(pod) == pod


def test_objects_that_own_each_other_end_the_search():
    first, second = replica_set("a", owner="ReplicaSet/b"), replica_set("b", owner="ReplicaSet/a")
    assert sources(first, second).workload_of(first) == first


def test_a_rollout_follows_the_template_that_it_borrows():
    found = sources(workload("api", OLD), WEB, elsewhere(workload("far", OLD)))
    assert found.template_of(rollout()) == template(BOTH)
    for lost in (rollout(kind="ReplicaSet"), rollout(name="far")):
        assert (found.template_owner(lost), found.template_of(lost)) == (lost, {})
    assert future_pods(WEB, rollout()) == {"web": BOTH}


@pytest.mark.parametrize(
    ("item", "is_in_use"),
    [
        (replica_set("s", replicas=1), True),
        (replica_set("s"), False),
        (replica_set("s", owner=None), True),
        (replica_set("s", {"pod-template-hash": "1"}, owner=None), False),
        (workload("idle", OLD, replicas=0), True),
        (replaced(ready_pod("p", OLD), "status.phase", "Succeeded"), False),
    ],
)
def test_what_is_in_use(item, is_in_use):
    assert sources(WEB, item).is_in_use(item) == is_in_use


def test_a_pod_that_only_stands_for_a_template_is_not_in_use():
    cache = ObjectCache()
    cache.fill_with_manifests([replaced(WEB, "metadata.uid", new_file_uid())], {})
    (pod,) = cache.all("Pod")
    assert not PodSources(MOVE, cache).is_in_use(pod)


@pytest.mark.parametrize(
    ("revisions", "in_use"),
    [
        ([replica_set("b", created="1"), replica_set("a", created="2")], ["a"]),
        ([replica_set("a"), replica_set("b")], ["b"]),
        ([replica_set("a", BOTH | {"pod-template-hash": "1"}), replica_set("b", created="2")], ["a"]),
        ([replica_set("a", replicas=1), replica_set("b", created="2")], ["a"]),
        ([replica_set("a"), elsewhere(replica_set("far", replicas=1))], ["a", "far"]),
        ([replica_set("a"), replica_set("b", replicas=1, owner="Deployment/api")], ["a", "b"]),
        ([replaced(replica_set("a", BOTH), "spec.template.spec", {}), replica_set("b", created="2")], ["b"]),
    ],
)
def test_a_paused_workload_without_pods_would_scale_its_present_revision_or_the_newest(revisions, in_use):
    found = sources(PAUSED, *revisions)
    assert [Ref.of(item).name for item in revisions if found.is_in_use(item)] == in_use


@pytest.mark.parametrize(
    ("owner", "item", "is_replaced"),
    [
        (WEB, replica_set("web-1"), True),
        (WEB, WEB, False),
        (PAUSED, replica_set("web-1"), False),
        (stateful_set(partition=2), ready_pod("db-1", OLD, "StatefulSet/db"), False),
        (stateful_set(partition=2), ready_pod("db-2", OLD, "StatefulSet/db"), True),
        (stateful_set(), body("PodTemplate", "db-7", owner="StatefulSet/db"), True),
        (stateful_set(partition=2), body("PodTemplate", "db-7", owner="StatefulSet/db"), False),
        (stateful_set(strategy="OnDelete"), body("PodTemplate", "db-7", owner="StatefulSet/db"), False),
    ],
)
def test_what_a_rollout_replaces(owner, item, is_replaced):
    assert sources(owner).is_replaced(item) == is_replaced


@pytest.mark.parametrize(
    ("owner", "item", "awaited"),
    [
        (WEB, ready_pod("p", OLD), None),
        (WEB, replaced(ready_pod("p", OLD), "metadata.deletionTimestamp", "now"), "p"),
        (WEB, replaced(body("Job.batch", "j"), "metadata.deletionTimestamp", "now"), None),
        (CRON_JOB, CRON_JOB, None),
        (CRON_JOB, body("Job.batch", "j", owner="CronJob/c"), "j"),
        (CRON_JOB, body("Job.batch", "j", owner="CronJob/c", spec={"suspend": True}), None),
        (WEB, replica_set("s"), "web"),
        (WEB | DONE, replica_set("s"), None),
        (rollout() | DONE, replica_set("s", owner="Rollout/r"), "s"),
    ],
)
def test_waiting_helps_only_for_what_goes_by_itself(owner, item, awaited):
    found = sources(owner).awaited_for(item)
    assert (found and Ref.of(found).name) == awaited


@pytest.mark.parametrize(
    ("db", "older"),
    [
        (stateful_set(), {"db-1": {"team": "stored"}}),
        (stateful_set(partition=1, update="db-1"), {"db-1": {"team": "stored"}}),
        (stateful_set(update="db-1"), {}),
        (stateful_set(strategy="OnDelete"), {}),
        # Where the revision cannot be found, nothing shows that it has the new key.
        (stateful_set(current="gone"), {"gone": OLD}),
        (stateful_set(current="far"), {"far": OLD}),
    ],
)
def test_a_stateful_set_makes_pods_from_its_older_revision_until_it_is_updated(db, older):
    revisions = revision("db-0", {}), revision("db-1", {"team": "stored"}), elsewhere(revision("far", BOTH))
    assert future_pods(db, *revisions) == {"db": BOTH} | older


@pytest.mark.parametrize(
    ("current", "name", "uid"),
    [("db-1", "db-1", "ControllerRevision/db-1"), (None, "db", "revision-of-StatefulSet/db")],
)
def test_the_older_revision_is_an_object_of_its_own_that_the_stateful_set_owns(current, name, uid):
    db = stateful_set(current=current)
    found = sources(db, revision("db-1", OLD))
    _, older = found.workloads("shop")
    assert Ref.of(older) == Ref("v1", "PodTemplate", "shop", name, uid)
    assert (found.workload_of(older), controller_of(older)["name"]) == (db, "db")


def test_future_pods_come_from_known_and_custom_templates_in_the_namespace():
    runner = body(RUNNER, "r", spec={"template": template(OLD)})
    far = elsewhere(workload("api", OLD)), elsewhere(body(RUNNER, "far", spec=runner["spec"]))
    others = ready_pod("bare", OLD), elsewhere(of_runner(ready_pod("p", OLD)))
    assert future_pods(WEB, CRON_JOB, runner, *far, *others) == {"web": BOTH, "c": BOTH, "r": OLD}


@pytest.mark.parametrize(
    ("controllers", "labels"),
    [
        ([body(RUNNER, "r", spec={"template": template(BOTH)})], BOTH),
        ([body(RUNNER, "r", spec={"template": template({"owner": "else"})})], OLD),
        ([body(RUNNER, "another", spec={"template": template(BOTH)})], OLD),
        ([elsewhere(body(RUNNER, "r", spec={"template": template(BOTH)}))], OLD),
        ([], OLD),
    ],
)
def test_a_successor_has_the_new_key_only_if_its_unknown_controller_shows_it(controllers, labels):
    pod = of_runner(ready_pod("p", BOTH))
    successor = list(sources(pod, *controllers).future_pods("shop"))[-1]
    assert successor[:5] == (Ref.of(pod), pod, OWN_LABELS, labels, labels)


@pytest.mark.parametrize(
    ("type_", "is_remade"), [("Job.batch", True), ("ReplicaSet.apps", True), ("Deployment.apps", False)]
)
def test_an_unknown_controller_is_expected_to_replace_jobs_and_replica_sets(type_, is_remade):
    pod = ready_pod("p", BOTH, f"{type_.partition('.')[0]}/w")
    assert ("p" in future_pods(pod, of_runner(workload("w", BOTH, type_=type_)))) == is_remade
    assert "p" not in future_pods(pod, workload("w", BOTH, type_=type_))


def test_a_controller_outside_any_namespace_is_found():
    cache = cache_of(elsewhere(body(RUNNER, "r", spec={"podLabels": BOTH})))
    cache.available = cache.available._replace(cluster_scoped=frozenset([RUNNER]))
    found = PodSources(MOVE, cache)
    assert [each.before for each in found.templates_of_controller(of_runner(ready_pod("p", OLD)))] == [BOTH]
    assert found.templates_of_controller(ready_pod("bare", OLD)) == []


def test_only_the_namespace_of_the_object_is_listed():
    cache = cache_of(WEB)
    cache.lists.clear()
    PodSources(MOVE, cache).template_owner(rollout())
    assert cache.wanted == [ListRequest.of("Deployment.apps", "shop")]


@pytest.mark.parametrize(
    ("type_", "may_hide"),
    [
        (RUNNER, True),
        ("Rollout.argoproj.io", False),
        ("Unheard.apps", False),
        ("Unheard.networking.k8s.io", False),
        ("PolicyReport.wgpolicyk8s.io", False),
    ],
)
def test_only_an_unknown_custom_type_may_hide_a_template(type_, may_hide):
    assert may_hide_template(type_) == may_hide


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({"spec": {"pools": [{}, {"pods": template(OLD)}]}}, ["spec.pools[1].pods.metadata.labels"]),
        ({"spec": {"podTemplate": {}}}, ["spec.podTemplate.metadata.labels"]),
        ({"spec": {"podMetadata": {}, "podLabels": OLD}}, ["spec.podMetadata.labels", "spec.podLabels"]),
        ({"spec": {"containers": [], "podLabels": OLD}}, ["spec.podLabels"]),
        ({"status": {"podLabels": OLD}}, []),
        ({"spec": {"metadata": {"podLabels": OLD}, "openAPIV3Schema": {"podLabels": OLD}}}, []),
    ],
)
def test_where_a_custom_resource_keeps_the_labels_of_its_pods(fields, found):
    runner = body(RUNNER, "r", **fields)
    assert [(each.field, each.before) for each in pod_templates_in(runner)] == [
        (field, labels_at(runner, field)) for field in found
    ]
