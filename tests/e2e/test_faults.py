"""A cluster that misbehaves. Whatever happens, the report must equal the cluster's state."""

import itertools
import json
import signal
import threading
import time

import pytest

from tests.support.kube import eventually, finish
from tests.support.relay import Reply, status

OBJECTS = 100
EDIT = "configmaps --all a=new --overwrite -o report"


def hold(request, relay):
    time.sleep(1.3)  # Past the timeout, and then it lands after all.
    return relay.forward(request)


FAULTS = {
    "throttled": lambda request, relay: status(429, Retry_After=1),
    "failed": lambda request, relay: Reply(503, b"no healthy upstream"),
    "failed-after-applying": lambda request, relay: relay.forward(request) and status(500),
    "delayed": hold,
    "dropped": lambda request, relay: None,
    "dropped-after-applying": lambda request, relay: relay.forward(request) and None,
}


def assert_truthful(kube, done):
    stored = kube.all_labels()
    for row in done.rows:
        if row["object"] and row["result"] != "unknown":
            assert row["before"] == "old"
            assert row["after"] == stored[row["object"]["name"]]["a"]
            assert (row["result"] == "modified") == (row["after"] == "new")
    written = {name for name, labels in stored.items() if labels["a"] == "new"}
    assert written <= {row["object"]["name"] for row in done.rows if row["result"] in ("modified", "unknown")}
    return len(written)


@pytest.mark.parametrize("step", ["discovery", "list", "rehearsal", "write"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_ridden_out(kube, relay, step, fault):
    kube.configmaps(20, {"a": "old"})
    turn = itertools.count()
    relay.rule = lambda r: (
        FAULTS[fault](r, relay) if r.step == step and next(turn) % 11 == 0 else relay.forward(r)
    )
    done = kube.run(f"{EDIT} --request-timeout=1s")
    assert (done.code, assert_truthful(kube, done), next(turn) > 1) == (0, 20, True)


@pytest.mark.parametrize(
    ("step", "fault", "code", "results"),
    [
        ("list", "throttled", 3, {"failed"}),
        ("rehearsal", "dropped", 3, {"failed", "skipped"}),
        ("write", "throttled", 4, {"modified", "failed", "skipped"}),
        ("write", "dropped-after-applying", 4, {"modified", "unknown", "skipped"}),
    ],
)
def test_a_server_that_stays_down_ends_the_run(kube, relay, step, fault, code, results):
    kube.configmaps(OBJECTS, {"a": "old"})
    healthy = 0 if step == "list" else 30
    relay.rule = lambda r: FAULTS[fault](r, relay) if len(relay.seen(step)) > healthy else relay.forward(r)
    done = kube.run(EDIT)
    assert (done.code, set(done.results)) == (code, results)
    assert assert_truthful(kube, done) < 70
    assert len({request.name for request in relay.seen(step)}) < 70, "it went on trying new objects"


def test_a_write_that_always_fails_is_not_kept_alive_by_its_rereads(kube, relay):
    kube.configmaps(30, {"a": "old"})
    relay.rule = lambda r: status(500) if (r.step, r.name) == ("write", "c0003") else relay.forward(r)
    done = kube.run(f"{EDIT} --partial --concurrency=1")
    assert (done.code, done.results[3], assert_truthful(kube, done)) == (4, "failed", 29)


def test_a_retry_after_longer_than_our_patience_is_honoured(kube, relay):
    kube.configmaps(1, {"a": "old"})
    opens, kube.env["TEST_RETRY_SECONDS"] = [], "0.1"

    def closed_for_a_while(request):
        opens.append(time.monotonic() + 1)
        return status(429, Retry_After=1) if time.monotonic() < opens[0] else relay.forward(request)

    relay.rule = closed_for_a_while
    assert (kube.run(f"{EDIT} --no-impact").results, len(relay.seen("discovery"))) == (["modified"], 2)


def test_a_reread_that_fails_at_first_still_settles_the_write(kube, relay):
    kube.configmaps(1, {"a": "old"})

    def rule(request):
        reply = relay.forward(request)
        return (
            None
            if request.step == "write" or (request.step == "get" and len(relay.seen("get")) < 3)
            else reply
        )

    relay.rule = rule
    done = kube.run(EDIT)
    assert (done.code, assert_truthful(kube, done), len(relay.seen("write"))) == (0, 1, 1)


def stalled_at(relay, step, healthy):
    release = threading.Event()

    def rule(request):
        if request.step == step and len(relay.seen(step)) > healthy:
            release.wait(60)
        return relay.forward(request)

    relay.rule = rule
    return release


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_before_the_first_write_ends_the_run_at_once(kube, relay, number):
    kube.configmaps(40, {"a": "old"})
    release = stalled_at(relay, "rehearsal", 5)
    process = kube.start(f"{EDIT} --request-timeout=5m")
    eventually(lambda: len(relay.seen("rehearsal")) > 5)
    process.send_signal(number)
    process.wait(30)  # While the relay still holds its requests.
    release.set()
    done = finish(process)
    assert (done.code, done.results, relay.seen("write")) == (128 + number, ["skipped"] * 40, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_after_it_lets_the_writes_in_flight_finish(kube, relay, number):
    kube.configmaps(40, {"a": "old"})
    release = stalled_at(relay, "write", 0)
    process = kube.start(f"{EDIT} --concurrency=4")
    eventually(lambda: len(relay.seen("write")) == 4)
    for _ in range(2):
        process.send_signal(number)
        time.sleep(0.2)
    release.set()
    done = finish(process)
    assert (done.code, done.report["summary"]) == (128 + number, {"modified": 4, "skipped": 36})
    assert assert_truthful(kube, done) == 4


def test_a_closed_pipe_does_not_interrupt_the_writes(kube):
    kube.stop_measuring()
    kube.configmaps(40)
    process = kube.start("cm --all a=1 -v 6")
    next(line for line in process.stderr if line.startswith("PATCH"))
    process.stdout.close()
    process.stderr.close()
    assert (process.wait(60), list(kube.all_labels().values())) == (0, [{"a": "1"}] * 40)


def test_an_expired_list_goes_on_with_the_token_that_the_server_offers(kube, relay):
    kube.configmaps(501)

    def expire_the_second_page(request):
        if request.step == "list" and len(relay.seen("list")) == 2:
            token = json.loads(relay.forward(relay.seen("list")[0]).body)["metadata"]["continue"]
            return Reply(410, json.dumps({"reason": "Expired", "metadata": {"continue": token}}).encode())
        return relay.forward(request)

    relay.rule = expire_the_second_page
    assert (len(kube.report("cm --all a=1 --dry-run --no-impact").rows), len(relay.seen("list"))) == (501, 3)


@pytest.mark.parametrize("older_discovery", [False, True])
def test_an_aggregated_api_that_is_down_holds_up_no_other(kube, relay, older_discovery):
    path = kube.create("example.com/v1", "Widget", "w")
    spec = {"group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"namespace": kube.namespace, "name": "missing"}, "insecureSkipTLSVerify": True}
    kube.create("apiregistration.k8s.io/v1", "APIService", "v1.down.example.com", spec=spec)

    def rule(request):
        if older_discovery and request.step == "discovery":
            request.headers["Accept"] = "application/json"
        return relay.forward(request)

    relay.rule = rule
    eventually(lambda: "down.example.com/v1, which is down" in kube.run("things t a=1").err)
    assert (kube.run("wg w a=1").code, kube.labels(path)) == (0, {"a": "1"})
    assert any(request.path == "/apis/apps/v1" for request in relay.requests) == older_discovery
    kube.clean_up()
    eventually(lambda: "down.example.com" not in kube.run("things t a=1").err)
