"""`--migrate`, on a store in memory, where no controller runs, and on files."""

import pytest

from kubectl_safelabel.core.kinds.known_kinds import NODE_LABELS, TEMPLATE_LABELS
from kubectl_safelabel.core.objects import OWN_LABELS, replaced
from kubectl_safelabel.migrate import waiting
from tests.support.bodies import body, configmap, machine, machine_set, node, ready_pod, service, workload
from tests.support.in_process import run
from tests.support.workloads import match, template

OLD, NEW, ID = {"team": "pay"}, {"owner": "pay"}, {"id": "web"}
MIGRATE = "--migrate team=owner --yes"
SELECTOR = "spec.selector"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.001)


def rows(ran):
    return [(row["step"], row["object"]["name"], row["key"], row["result"]) for row in ran.report["results"]]


def revision(labels, **pod_spec):
    """The ReplicaSet of the Deployment `web`, and its one pod."""
    spec = {"replicas": 1, "template": template(labels, **pod_spec)}
    replica_set = body("ReplicaSet.apps", "web-1", labels, "Deployment/web", spec=spec)
    return replica_set, ready_pod("web-1-a", labels, "ReplicaSet/web-1", **pod_spec)


def skipped(ran):
    return {
        (row["object"]["name"], row["step"]): row["reason"]
        for row in ran.report["results"]
        if row["result"] == "skipped"
    }


@pytest.mark.parametrize("words", ["", "--dry-run"])
def test_three_steps_each_with_a_record_of_its_own(store, words):
    store.add(ready_pod("a", OLD), service("web", OLD), configmap("other", x="y"))
    ran = run(f"{MIGRATE} {words}")
    assert (ran.code, ran.codes) == (0, [])
    assert rows(ran) == [
        (1, "a", "owner", "added"),
        (2, "web", "owner", "added"),
        (2, "web", "team", "removed"),
        (3, "a", "team", "removed"),
    ]
    assert store.written == ([] if words else ["pod/a", "service/web", "pod/a"])
    for step in reversed([] if words else ran.report["steps"]):
        assert run(f"--undo {step['id']}").code == 0
    assert store.labels("pod/a") == store.labels("service/web", SELECTOR) == OLD


def test_it_goes_on_from_any_state_and_goes_back(store):
    store.add(ready_pod("a", OLD | NEW), ready_pod("b", NEW), service("web", NEW))
    assert rows(run(MIGRATE)) == [(3, "a", "team", "removed")]
    again = run(MIGRATE)
    assert (again.code, again.report["changed"], again.report["steps"]) == (0, False, [])
    assert run("--migrate owner=team --yes").code == 0
    assert store.labels("pod/b") == store.labels("service/web", SELECTOR) == OLD


@pytest.mark.parametrize(
    ("words", "change", "reason"),
    [
        ("--migrate team=owner", lambda store: None, "add --yes"),
        (MIGRATE, lambda store: store.add(configmap("c", team="pay", owner="ops")), "--overwrite"),
        (MIGRATE, lambda store: store.denied.add("service/web"), "denied"),
        (MIGRATE, lambda store: store.add(service("web", OLD | {"owner": "ops"})), "already holds"),
        ("--migrate team=a/b/c --yes", lambda store: None, "NEW"),
        ("--migrate team:pay=team:ops --yes", lambda store: None, "--migrate team-migrating:ops=team:ops"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(store, words, change, reason):
    store.add(ready_pod("a", OLD), service("web", OLD))
    change(store)
    ran = run(words)
    assert (ran.code, store.written) == (1, [])
    assert any(reason in row["reason"] for row in ran.report["results"] if row["result"] == "rejected")


@pytest.mark.parametrize(
    "words",
    [
        "a=b",
        "--for pods",
        "--partial",
        "--rename a=b",
        "--in-place",
        "-o yaml",
        "--in-place -f x --timeout 1m",
    ],
)
def test_wrong_usage(words):
    assert run(f"{MIGRATE} {words}", None).code == 2


def test_targets_leave_unrelated_users_of_the_key_alone(store):
    store.add(
        ready_pod("a", OLD),
        service("web", OLD),
        ready_pod("b", {"team": "ops"}),
        service("ops", {"team": "ops"}),
    )
    assert run(f"{MIGRATE} pod/a").code == 0
    assert set(store.written) == {"pod/a", "service/web"}


def test_a_selector_that_would_match_differently_stays_and_says_why(store):
    store.add(ready_pod("a", OLD), ready_pod("b", OLD), service("web", OLD))
    ran = run(f"{MIGRATE} pod/a")
    assert (ran.code, store.labels("pod/a"), store.labels("service/web", SELECTOR)) == (4, OLD | NEW, OLD)
    assert skipped(ran) == {
        ("web", 2): "the new key is missing from pod/b",
        ("a", 3): "service/web still selects by it",
    }
    assert run(f"{MIGRATE} pod/a").code == 1
    store.add(ready_pod("b", NEW))
    assert skipped(run(MIGRATE))["web", 2] == "it would also select pod/b"


def test_a_reader_in_another_namespace_keeps_the_old_key(store):
    peer = {"podSelector": match(**OLD), "namespaceSelector": {}}
    policy = body(
        "NetworkPolicy.networking.k8s.io", "far", namespace="far", spec={"ingress": [{"from": [peer]}]}
    )
    store.add(ready_pod("a", OLD), configmap("c", **OLD), policy)
    ran = run(MIGRATE)
    assert (ran.code, store.labels("configmap/c"), list(skipped(ran))) == (4, NEW, [("a", 3)])
    assert "far in far" in skipped(ran)["a", 3]
    assert (run(f"{MIGRATE} -A").code, store.labels("pod/a")) == (0, NEW)


def test_pods_that_no_rollout_replaces_are_labeled_directly(store):
    on_delete = workload("db", ID, ID | OLD, "StatefulSet.apps", updateStrategy={"type": "OnDelete"})
    paused = workload("web", {"a": "b"}, {"a": "b"} | OLD, paused=True)
    replica_set = body(
        "ReplicaSet.apps", "web-1", OLD, "Deployment/web", spec={"template": template({"a": "b"} | OLD)}
    )
    store.add(on_delete, ready_pod("db-0", ID | OLD, "StatefulSet/db"))
    store.add(paused, replica_set, ready_pod("web-1-a", {"a": "b"} | OLD, "ReplicaSet/web-1"))
    assert run(MIGRATE).code == 0
    assert store.labels("pod/db-0") == ID | NEW
    assert (
        store.labels("pod/web-1-a") == store.labels("replicaset/web-1", TEMPLATE_LABELS) == {"a": "b"} | NEW
    )


def test_a_machine_sets_labels_move_on_its_machines_and_their_nodes(store):
    store.add(
        machine_set("s", OLD), machine("m", OLD, "n", "MachineSet/s"), node("n", OLD), node("other", OLD)
    )
    assert run(f"{MIGRATE} machineset/s").code == 0
    assert (store.labels("machine/m", NODE_LABELS), store.labels("node/n"), store.labels("node/other")) == (
        NEW,
        NEW,
        OLD,
    )


def test_a_rollout_that_does_not_finish_stops_it_at_step_one(store):
    store.add(workload("web", ID, ID | OLD), *revision(ID | OLD), service("web", OLD))
    assert [row[0] for row in rows(run(f"{MIGRATE} --dry-run"))] == [1, 2, 2, 3]
    ran = run(f"{MIGRATE} --timeout 10ms")
    assert (ran.code, ran.codes[-1], store.written) == (4, "stuck", ["deployment/web"])
    assert "deployment.apps/web" in ran.err
    assert "Step 1, to copy the key: 1 label on 1 object, and 1 rollout." in ran.err


@pytest.mark.parametrize("words", ["", "--dry-run"])
def test_an_immutable_selector_keeps_its_labels(store, words):
    store.add(replaced(workload("web", OLD, replicas=0), OWN_LABELS, OLD))
    ran = run(f"{MIGRATE} {words}")
    assert (ran.code, "immutable-selector" in ran.codes, list(skipped(ran))) == (
        4,
        True,
        [("web", 2), ("web", 3)],
    )
    assert store.labels("deployment/web") == (OLD if words else OLD | NEW)


def test_a_harm_that_the_plan_did_not_show_stops_the_run(store):
    recreated = workload("web", ID, ID | OLD | NEW, strategy={"type": "Recreate"}, replicas=0)
    store.add(ready_pod("a", OLD), recreated, *revision(ID | OLD | NEW))
    store.before_write = lambda _: store.add(service("late", ID))
    ran = run(MIGRATE)
    assert (ran.code, ran.disruptive, store.labels("pod/a")) == (4, ["service-endpoints"], OLD | NEW)
    assert run(MIGRATE + " --timeout 1ms").results[:2] == ["removed", "removed"]


def test_a_label_that_is_put_back_stops_the_run(store):
    store.add(configmap("c", **OLD), configmap("d", **OLD))
    store.before_write = lambda name: name == "configmap/d" and store.add(configmap("c", **OLD))
    ran = run(MIGRATE)
    assert (ran.code, ran.codes) == (4, ["stuck"])


def test_what_helm_deploys_belongs_in_git(store):
    store.add(replaced(configmap("c", **OLD), "metadata.annotations", {"meta.helm.sh/release-name": "web"}))
    ran = run(f"{MIGRATE} --fail-on owned-label")
    assert (ran.code, store.written, "belongs in Git" in ran.err) == (1, [], True)


def test_a_key_and_its_value_move_together(store):
    store.add(
        ready_pod("a", {"role": "master"}),
        ready_pod("b", {"role": "worker"}),
        service("web", {"role": "master"}),
    )
    assert run("--migrate role:master=x.io/leader: --yes").code == 0
    assert store.labels("pod/a") == store.labels("service/web", SELECTOR) == {"x.io/leader": ""}
    assert store.labels("pod/b") == {"role": "worker"}


def test_its_report_is_no_plan(store, tmp_path):
    store.add(configmap("c", **OLD))
    (tmp_path / "plan.json").write_text(run(f"{MIGRATE} --dry-run").out)
    assert (run("--apply plan.json").codes, store.written) == (["bad-report"], [])
