"""The flow of an edit, on a store in memory."""

import random

import pytest

from kubectl_safelabel.core.objects import labels_at, replaced
from kubectl_safelabel.core.report.errors import Unreachable
from tests.support.bodies import body, configmap, machine, machine_set, node, ready_pod, service, workload
from tests.support.in_process import run


@pytest.fixture
def two(store):
    store.add(configmap("a"), configmap("b", team="ops"))
    return store


def test_all_edits_to_an_object_are_one_write(store):
    store.add(configmap("a", old="1", gone="1"))
    assert run("cm/a new=1 old=2 gone- --overwrite").results == ["added", "modified", "removed"]
    assert (store.written, store.labels("configmap/a")) == (["configmap/a"], {"new": "1", "old": "2"})


@pytest.mark.parametrize(
    ("words", "results"),
    [
        pytest.param("cm a b team=pay", ["skipped", "rejected"], id="needs-overwrite"),
        pytest.param("cm a missing team=pay", ["skipped", "failed"], id="missing-object"),
        pytest.param("cm a team=pay bad=a/b", ["skipped", "rejected"], id="invalid-value"),
    ],
)
def test_one_refusal_writes_nothing(two, words, results):
    done = run(words)
    assert (done.code, done.results, two.written) == (1, results, [])


def test_a_refusal_in_the_rehearsal_writes_nothing(two):
    two.denied = {"configmap/b"}
    assert (run("cm a b tier=front").results, two.written) == (["skipped", "rejected"], [])


def test_partial_writes_the_rest(two):
    done = run("cm a b team=pay --partial")
    assert (done.code, done.results, two.written) == (4, ["added", "rejected"], ["configmap/a"])


def test_a_failed_write_stops_the_run(two):
    two.add(configmap("c"))
    two.failing = {"configmap/b"}
    done = run("cm a b c tier=front")
    assert (done.code, done.results) == (4, ["added", "failed", "skipped"])


@pytest.mark.parametrize("mode", ["client", "server"])
def test_a_dry_run_writes_nothing(two, mode):
    done = run(f"cm a tier=front --dry-run={mode}")
    assert (done.code, done.results, two.written, done.report["record"]) == (0, ["added"], [], None)


@pytest.mark.parametrize(
    ("flag", "code"), [("--dry-run=client", 0), ("--dry-run=server", 1), ("--no-preflight", 0)]
)
def test_which_runs_rehearse(two, flag, code):
    two.denied = {"configmap/a"}
    assert run(f"cm a tier=front {flag}").code == code


def test_a_label_that_admission_would_rewrite_is_not_written(two):
    two.admission = lambda body: replaced(body, "metadata.labels.tier", "other")
    assert (run("cm a tier=front").results, two.written) == (["overridden"], [])


def test_a_label_that_admission_adds_is_reported(two):
    two.admission = lambda body: replaced(body, "metadata.labels.audited", "yes")
    report = run("cm a tier=front").report
    assert [(other["key"], other["after"]) for other in report["alsoChanged"]] == [("audited", "yes")]


def test_a_resource_version_is_for_one_object(two):
    assert run("cm a b tier=front --resource-version=7").code == 2


def test_another_resource_version_fails_the_edit(store):
    store.add(replaced(configmap("a"), "metadata.resourceVersion", "8"))
    assert run("cm a tier=front --resource-version=7").results == ["failed"]


def test_what_passes_labels_on_is_written_before_what_gets_them(store):
    store.add(node("x"), machine("m", {}, "x"), machine_set("s", {}))
    run("node/x machine/m machineset/s --for self,nodes pool=a")
    assert store.written == ["machineset/s", "machine/m", "node/x"]


def test_pods_that_join_a_service_are_written_before_those_that_leave(store, tmp_path):
    store.add(ready_pod("old", {"live": "yes"}), ready_pod("new", {}), service("web", {"live": "yes"}))
    (tmp_path / "swap").write_text("pod/old live-\npod/new live=yes\n")
    assert (run("--batch swap").code, store.written) == (0, ["pod/new", "pod/old"])


def test_a_template_must_go_on_matching_its_own_selector(store):
    store.add(workload("web", {"app": "web"}))
    assert run("deploy/web --for pods app-").results == ["rejected"]


@pytest.mark.parametrize(
    ("target", "words", "code"),
    [
        pytest.param(
            workload("web", {"app": "web"}), "deploy/web --for pods a=b", "handed-on", id="template"
        ),
        pytest.param(workload("web", {"app": "web"}), "deploy/web app=b", "not-handed-on", id="workload"),
        pytest.param(machine("m", {"a": "b"}), "machine/m --for nodes a-", "stays-on-node", id="machine"),
    ],
)
def test_a_note_says_what_follows_for_pods_and_nodes(store, target, words, code):
    store.add(target)
    assert code in run(words).codes


def test_an_invalid_key_can_be_removed_from_a_template_that_holds_it(store):
    store.add(machine("m", {"a b": "c"}))
    assert run("machine/m --for nodes 'a b-'").results == ["removed"]


def test_listing_gives_each_label_sorted(store):
    store.add(configmap("a", z="1", b=""))
    assert run("cm/a --list", output=None).out == "b=\nz=1\n"


def test_listing_a_missing_object_is_an_error(store):
    assert run("cm/a --list").codes == ["no-such-object"]


def test_a_random_run_is_all_or_nothing_and_its_undo_restores_everything(store):
    rng, outcomes = random.Random(18), set()
    for _ in range(60):
        store.add(*(body("ConfigMap", name, {rng.choice("xyz"): rng.choice("12")}) for name in "abc"))
        before = [labels_at(own) for own in store.objects.values()]
        edits = " ".join(key + rng.choice(["=1", "=2", "-"]) for key in rng.sample("xyz", 2))
        done = run(f"cm --all {edits}")
        outcomes.add((done.code, done.report["changed"]))
        if done.report["changed"]:
            assert run("--undo").code == 0
        assert [labels_at(own) for own in store.objects.values()] == before
    assert {(0, True), (1, False)} <= outcomes <= {(0, True), (0, False), (1, False)}


def test_a_cluster_that_cannot_be_reached_fails_every_row(store, monkeypatch):
    def read(_):
        raise Unreachable("unreachable", "the connection was refused")

    monkeypatch.setattr(store, "read", read)
    assert run("cm a b tier=front").results == ["failed", "failed"]
