"""Copies and renames on a cluster."""

import pytest

from tests.support.workloads import deployment, pod, service

OLD = {"team": "pay"}


@pytest.mark.parametrize(
    "words",
    [
        "pod a --rename team=x.io/team",
        "svc web --for selectors --rename team=x.io/team",
        "pod/a svc/web --for self,selectors --rename team=x.io/team",
    ],
)
def test_a_shortcut_is_stopped_and_the_migration_that_it_suggests_works(kube, relay, words):
    paths = [service(kube, "web", OLD), pod(kube, "a", OLD)]
    done = kube.report(f"{words} --partial")
    assert (done.code, relay.seen("write")) == (1, [])
    fix = next(f["suggestion"] for f in done.report["findings"] if f["code"] == "selection-changed")
    assert kube.run(f"{fix[fix.index('--migrate') :]} --yes").code == 0
    assert (kube.get(paths[0])["spec"]["selector"], kube.labels(paths[1])) == ({"x.io/team": "pay"},) * 2


def test_selectors_that_stand_in_for_each_other_are_one_finding(kube):
    pod(kube, "a", OLD)
    peers = [{"podSelector": {"matchLabels": labels}} for labels in ({"other": "1"}, OLD)]
    kube.create(
        "networking.k8s.io/v1", "NetworkPolicy", "p", spec={"podSelector": {}, "ingress": [{"from": peers}]}
    )
    done = kube.report("pod/a netpol/p --for self,selectors --rename team=new")
    assert (done.code, done.findings.count(("disruptive", "selection-changed"))) == (1, 1)


def test_one_write_carries_all_of_an_objects_fields(kube, relay):
    path = deployment(kube, "web", {"app": "web"}, OLD | {"app": "web"})
    kube.relabel(path, {"team": "ops"})
    kube.configmap("c", OLD)
    done = kube.run("deploy/web cm/c --for self,pods --rename team=new")
    body = kube.get(path)
    assert (kube.labels(path), body["spec"]["template"]["metadata"]["labels"]) == (
        {"new": "ops"},
        {"app": "web", "new": "pay"},
    )
    assert (sorted(request.name for request in relay.seen("write")), done.out.split()[1]) == (
        ["c", "web"],
        "FIELD",
    )
    assert (kube.run("--undo").code, kube.labels(path)) == (0, {"team": "ops"})


@pytest.mark.parametrize("step", ["rehearsal", "write"])
@pytest.mark.parametrize(
    ("verb", "theirs", "labels"),
    [("copy", "ops", {"team": "ops", "new": "ops"}), ("rename", "ops", {"new": "ops"}), ("rename", None, {})],
)
def test_a_stale_value_is_never_written(kube, relay, step, verb, theirs, labels):
    path = kube.configmap("c", OLD | {"x": "1"})
    relay.before_first(step, lambda: kube.relabel(path, {"team": theirs}))
    assert (kube.run(f"cm c --{verb} team=new").code, kube.labels(path)) == (0, labels | {"x": "1"})


def test_a_renames_rows_fall_together_under_partial(kube):
    path = kube.configmap("c", OLD)
    done = kube.report("--batch - --partial", stdin="cm c --rename team=banned\ncm c x=1 --for self")
    assert (done.code, done.results, kube.labels(path)) == (
        4,
        ["added", "rejected", "rejected"],
        OLD | {"x": "1"},
    )


def test_every_fault_is_named_with_no_cluster(shell):
    done = shell.report("node/x --rename a=a --copy b=B_.io/c --rename 'c.io/*=d' ok=1")
    assert (done.code, done.results) == (1, ["skipped", "rejected", "rejected", "rejected"])
    assert shell.run("svc/x --for selectors --copy a=b").code == 2


@pytest.mark.parametrize("move", ["team:pay=team:paid", "team:pay=new:paid"])
def test_a_value_that_changes_meanwhile_does_not_move(kube, relay, move):
    path = kube.configmap("c", OLD)
    relay.before_first("write", lambda: kube.relabel(path, {"team": "ops"}))
    assert (kube.run(f"cm c --rename {move} --overwrite").code, kube.labels(path)) == (0, {"team": "ops"})


@pytest.mark.parametrize(
    ("words", "selector"),
    [
        (
            "--rename env:Prod=env:prod",
            {"matchExpressions": [{"key": "env", "operator": "In", "values": ["prod"]}]},
        ),
        (
            "--rename env:Prod=tier:a",
            {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["a"]}]},
        ),
        ("color=green", {"matchLabels": {"color": "green"}}),
    ],
)
def test_values_in_a_selector_are_stored_and_undone(kube, words, selector):
    first = {"matchExpressions": [{"key": "env", "operator": "In", "values": ["Prod"]}]}
    path = kube.create("policy/v1", "PodDisruptionBudget", "b", spec={"selector": first, "minAvailable": 1})
    assert (kube.run(f"pdb/b --for selectors {words}").code, kube.get(path)["spec"]["selector"]) == (
        0,
        first | selector,
    )
    assert (kube.run("--undo").code, kube.get(path)["spec"]["selector"]) == (0, first)
