"""Copies and renames on a cluster."""

import re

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
def test_a_shortcut_is_stopped_and_the_commands_that_it_gives_work(kube, relay, words):
    paths = [service(kube, "web", OLD), pod(kube, "a", OLD)]
    done = kube.report(f"{words} --partial")
    assert (done.code, relay.seen("write")) == (1, [])
    fix = next(f["suggestion"] for f in done.report["findings"] if f["code"] == "selection-changed")
    for command in re.findall(r"kubectl safelabel ([^&;]*)", fix):
        assert kube.run(command).code == 0
    assert (kube.get(paths[0])["spec"]["selector"], kube.labels(paths[1])) == ({"x.io/team": "pay"},) * 2


@pytest.mark.parametrize("selects_by", [{"app": "web"}, OLD])
def test_one_safe_order_takes_in_every_holder_and_spares_the_rest(kube, selects_by):
    readers = [service(kube, name, OLD) for name in ("one", "two")]
    workload = deployment(kube, "web", selects_by, OLD | {"app": "web"}, paused=True)
    pods = [pod(kube, "a", OLD), pod(kube, "b", OLD), pod(kube, "other", {"team": "ops"})]
    found = kube.report("pod/a --rename team=new").report["findings"]
    fix, again = (
        f["suggestion"]
        for f in found
        if f["code"] == "selection-changed" and f["object"]["kind"] == "Service"
    )
    for command in re.findall(r"kubectl safelabel ([^&;]*)", fix):
        assert kube.run(command).code == 0, command
    left = {"new": "pay"} | (OLD if selects_by == OLD else {})
    assert (again, [kube.get(path)["spec"]["selector"] for path in readers]) == (None, [{"new": "pay"}] * 2)
    assert [kube.labels(path) for path in pods] == [left, left, {"team": "ops"}]
    assert kube.get(workload)["spec"]["template"]["metadata"]["labels"] == left | {"app": "web"}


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
    assert shell.run("svc/x --for selectors a=1").code == 2
