"""History, `--undo` and progress."""

import json
import random
import shlex
import threading
import time

import pytest

from tests.support import openshift
from tests.support.kube import eventually, finish
from tests.support.relay import status
from tests.support.terminal import on_terminal


def records(kube):
    return sorted((kube.folder / "state/kubectl-safelabel").glob("*"))


def test_any_run_followed_by_undo_restores_the_starting_labels(kube):
    rng, keys, values = random.Random(3), ["a", "b", "x.io/c", "banned"], ["", "1", "1.10", "y"]
    for n in range(5):
        kube.configmap(f"c{n}", {key: rng.choice(values) for key in rng.sample(keys[:3], rng.randint(0, 3))})
    changed = 0
    for _ in range(10):
        lines = [
            f"cm c{n} {key}{rng.choice(['-', *(f'={value}' for value in values)])}"
            for n in rng.sample(range(5), rng.randint(1, 5))
            for key in rng.sample(keys, rng.randint(1, 2))
        ]
        flags = rng.choice(
            ["--partial", "--partial --overwrite", "--overwrite", "--overwrite --no-preflight"]
        )
        before = kube.all_labels()
        kube.write("run.json", kube.report(f"--batch - {flags}", stdin="\n".join(lines)).out)
        changed += kube.all_labels() != before
        assert (kube.run("--undo run.json").code, kube.all_labels()) == (0, before), lines
    assert changed >= 5


def test_undo_after_sigkill_in_the_middle_of_the_writes(kube, relay):
    kube.configmaps(60, {"a": "", "b": "1"})
    before, killed = kube.all_labels(), threading.Event()
    passes = threading.Semaphore(25)
    relay.rule = lambda r: (
        relay.forward(r) if r.step != "write" or passes.acquire(False) else killed.wait(60) and None
    )
    process = kube.start("cm --all a=new b- c=1 --overwrite")
    eventually(lambda: sum(labels["a"] == "new" for labels in kube.all_labels().values()) == 25)
    process.kill()
    finish(process)
    killed.set()
    relay.rule = relay.forward
    done = kube.report("--undo")
    assert (done.code, kube.all_labels()) == (0, before)
    assert done.report["summary"] == {"added": 25, "modified": 25, "removed": 25, "unchanged": 105}


def test_the_printed_command_undoes_a_bulk_run_and_is_itself_undoable(kube):
    kube.configmaps(2)
    config = kube.env.pop("KUBECONFIG")
    done = kube.run(f"cm --all a=1 --kubeconfig {config}")
    hint = done.err.splitlines()[0].removeprefix("To undo: kubectl ")
    undone = kube.kubectl(shlex.split(hint))
    assert (undone.code, kube.all_labels()) == (0, {"c0000": {}, "c0001": {}})
    assert f"undoing {records(kube)[0]}: 2 labels on 2 objects" in undone.err
    assert kube.run(f"--undo --kubeconfig {config}").code == 0
    assert kube.all_labels() == {"c0000": {"a": "1"}, "c0001": {"a": "1"}}


def test_the_last_run_is_the_last_that_wrote_to_this_cluster(kube, relay):
    path, direct = kube.configmap("c"), f"-s {kube.plane.url}"
    assert kube.report("--undo").findings == [("error", "no-history")]
    for words in (
        "a=1",
        f"elsewhere=1 {direct}",
        "b=1 --dry-run=server",
        "a=1",
        "a=2",
        "secret=1 --no-history",
    ):
        kube.run(f"cm c {words}")
    assert (kube.run("--undo").code, kube.labels(path)) == (0, {"elsewhere": "1", "secret": "1"})
    refused = kube.report(["--undo", records(kube)[1]])
    assert (refused.code, "the current cluster is" in refused.err) == (1, True)


def test_a_label_changed_since_needs_overwrite_and_a_gone_object_is_skipped(kube):
    paths = [kube.configmap(name, {"a": "old"}) for name in ("changed", "deleted", "recreated")]
    kube.run("cm changed deleted recreated a=new --overwrite")
    kube.relabel(paths[0], {"a": None})
    kube.delete(paths[1])
    kube.delete(paths[2])
    kube.configmap("recreated", {"a": "new"})
    refused, forced = kube.report("--undo"), kube.report("--undo --overwrite")
    assert (refused.code, refused.results) == (1, ["rejected", "skipped", "skipped"])
    assert (forced.code, kube.all_labels()) == (0, {"changed": {"a": "old"}, "recreated": {"a": "new"}})


def test_undo_restores_handed_on_labels_in_stages_even_invalid_ones(kube, relay):
    stored = {"foo": "bar/baz", "bad key": ""}
    paths = [openshift.machine_set(kube, stored), openshift.machine(kube, "m", stored, node="n")]
    node = kube.node("n")
    assert kube.run("machineset workers foo=ok 'bad key-' --for nodes --existing --overwrite").code == 0
    assert kube.run("--undo").code == 0
    assert ([openshift.node_labels(kube, path) for path in paths], kube.labels(node)) == (
        [stored, stored],
        {},
    )
    assert [request.name for request in relay.seen("write")] == ["workers", "m", "n"] * 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"dryRun": "none"', '"dryRun": "server"', "dry run"),
        ("safelabel/v1", "safelabel/v2", "newer"),
        ('"summary"', "", "cut short"),
        ("LabelReport", "Pod", "not a LabelReport"),
        ("metadata.labels", "data", "result 1 is malformed"),
        ('"before": null', '"before": []', "result 1 is malformed"),
        ('"namespace": "', '"namespace": " ', "result 1 is malformed"),
        ('"name": "c"', '"name": ""', "result 1 is malformed"),
    ],
)
def test_a_report_that_cannot_be_undone(kube, old, new, cause):
    path = kube.configmap("c")
    done = kube.report("--undo -", stdin=kube.report("cm c a=1").out.replace(old, new))
    assert (done.code, done.findings, kube.labels(path)) == (1, [("error", "bad-report")], {"a": "1"})
    assert cause in done.err


def test_history_is_private_whole_and_bounded_under_parallel_runs(kube):
    kube.configmaps(4)
    first = kube.report("cm c0000 a=1").report
    (record,) = records(kube)
    assert json.loads(record.read_text()) == first
    assert (record.stat().st_mode & 0o777, record.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for n in range(100):
        record.with_name(f"20000101T000000.{n:06}Z-abcdef.json").write_text("{}")
    record.with_name("19990101T000000.000000Z-abcdef.json.tmp").write_text("{")
    processes = [kube.start(f"cm c000{n} b=1 -o report") for n in range(4)]
    saved = {finish(process).report["record"] for process in processes}
    assert len(records(kube)) == 100
    assert {str(path) for path in records(kube)[-4:]} == saved


def test_a_folder_that_cannot_be_written_is_a_warning(kube):
    path = kube.configmap("c")
    kube.write("state", "a file")
    done = kube.report("cm c a=1")
    assert (done.code, done.findings, kube.labels(path)) == (0, [("warning", "history-failed")], {"a": "1"})


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(kube, relay):
    kube.configmaps(4)
    relay.rule = lambda request: time.sleep(0.4 * (request.step == "write")) or relay.forward(request)
    screen = on_terminal(kube, "cm --all a=1 --concurrency=1").out
    assert "Writing 3/4" in screen
    assert screen.rpartition("\r\x1b[K")[2].startswith("OBJECT")
    assert kube.run("cm --all b=1 --concurrency=1 --no-history").err == "4 added\n"


@pytest.mark.parametrize("failing", [{"c0001"}, {"c0000", "c0001", "c0002"}])
def test_undo_again_finishes_an_undo_and_then_redoes_all_of_it(kube, relay, failing):
    kube.configmaps(3, {"a": "old"})
    kube.run("cm --all a=new --overwrite")
    relay.rule = lambda r: status(403) if r.step == "write" and r.name in failing else relay.forward(r)
    assert kube.run("--undo --concurrency=1").code == (4 if len(failing) == 1 else 1)
    relay.rule = relay.forward
    for value in ("old", "new"):
        assert (kube.run("--undo").code, list(kube.all_labels().values())) == (0, [{"a": value}] * 3)


def test_a_run_that_was_refused_at_its_first_write_is_not_the_last(kube):
    path = kube.configmap("c")
    kube.run("cm c a=1")
    assert kube.run("cm c banned=1 --no-preflight").code == 1
    assert (kube.run("--undo").code, kube.labels(path)) == (0, {})


def test_whoever_may_list_and_patch_may_undo(kube):
    kube.configmaps(2)
    kube.allow("alice", ["list", "patch"])
    assert kube.run("cm --all a=1 --as alice").code == 0
    assert (kube.run("--undo --as alice").code, list(kube.all_labels().values())) == (0, [{}, {}])
