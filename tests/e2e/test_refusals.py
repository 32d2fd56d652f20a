"""What the server refuses, warns of or stores, and what `--partial` and dry runs make of it."""

import pytest


def test_admission_lands_on_the_label_that_it_concerns(kube):
    path = kube.configmap("c")
    done = kube.report("cm c a=1 banned=1 b=2")
    assert (done.code, done.results, kube.labels(path)) == (1, ["skipped", "rejected", "skipped"], {})
    assert done.rows[1]["reason"].count("that is not allowed here") == 1


def test_rbac_lands_on_the_object_that_it_concerns(kube):
    kube.configmaps(2)
    kube.allow("alice", ["list"])
    kube.allow("alice", ["patch"], resourceNames=["c0000"])
    done = kube.report("cm --all a=1 --as alice")
    assert (done.code, done.results) == (1, ["skipped", "rejected"])
    assert 'User "alice" cannot patch resource "configmaps"' in done.rows[1]["reason"]
    assert kube.report("cm c0000 a=1 --as alice").results == ["rejected"]
    assert kube.report("secrets --all a=1 --as alice").findings == [("error", "forbidden")]
    assert kube.all_labels() == {"c0000": {}, "c0001": {}}


def test_partial_writes_the_rest_as_its_dry_run_foretold(kube):
    kube.configmap("a")
    kube.configmap("b", {"frozen": "1"})
    words = "cm a b missing ok=1 banned=1 bad=a/b --partial"
    rehearsed = kube.report(f"{words} --dry-run=server")
    assert kube.all_labels()["a"] == {}
    done = kube.report(words)
    assert (done.code, done.results) == (4, ["added", *["rejected"] * 5, "failed", "failed", "rejected"])
    assert (rehearsed.code, rehearsed.rows) == (done.code, done.rows)
    assert kube.all_labels() == {"a": {"ok": "1"}, "b": {"frozen": "1"}}


def test_without_a_rehearsal_the_first_refusal_stops_the_writes(kube, relay):
    for name in "abc":
        kube.configmap(name, {"frozen": "1"} if name == "b" else None)
    done = kube.report("cm --all x=1 --no-preflight --concurrency=1")
    assert (done.code, done.results) == (4, ["added", "rejected", "skipped"])
    assert (relay.seen("rehearsal"), len(relay.seen("write"))) == ([], 2)


@pytest.mark.parametrize(
    ("mode", "detail", "rehearsals"), [("client", "dry run", 0), ("server", "server dry run", 1)]
)
def test_a_dry_run_says_so_on_each_row_that_would_change(kube, relay, mode, detail, rehearsals):
    path = kube.configmap("c", {"same": "1"})
    done = kube.run(f"cm c a=1 same=1 --dry-run={mode} --no-headers")
    assert [line.split(None, 5)[2:] for line in done.out.splitlines()] == [
        ["added", "<none>", "1", detail],
        ["unchanged", "1", "1"],
    ]
    assert (done.code, kube.labels(path), len(relay.seen("rehearsal"))) == (0, {"same": "1"}, rehearsals)


def test_a_server_warning_is_shown_once_and_can_stop_the_run(kube):
    kube.configmaps(3)
    stopped = kube.report("cm --all outdated=1 --warnings-as-errors --partial")
    assert (stopped.code, stopped.results) == (1, ["skipped"] * 3)
    done = kube.run("cm --all outdated=1")
    assert (done.code, done.err.count('a "better" label exists'), done.err.splitlines()[-1]) == (
        0,
        1,
        "3 added",
    )


def test_resource_version(kube, relay):
    path = kube.configmap("c")
    version = kube.get(path)["metadata"]["resourceVersion"]
    relay.before_first("write", lambda: kube.relabel(path, {"other": "1"}))
    done = kube.report(f"cm c a=1 --resource-version={version}")
    assert (done.code, done.results, kube.labels(path)) == (1, ["failed"], {"other": "1"})
    version = kube.get(path)["metadata"]["resourceVersion"]
    assert kube.report(f"cm c a=1 --resource-version={version}").results == ["added"]
    assert kube.run(f"cm c d a=1 --resource-version={version}").code == 2


@pytest.mark.parametrize(
    ("flags", "manager"), [("", "kubectl-safelabel"), ("--field-manager 'a&b=c'", "a&b=c")]
)
def test_field_manager(kube, flags, manager):
    path = kube.configmap("c", data={"k": "v"})
    kube.run(f"cm c a=1 {flags}")
    assert manager in [entry["manager"] for entry in kube.get(path)["metadata"]["managedFields"]]
