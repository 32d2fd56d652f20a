"""How a disruptive change is let through or held back, and what looking for one costs."""

import threading
from collections import Counter

import pytest

from tests.support.relay import status
from tests.support.terminal import on_terminal
from tests.support.workloads import deployment, pod, service

WEB = {"app": "web"}
HARM = "service/checkout: 1 ready pod -> 0"


@pytest.fixture
def last_pod(kube):
    service(kube, "checkout", WEB)
    return pod(kube, "a", WEB)


@pytest.mark.parametrize(
    ("answer", "goes_ahead"),
    [("y\n", True), (" YES \n", True), ("n\n", False), ("\n", False), ("yeah?\n", False), ("\x04", False)],
)
def test_a_terminal_is_asked(kube, last_pod, answer, goes_ahead):
    done = on_terminal(kube, "pod a app-", "[y/N]", answer)
    before, _, after = done.out.partition("[y/N]")
    assert HARM in before and 'context "throwaway"' in before
    assert ("removed" if goes_ahead else "rejected") in after
    assert after.count(HARM) == (not goes_ahead)  # In the rejected row, and not as a finding again.
    assert (done.code, kube.labels(last_pod)) == ((0, {}) if goes_ahead else (1, WEB))


@pytest.mark.parametrize(
    ("words", "code", "labels"),
    [
        ("app- --yes", 0, {}),
        ("app- -y", 0, {}),
        ("app- --no-impact", 0, {}),
        ("x=1", 0, WEB | {"x": "1"}),
        ("app- --dry-run=server", 1, WEB),
        ("app- --dry-run=client", 1, WEB),
        ("app- --dry-run=server --yes", 0, WEB),
        ("app- pod-security.kubernetes.io/enfroce=x --warnings-as-errors", 1, WEB),
    ],
)
def test_these_never_ask(kube, last_pod, words, code, labels):
    done = on_terminal(kube, f"pod a {words}", "[y/N]", "n\n")
    assert ("[y/N]" in done.out, done.code, kube.labels(last_pod)) == (False, code, labels)
    assert (HARM in done.out) == ("app-" in words and "--no-impact" not in words)


def test_the_prompt_says_that_a_rollout_follows(kube):
    labels = WEB | {"tier": "front"}
    pod(kube, "web-0", labels, owner=deployment(kube, "web", WEB, labels, "StatefulSet"))
    service(kube, "front", {"tier": "front"})
    done = on_terminal(kube, "sts web tier- --for pods", "[y/N]", "n\n")
    assert (done.code, "replaced in a rollout" in done.out.partition("[y/N]")[0]) == (1, True)


def test_a_piped_yes_is_no_confirmation(kube, last_pod):
    assert (kube.run("pod a app-", stdin="y\n").code, kube.labels(last_pod)) == (1, WEB)


def test_an_undo_is_vetted_too(kube):
    service(kube, "checkout", WEB)
    path = pod(kube, "a", {})
    assert kube.run("pod a app=web").code == 0
    assert (kube.report("--undo").results, kube.labels(path)) == (["rejected"], WEB)


def test_what_may_not_be_read_is_one_note_and_never_blocks(kube, last_pod):
    kube.allow("alice", ["get", "patch"], ["pods"])
    done = kube.report("pod a app- --as alice")
    assert (done.code, done.findings, kube.labels(last_pod)) == (0, [("note", "not-checked")], {})
    assert all(kind in done.said[0] for kind in ("Service", "NetworkPolicy", "ReplicaSet"))


@pytest.mark.parametrize("output", ["", "-o json"])  # The second reads the pod whole, with its status.
def test_without_the_pods_a_service_is_still_named(kube, last_pod, output):
    kube.allow("alice", ["get", "patch"], ["pods"])
    kube.allow("alice", ["list"], ["services"])
    done = kube.run(f"pod a app- --as alice {output}")
    assert (done.code, "warning: service/checkout: stops selecting pod/a" in done.err) == (0, True)


@pytest.mark.parametrize(("message", "code"), [("etcd is down", 3), ("conversion webhook failed", 1)])
def test_a_list_that_fails_is_not_taken_for_an_empty_one(kube, last_pod, relay, message, code):
    relay.rule = lambda request: (
        status(500, message) if request.name == "services" else relay.forward(request)
    )
    done = kube.report("pod a app-")
    assert (done.code, done.results, kube.labels(last_pod)) == (code, ["failed"], WEB)


def test_each_kind_is_listed_once_however_many_objects_there_are(kube, relay):
    deployment(kube, "agent", WEB, None, "DaemonSet", {"nodeSelector": {"mine": "1"}})
    for number in range(8):
        service(kube, f"s{number}", WEB)
        kube.node(f"n{number}", {"mine": "1"})
        pod(kube, f"p{number}", WEB, nodeName=f"n{number}")
    for words, some in (
        ("pod " + "p0 p1 p2 p3 p4 p5 app-", "services"),
        ("node n0 n1 n2 mine-", "daemonsets"),
    ):
        relay.requests.clear()
        kube.run(f"{words} --dry-run=server")
        lists = Counter(request.name for request in relay.seen("list"))
        assert (set(lists.values()), {some, "pods"} <= set(lists)) == ({1}, True), lists
        assert len(relay.seen("discovery")) == 2


@pytest.mark.parametrize("words", ["pod a app=web", "pod a x=1 --no-impact"])
def test_these_cost_no_list(kube, last_pod, relay, words):
    assert (kube.run(words).code, relay.seen("list")) == (0, [])


def test_only_what_could_select_the_object_is_listed(kube, relay):
    kube.configmap("c")
    assert kube.run("cm c x=1").code == 0
    assert {request.path.split("/")[2] for request in relay.seen("list")} == {"admissionregistration.k8s.io"}


def test_the_lists_are_in_flight_together(kube, last_pod, relay):
    together = threading.Barrier(3, timeout=30)

    def rule(request):
        if request.name in ("services", "networkpolicies", "poddisruptionbudgets"):
            together.wait()
        return relay.forward(request)

    relay.rule = rule
    assert (kube.run("pod a x=1").code, together.broken) == (0, False)


def test_many_like_warnings_are_folded_on_the_screen_and_whole_in_the_report(kube):
    pod(kube, "a", WEB)
    pod(kube, "b", WEB)
    for number in range(8):
        service(kube, f"s{number}", WEB)
    done = kube.report("pod a app-")
    assert (len(done.findings), done.err.count("2 ready pods -> 1")) == (8, 5)
    assert "warning: and 3 more" in done.err
