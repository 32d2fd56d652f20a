"""Two faults at once, and what admission does beside what was asked."""

import resource
import signal
import subprocess

import pytest

from tests.support import webhook
from tests.support.kube import eventually, finish
from tests.support.relay import status
from tests.support.workloads import pod, service


@pytest.mark.parametrize("then", ["signal", "another fails", "403"])
def test_a_write_that_may_yet_land_is_unknown_and_can_be_undone(kube, relay, then):
    kube.configmaps(2, {"a": "old"})
    held = []

    def rule(request):
        if request.step != "write":
            return relay.forward(request)
        if request.name == "c0001":
            return (
                status(403)
                if then == "another fails" and eventually(lambda: held)
                else relay.forward(request)
            )
        held.append(request)
        if then == "signal":
            process.send_signal(signal.SIGINT)
        return status(403) if then == "403" and len(held) > 1 else None

    relay.rule = rule
    process = kube.start("cm --all a=new --overwrite -o report")
    done = finish(process)
    assert (done.results[0], done.code) == ("unknown", 130 if then == "signal" else 4)
    relay.rule = relay.forward
    assert relay.forward(held[0]).status == 200
    assert (kube.run("--undo").code, list(kube.all_labels().values())) == (0, [{"a": "old"}] * 2)


def test_a_lost_reply_hides_no_override(kube, relay):
    path = kube.configmap("c", {"x": "1"})
    relay.rule = lambda r: relay.forward(r) and None if r.step == "write" else relay.forward(r)
    with webhook.mutating(kube, webhook.rewrites):
        done = kube.report("cm c team=pay")
        assert (done.code, done.results, done.rows[0]["after"]) == (4, ["overridden"], "payments")
        assert (kube.run("--undo").code, kube.labels(path)) == (0, {"x": "1"})


def test_after_a_lost_request_another_writers_equal_value_is_not_ours(kube, relay):
    path = kube.configmap("c", {"x": "1"})
    relay.rule = lambda r: kube.relabel(path, {"a": "1"}) and None if r.step == "write" else relay.forward(r)
    done = kube.report("cm c a=1")
    assert (done.code, done.results, done.report["changed"]) == (0, ["unchanged"], False)


@pytest.mark.parametrize("flags", ["", "--no-preflight"])
@pytest.mark.parametrize("labels", [{}, {"x": "1"}])
def test_what_admission_also_changes_is_shown_and_undone(kube, flags, labels):
    path = kube.configmap("c", labels)
    with webhook.mutating(kube, webhook.costs):
        done = kube.report(f"cm c team=pay {flags}")
        assert (done.code, done.results, done.findings) == (0, ["added"], [("warning", "also-changed")])
        assert [(a["key"], a["before"], a["after"]) for a in done.report["alsoChanged"]] == [
            ("cost", None, "cc-pay")
        ]
        assert (kube.run("--undo").code, kube.labels(path)) == (0, labels)


@pytest.mark.parametrize("step", ["rehearsal", "write"])
def test_another_writers_label_is_not_taken_for_admissions(kube, relay, step):
    path = kube.configmap("c", {"cost": "old", "x": "1", "y": "1"})
    with webhook.mutating(kube, webhook.costs):
        relay.before_first(step, lambda: kube.relabel(path, {"x": "2", "y": None, "z": "1"}))
        assert [other["key"] for other in kube.report("cm c team=pay").report["alsoChanged"]] == ["cost"]
        assert (kube.run("--undo").code, kube.labels(path)) == (0, {"cost": "old", "x": "2", "z": "1"})


def test_impact_judges_what_admission_also_changes(kube):
    service(kube, "web", {"tier": "front"})
    path = pod(kube, "a", {"tier": "front"})
    with webhook.mutating(kube, lambda new, *_: new | {"tier": "back"}, "pods"):
        done = kube.report("pod a team=pay")
    assert (done.code, done.report["changed"], kube.labels(path)) == (1, False, {"tier": "front"})
    assert "disruptive: service/web: 1 ready pod -> 0" in done.said


def test_a_label_that_admission_insists_on_holds_up_no_undo(kube):
    path = kube.configmap("c", {"x": "1"})
    with webhook.mutating(kube, lambda new, *_: new | {"seen": "yes"}):
        kube.run("cm c a=1")
        assert (kube.run("--undo").code, kube.labels(path)) == (0, {"x": "1", "seen": "yes"})


def test_a_run_goes_on_with_the_threads_that_it_gets(kube):
    kube.configmaps(300)

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))

    command = ["kubectl-safelabel", "cm", "--all", "a=1", "--concurrency=256", "-q"]
    done = finish(
        subprocess.Popen(command, env=kube.env, preexec_fn=limit, stderr=subprocess.PIPE, text=True)
    )
    assert (done.code, list(kube.all_labels().values())) == (0, [{"a": "1"}] * 300), done.err
