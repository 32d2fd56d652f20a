"""Undo, plans and the history, on a store in memory."""

import json

import pytest

from kubectl_safelabel import history
from kubectl_safelabel.core.objects import replaced
from tests.support.bodies import configmap, service
from tests.support.in_process import run

START = [{"team": "ops"}, {"team": "ops", "zone": ""}]
EDIT = "cm a b team=pay zone- --overwrite"


@pytest.fixture(autouse=True)
def two(store):
    store.add(configmap("a", **START[0]), configmap("b", **START[1]))


def labels(store):
    return [store.labels(f"configmap/{name}") for name in "ab"]


def save(tmp_path, done):
    (tmp_path / "saved.json").write_text(done.out)
    return "saved.json"


def test_undo_restores_changed_removed_and_empty_values(store):
    run(EDIT)
    assert (run("--undo").code, labels(store)) == (0, START)


def test_a_second_undo_redoes(store):
    for words in (EDIT, "--undo", "--undo"):
        run(words)
    assert labels(store) == [{"team": "pay"}] * 2


def test_undo_takes_an_id(store):
    run_id = run(EDIT).report["run"]["id"]
    run("cm a later=1")
    run(f"--undo {run_id}")
    assert labels(store) == [START[0] | {"later": "1"}, START[1]]


@pytest.mark.parametrize("targets", ["cm/b", "cm -l only=b"])
def test_undo_takes_targets(store, targets):
    run("cm b only=b")
    run(EDIT)
    run(f"--undo {targets}")
    assert [own["team"] for own in labels(store)] == ["pay", "ops"]


def test_undo_refuses_a_target_that_the_run_did_not_change():
    run("cm a tier=front")
    assert "no-match" in run("--undo cm/b").codes


@pytest.mark.parametrize(("flag", "team"), [("", "theirs"), ("--overwrite", "ops")])
def test_a_label_that_someone_has_changed_since_needs_overwrite(store, flag, team):
    run(EDIT)
    run("cm a team=theirs --overwrite --no-history")
    run(f"--undo {flag}")
    assert labels(store)[0] == {"team": team}


def test_a_deleted_object_is_skipped_and_fails_nothing(store):
    run(EDIT)
    del store.objects["configmap/a"]
    assert (run("--undo").code, store.labels("configmap/b")) == (0, START[1])


def test_a_label_that_admission_added_is_undone_too(store):
    store.admission = lambda body: replaced(body, "metadata.labels.audited", "yes")
    run("cm a tier=front")
    store.admission = lambda body: body
    run("--undo")
    assert labels(store) == START


def test_a_renamed_selector_is_undone(store):
    store.add(service("web", {"old": "web"}))
    run("svc/web --for selectors --rename old=new")
    assert (run("--undo").code, store.labels("service/web", "spec.selector")) == (0, {"old": "web"})


def test_a_killed_run_is_undone_from_the_record_that_was_saved_first(store):
    saved = {}
    store.before_write = lambda _: saved.update({path: path.read_text() for path in history.newest_first()})
    store.failing = {"configmap/b"}
    run(EDIT)
    store.before_write, store.failing = lambda _: None, set()
    for path, text in saved.items():  # A killed run never replaces it.
        path.write_text(text)
    assert (run("--undo").results, labels(store)) == (["modified", "unchanged", "unchanged"], START)


def test_a_half_finished_undo_is_finished_and_then_counts_as_one_run(store):
    run(EDIT)
    store.failing = {"configmap/b"}
    assert run("--undo").code == 4
    store.failing = set()
    run("--undo")
    assert labels(store) == START
    run("--undo")
    assert labels(store) == [{"team": "pay"}] * 2


def test_no_message_decides_what_an_undo_does(store):
    store.add(configmap("c"))
    run("cm a b c tier=front")
    store.failing = {"configmap/b"}
    run("--undo")
    store.failing = set()
    record = next(history.newest_first())
    report = json.loads(record.read_text())
    for said in (*report["results"], *report["findings"]):
        said |= dict.fromkeys(said.keys() & {"reason", "message"}, "in other words")
    record.write_text(json.dumps(report))
    assert (run("--undo").results, store.labels("configmap/c")) == (["removed"] * 2, {})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        pytest.param({"server": "https://other"}, "--undo", id="another-cluster"),
        pytest.param({"dryRun": "client"}, "--undo", id="a-dry-run"),
        pytest.param({"apiVersion": "safelabel/v2"}, "--undo", id="a-newer-format"),
        pytest.param({"kind": "Pod"}, "--undo", id="another-kind"),
        pytest.param({"results": [{}]}, "--undo", id="a-malformed-row"),
        pytest.param({}, "--apply", id="not-a-plan"),
    ],
)
def test_a_report_that_cannot_be_used_is_refused(tmp_path, change, words):
    (tmp_path / "saved.json").write_text(json.dumps(run(EDIT).report | change))
    assert run(f"{words} saved.json").codes == ["bad-report"]


@pytest.mark.parametrize("words", ["--undo", "--undo abcdef12", "--history abcdef12"])
def test_there_may_be_no_such_run(words):
    assert run(words).codes == ["no-history"]


def test_a_plan_edits_only_the_objects_that_it_saw(store, tmp_path):
    plan = save(tmp_path, run("cm --all tier=front --dry-run"))
    store.add(configmap("c"))
    assert (run(f"--apply {plan}").code, store.written) == (0, ["configmap/a", "configmap/b"])


@pytest.mark.parametrize("edit", ["team=pay --overwrite", "--copy team=owner", "--rename team=owner"])
def test_a_plan_is_refused_once_a_label_that_it_read_has_changed(store, tmp_path, edit):
    plan = save(tmp_path, run(f"cm a {edit} --dry-run"))
    store.add(configmap("a", team="theirs"))
    assert (run(f"--apply {plan}").code, store.written) == (1, [])


@pytest.mark.parametrize(("flag", "written"), [("", []), ("--partial", ["configmap/a"])])
def test_a_plan_with_refusals_needs_partial(store, tmp_path, flag, written):
    plan = save(tmp_path, run("cm a b zone=z --partial --dry-run"))
    run(f"--apply {plan} {flag}")
    assert store.written == written


@pytest.mark.parametrize(("targets", "reasons"), [("", ["second", "first"]), ("cm/a", ["first"])])
def test_the_history_lists_runs_newest_first(targets, reasons):
    run("cm a tier=front --reason first")
    run("cm b tier=front --reason second")
    assert [past["reason"] for past in run(f"--history {targets}").report["runs"]] == reasons


def test_the_history_shows_a_run_as_it_was_reported():
    report = run(EDIT).report
    assert run(f"--history {report['run']['id']}").report == report


def cut_short(record):
    record.write_text(record.read_text()[:-50])


def test_a_damaged_last_record_is_not_passed_over_for_the_run_before_it(store):
    earlier = run("cm a tier=front").report["run"]["id"]
    run(EDIT)
    cut_short(next(history.newest_first()))
    store.written.clear()
    (finding,) = run("--undo").report["findings"]
    assert (finding["code"], store.written) == ("bad-report", [])
    assert f"--undo {earlier}" in finding["suggestion"]


def test_a_damaged_record_of_another_cluster_does_not_stop_an_undo(store):
    run(EDIT)
    run("cm a tier=front")
    record = next(history.newest_first())
    record.write_text(record.read_text().replace(store.server, "https://other"))
    cut_short(record)
    assert (run("--undo").code, labels(store)) == (0, [START[0] | {"tier": "front"}, START[1]])


def test_the_history_warns_of_a_damaged_record_and_lists_the_others():
    run("cm a tier=front --reason first")
    run("cm b tier=front --reason second")
    cut_short(next(history.newest_first()))
    listed = run("--history")
    assert ([past["reason"] for past in listed.report["runs"]], listed.codes) == (["first"], ["bad-report"])


def test_the_history_leaves_out_the_runs_on_another_cluster(store):
    run("cm a tier=front --reason elsewhere")
    store.server = "memory://other"
    run("cm b tier=front --reason here")
    assert [past["reason"] for past in run("--history").report["runs"]] == ["here"]


def test_a_plan_that_named_a_missing_object_still_fails_under_partial(store, tmp_path):
    plan = save(tmp_path, run("cm a missing tier=front --partial --dry-run"))
    applied = run(f"--apply {plan} --partial")
    assert (applied.code, store.written) == (4, ["configmap/a"])
    assert "no-such-object" in applied.codes


def test_undo_refuses_a_selector_that_matches_nothing_that_the_run_changed(store):
    run("cm a tier=front")
    done = run("--undo cm -l zone")
    assert (done.code, done.codes, store.written) == (1, ["no-match"], ["configmap/a"])


def test_undo_without_an_id_passes_over_a_newer_run_on_another_cluster(store):
    run("cm a tier=front")
    here, store.server = store.server, "memory://other"
    run("cm b tier=back")
    store.server = here
    assert run("--undo").code == 0
    assert labels(store) == [START[0], START[1] | {"tier": "back"}]


@pytest.mark.parametrize(("flag", "restored"), [("", ["shop"]), ("-n other", ["other"])])
def test_the_namespace_decides_which_object_of_that_name_is_undone(store, flag, restored):
    twin = replaced(configmap("a", team="ops"), "metadata.namespace", "other")
    store.objects["the twin"] = replaced(twin, "metadata.uid", "twin")
    done = run("cm -A -l team=ops,!zone tier=front")
    assert done.results == ["added", "added"]
    del store.objects["the twin"]
    undone = run(f"--undo cm/a --dry-run {flag}")
    assert [row["object"]["namespace"] for row in undone.report["results"]] == restored
