"""Other writers."""

import threading
import time

import pytest

from tests.support.kube import finish
from tests.support.workloads import CONTAINERS


def test_eight_claims_leave_one_winner_round_after_round(kube, relay):
    for round_ in range(3):
        path = kube.configmap(f"c{round_}", {"other": "1"} if round_ % 2 else None)
        together = threading.Barrier(8, timeout=90)

        def all_write_at_once(request, together=together):
            if request.step == "write":
                together.wait()
            return relay.forward(request)

        relay.rule = all_write_at_once
        flags = "-o report --request-timeout=2m"
        processes = [kube.start(f"configmap c{round_} owner={n} {flags}") for n in range(8)]
        outcomes = [(done.code, done.results) for done in map(finish, processes)]
        winner = int(kube.labels(path)["owner"])
        assert outcomes == [(0, ["added"]) if n == winner else (1, ["rejected"]) for n in range(8)]


def test_a_busy_object_is_labeled_at_the_first_try(kube, relay):
    path, over = kube.configmap("c", {"tick": "0"}), threading.Event()

    def churn():
        while not over.wait(0.01):
            kube.relabel(path, {"tick": str(time.monotonic_ns())})

    def after_another_update(request):
        kube.relabel(path, {"tock": str(time.monotonic_ns())})
        return relay.forward(request)

    relay.rule = after_another_update
    thread = threading.Thread(target=churn)
    thread.start()
    done = kube.report("configmap c a=1")
    over.set()
    thread.join()
    assert (done.results, kube.labels(path)["a"]) == (["added"], "1")
    assert (len(relay.seen("rehearsal")), len(relay.seen("write"))) == (1, 1)


@pytest.mark.parametrize("step", ["rehearsal", "write"])
@pytest.mark.parametrize(
    ("flags", "results", "labels"),
    [
        ("", ["rejected", "skipped"], {"a": "theirs"}),
        ("--overwrite", ["modified", "added"], {"a": "ours", "b": "1"}),
        ("--partial", ["rejected", "added"], {"a": "theirs", "b": "1"}),
    ],
)
def test_a_label_that_moved_is_planned_again(kube, relay, step, flags, results, labels):
    path = kube.configmap("c")
    relay.before_first(step, lambda: kube.relabel(path, {"a": "theirs"}))
    done = kube.report(f"cm c a=ours b=1 {flags}")
    assert (done.results, done.rows[0]["before"], kube.labels(path)) == (results, "theirs", labels)


def test_a_label_map_that_has_gone_is_made_again(kube, relay):
    path = kube.configmap("c", {"last": "1"})
    relay.before_first("write", lambda: kube.relabel(path, None))
    assert (kube.report("cm c a=1").results, kube.labels(path)) == (["added"], {"a": "1"})


def test_a_recreated_object_is_not_written(kube, relay):
    path = kube.configmap("c", {"x": "1"})
    relay.before_first("write", lambda: (kube.delete(path), kube.configmap("c", {"x": "1"})))
    done = kube.report("cm c a=1")
    assert (done.code, done.results, kube.labels(path)) == (1, ["failed"], {"x": "1"})


@pytest.mark.parametrize("step", ["rehearsal", "write"])
def test_a_pod_that_vanishes_from_a_list_is_no_failure(kube, relay, step):
    paths = [kube.create("v1", "Pod", name, spec={"containers": CONTAINERS}) for name in "abc"]
    relay.before_first(step, lambda: kube.delete(paths[1]))
    done = kube.report("pods --all x=1 --concurrency=1")
    assert (done.code, done.results) == (0, ["added", "skipped", "added"])
    assert done.rows[1]["reason"] == "deleted meanwhile"
