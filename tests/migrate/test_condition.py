"""The condition that guards a migration, on objects in memory."""

import random

import pytest

from kubectl_safelabel.core.labels.key_moves import parse_migration
from kubectl_safelabel.core.objects import Ref, labels_at, replaced
from kubectl_safelabel.core.plan.patch import patched
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.migrate.plan.scope import MigrationScope
from kubectl_safelabel.migrate.plan.steps import Migration
from tests.support.bodies import body, node, ready_pod, service, workload
from tests.support.in_process import run
from tests.support.workloads import affinity, match, template

OLD, NEW, ID = {"team": "pay"}, {"owner": "pay"}, {"id": "web"}
BOTH = OLD | NEW
DONE = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}
SERVICE = service("web", OLD)


def migration(*bodies, targets=None, unread=(), namespace="shop", **more):
    cache = ObjectCache()
    cache.fill_with(bodies)
    cache.unread |= dict.fromkeys(unread, "you may not list them")
    scope = MigrationScope(namespace, targets and frozenset(map(Ref.of, targets)))
    return Migration(parse_migration("team=owner"), scope, cache, **more)


def held(found):
    """The name of each object whose write is not made, by step, with the reason."""
    return {(write.step, Ref.of(write.body).name): write.obstacle.reason for write in found.kept}


def awaited(found):
    return sorted(Ref.of(item).name for item in found.awaited())


def replica_set(name, labels, replicas, created="1", owner="Deployment/web"):
    made = body(
        "ReplicaSet.apps", name, labels, owner, spec={"replicas": replicas, "template": template(labels)}
    )
    return replaced(made, "metadata.creationTimestamp", created)


def stateful_set(partition, current):
    strategy = {"rollingUpdate": {"partition": partition}}
    made = workload("db", ID, ID | BOTH, "StatefulSet.apps", updateStrategy=strategy)
    return made | {"status": DONE | {"currentRevision": current, "updateRevision": "db-2"}}


def revision(name, labels):
    return body("ControllerRevision.apps", name, data={"spec": {"template": template(labels)}})


def custom(name, **spec):
    return body("Runner.example.com", name, spec=spec)


def its_pod(labels):
    pod = ready_pod("r-0", labels, "Runner/r")
    return replaced(pod, "metadata.ownerReferences[0].apiVersion", "example.com/v1")


def terminating(pod):
    return replaced(pod, "metadata.deletionTimestamp", "2026-01-01T00:00:00Z")


def job(labels, owner=None, **fields):
    return body("Job.batch", "j", None, owner, spec={"template": template(labels)}, **fields)


CRON_JOB = body("CronJob.batch", "c", spec={"jobTemplate": {"spec": {"template": template(BOTH)}}})
WEB = workload("web", ID, ID | BOTH)


@pytest.mark.parametrize(
    ("others", "culprit", "waits_for"),
    [
        ([stateful_set(1, "db-1"), revision("db-1", ID | OLD)], "controllerrevision.apps/db-1", []),
        ([stateful_set(1, "unreadable")], "controllerrevision.apps/unreadable", []),
        ([terminating(ready_pod("a", OLD))], "pod/a", ["a"]),
        ([WEB, replica_set("web-1", ID | OLD, 1)], "replicaset.apps/web-1", ["web"]),
        ([job(OLD)], "job.batch/j", []),
        ([CRON_JOB, job(OLD, "CronJob/c")], "job.batch/j", ["j"]),
        ([custom("r", template=template(OLD))], "runner.example.com/r", []),
        ([custom("r", podMetadata={"labels": OLD})], "runner.example.com/r", []),
        ([custom("r", pools=[{"podLabels": OLD}])], "runner.example.com/r", []),
        ([custom("r", template=template(BOTH)), its_pod(OLD)], "pod/r-0", []),
        ([custom("r"), its_pod(BOTH)], "the pod that would replace pod/r-0", []),
        ([its_pod(BOTH)], "the pod that would replace pod/r-0", []),
    ],
)
def test_a_selector_stays_while_a_pod_that_exists_or_could_be_made_lacks_the_new_key(
    others, culprit, waits_for
):
    found = migration(SERVICE, *others)
    assert culprit in held(found)[2, "web"]
    assert awaited(found) == waits_for


@pytest.mark.parametrize(
    "others",
    [
        [stateful_set(1, "db-2"), revision("db-2", ID | BOTH), revision("db-1", ID | OLD)],
        [stateful_set(0, "db-2"), revision("db-1", ID | OLD)],
        [WEB | {"status": DONE}, replica_set("web-1", ID | OLD, 0)],
        [replica_set("web-1", ID | OLD | {"pod-template-hash": "1"}, 0, owner=None)],
        [job(OLD, status={"completionTime": "then"})],
        [replaced(ready_pod("a", OLD, "Job/gone"), "status.phase", "Failed")],
        [custom("r", template=template(BOTH)), its_pod(BOTH)],
        [replaced(ready_pod("a", OLD), "metadata.namespace", "other")],
    ],
)
def test_records_of_the_past_and_other_namespaces_hold_nothing_back(others):
    step = migration(SERVICE, *others).next_step()
    assert (step.number, [target.ref.name for target in step.targets]) == (2, ["web"])


def test_a_paused_deployment_at_zero_would_scale_up_its_newest_replica_set():
    paused = workload("web", ID, ID | BOTH, paused=True, replicas=0)
    sets = replica_set("web-1", ID | OLD, 0, "1"), replica_set("web-2", ID | OLD, 0, "2")
    step = migration(SERVICE, paused, *sets).next_step()
    assert (step.number, [target.ref.name for target in step.targets]) == (1, ["web-2"])
    assert migration(SERVICE, paused, *sets, replica_set("web-0", ID | BOTH, 0, "0")).next_step().number == 2


@pytest.mark.parametrize(
    "reader",
    [
        ready_pod("p", {}, nodeSelector=OLD),
        terminating(ready_pod("p", {}, affinity=affinity(("team", "Exists")))),
        ready_pod("p", {}, topologySpreadConstraints=[{"topologyKey": "team"}]),
        replaced(ready_pod("p", {}, nodeSelector=OLD), "metadata.namespace", "other"),
        body(
            "PersistentVolume",
            "p",
            spec={"nodeAffinity": {"required": {"nodeSelectorTerms": [match(**OLD)]}}},
        ),
    ],
)
def test_a_node_keeps_the_key_while_anything_still_selects_by_it(reader):
    found = migration(target := node("n", BOTH), reader, targets=[target])
    assert (found.next_step(), "/p" in held(found)[3, "n"]) == (None, True)


def test_a_webhook_on_pods_counts_for_the_pods_of_a_template():
    hook = {"objectSelector": match(**OLD), "rules": [{"apiGroups": [""], "resources": ["pods"]}]}
    hooks = body("ValidatingWebhookConfiguration.admissionregistration.k8s.io", "w", webhooks=[hook])
    assert list(held(migration(CRON_JOB, hooks))) == [(3, "c")]


def test_an_expression_that_cannot_be_evaluated_keeps_the_key():
    conditions = [{"expression": "object.metadata.labels.team == 'x'"}]
    policy = body(
        "ValidatingAdmissionPolicy.admissionregistration.k8s.io", "v", spec={"matchConditions": conditions}
    )
    assert list(held(migration(ready_pod("a", BOTH), policy))) == [(3, "a")]


def test_the_new_key_is_not_added_where_a_selector_would_notice_unless_that_repairs_it():
    bodies = ready_pod("a", OLD), service("theirs", NEW)
    assert list(held(migration(*bodies))) == [(1, "a"), (3, "a")]
    repair = migration(*bodies, was_moved=lambda _: True)
    assert (repair.next_step().number, [ref.name for ref in repair.repaired]) == (1, ["theirs"])


def test_a_selector_that_was_put_back_is_repaired_only_on_evidence():
    half_done = SERVICE, ready_pod("a", BOTH), ready_pod("b", NEW)
    assert held(migration(*half_done))[2, "web"] == "it would also select pod/b"
    for found in (migration(*half_done, was_moved=lambda _: True), migration(SERVICE, ready_pod("b", NEW))):
        assert (found.next_step().number, [ref.name for ref in found.repaired]) == (2, ["web"])


def test_a_selector_stays_if_what_it_could_match_cannot_be_listed():
    found = migration(SERVICE, ready_pod("a", BOTH), unread=[ListRequest.of("Pod", "shop")])
    assert "cannot see" in held(found)[2, "web"]


@pytest.mark.parametrize("seed", range(150))
def test_no_single_write_changes_a_match(seed):
    def some_labels():
        return {
            key: chance.choice("ab")
            for key in ("team", "owner")
            if chance.random() < (0.8 if key == "team" else 0.2)
        }

    def is_matched(expression, labels):
        has_it = expression["key"] in labels and labels[expression["key"]] in expression.get("values", "ab")
        return has_it == (expression["operator"] in ("In", "Exists"))

    def matches():
        return {
            (policy, pod)
            for policy in policies
            for pod in pods
            if is_matched(
                objects[policy]["spec"]["podSelector"]["matchExpressions"][0], labels_at(objects[pod])
            )
        }

    chance, objects = random.Random(seed), {}
    pods, policies = [f"pod{n}" for n in range(4)], [f"policy{n}" for n in range(3)]
    objects |= {name: ready_pod(name, some_labels()) for name in pods}
    for name in policies:
        operator = chance.choice(["In", "NotIn", "Exists", "DoesNotExist"])
        expression = {"key": chance.choice(["team", "team", "owner"]), "operator": operator}
        expression |= {"values": [chance.choice("ab")]} if "In" in operator else {}
        spec = {"podSelector": {"matchExpressions": [expression]}}
        objects[name] = body("NetworkPolicy.networking.k8s.io", name, spec=spec)
    first = matches()
    while (step := (found := migration(*objects.values())).next_step()) and not found.repaired:
        target = chance.choice(step.targets)
        objects[target.ref.name] = patched(
            target.body, {(edit.field, edit.key): edit.value for edit in target.intents}
        )
        assert matches() == first


def test_nodes_that_are_not_targets_get_a_command(store):
    store.add(node("n", OLD), body("Namespace", "shop", OLD))
    ran = run("--migrate team=owner --yes")
    (finding,) = ran.report["findings"]
    assert finding["suggestion"] == "kubectl safelabel --migrate team=owner -A node/n namespace/shop"
    assert (ran.code, "Nothing is left to migrate" in ran.err) == (0, False)


def test_the_plan_for_a_node_names_what_brings_the_key_back(store):
    tainted = node("n", OLD | {"cloud.google.com/gke-nodepool": "blue"}) | {
        "spec": {"taints": [{"key": "team"}]}
    }
    pool = body("NodePool.karpenter.sh", "green", spec={"template": {"metadata": {"labels": OLD}}})
    store.add(tainted, pool, ready_pod("p", {}, tolerations=[{"key": "team"}]))
    said = run("--migrate team=owner node/n --dry-run").err
    assert all(
        name in said for name in ('node pool "blue"', "karpenter.sh/green", "a taint", "pod/p: a toleration")
    )


def test_the_history_shows_that_a_selector_was_put_back(store):
    store.add(ready_pod("a", OLD), SERVICE)
    assert run("--migrate team=owner --yes").code == 0
    store.add(SERVICE, ready_pod("b", BOTH))
    assert (
        run("--migrate team=owner --yes pods -l team").code,
        store.labels("service/web", "spec.selector"),
    ) == (0, NEW)
