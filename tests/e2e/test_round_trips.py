"""How many requests an edit sends one after another, and that starting them early changes no result."""

import collections
import secrets
import threading
import time

import pytest

from tests.support.extensions import custom_resource, with_selectors
from tests.support.kube import eventually
from tests.support.relay import status
from tests.support.workloads import match, pod, service

WEB = {"app": "web"}
ROUND_TRIP = {"discovery": 1, "schema": 1, "get": 1, "rehearsal": 2, "list": 2, "write": 3}


def targets(kube):
    service(kube, "web", WEB)
    return {
        "node": kube.node("x"),
        "pod": pod(kube, "x", WEB),
        "configmap": kube.configmap("x"),
    }


@pytest.mark.parametrize("kind", ["node", "pod", "configmap"])
def test_one_edit_takes_three_round_trips(kube, relay, kind):
    """No reply is given until all the requests of its round trip are in, so none may wait for another."""
    path = targets(kube)[kind]

    def requests_of_an_edit():
        relay.requests.clear()
        assert kube.run(f"{kind} x a={secrets.token_hex(4)} --overwrite").code == 0
        return sorted(request.path for request in relay.requests)

    eventually(
        lambda: requests_of_an_edit() == requests_of_an_edit()
    )  # The first fills the cache of schemas.
    sizes = collections.Counter(ROUND_TRIP[request.step] for request in relay.requests)
    barriers = {trip: threading.Barrier(size, timeout=10) for trip, size in sizes.items()}
    answered = []

    def rule(request):
        barriers[ROUND_TRIP[request.step]].wait()
        time.sleep(0.02)  # To a server that is near, the plugin sends fewer lists at a time.
        reply = relay.forward(request)
        answered.append(request.step)
        return reply

    relay.rule = rule
    done = kube.run(f"{kind} x a=3 --overwrite")
    assert (done.code, done.err, kube.labels(path)["a"]) == (0, "1 modified\n", "3")
    assert not any(barrier.broken for barrier in barriers.values())
    assert collections.Counter(map(ROUND_TRIP.get, answered)) == sizes
    assert answered[-1] == "write"
    assert {"rehearsal", "list"} <= set(answered)


@pytest.mark.parametrize("slow", ["rehearsal", "list"])
def test_no_write_is_sent_while_the_rehearsal_or_a_list_is_unanswered(kube, relay, slow):
    path, writes_meanwhile = targets(kube)["pod"], []

    def hold():
        time.sleep(1)
        writes_meanwhile.append(len(relay.seen("write")))

    relay.before_first(slow, hold)
    assert (kube.run("pod x a=1").code, writes_meanwhile, kube.labels(path)["a"]) == (0, [0], "1")


@pytest.mark.parametrize("step", ["discovery", "get", "list"])
def test_a_read_that_was_started_early_backs_off_on_a_429(kube, relay, step):
    path, arrivals = targets(kube)["pod"], collections.defaultdict(list)

    def rule(request):
        if request.step != step:
            return relay.forward(request)
        arrivals[request.path].append(time.monotonic())
        return relay.forward(request) if arrivals[request.path][1:] else status(429, Retry_After=1)

    relay.rule = rule
    done = kube.report("pod x app-")
    assert (done.code, done.findings[0], kube.labels(path)) == (1, ("disruptive", "service-endpoints"), WEB)
    assert all(second - first >= 1 for first, second in arrivals.values())


def test_each_run_sees_a_crd_as_it_is_now(kube):
    pod(kube, "x", WEB)
    group = f"x{secrets.token_hex(3)}.example.com"
    definition = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/sweepers.{group}"

    def published():
        return kube.get("/openapi/v3")["paths"].get(f"apis/{group}/v1")

    def labeling(word):
        return kube.run(f"{word}.{group} s a=1 --dry-run=server").code

    assert (kube.foresee("pod x app-"), labeling("sweepers")) == ([], 1)
    with custom_resource(kube.plane, group, "Sweeper", with_selectors()):
        sweeper = kube.create(f"{group}/v1", "Sweeper", "s", spec={})
        assert labeling("sweepers") == 0
        first = eventually(published)
        assert (kube.foresee("pod x app-"), labeling("swp")) == ([], 1)

        spec = kube.get(definition)["spec"]
        spec["names"]["shortNames"] = ["swp"]
        spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"] = with_selectors("podSelector")
        kube.patch(definition, {"spec": spec})
        eventually(lambda: published() not in (None, first))
        eventually(lambda: kube.patch(sweeper, {"spec": {"podSelector": match(**WEB)}})["spec"])
        said = [f"warning: sweeper.{group}/s: spec.podSelector stops selecting pod/x"]
        assert (kube.foresee("pod x app-"), labeling("swp")) == (said, 0)
    assert (kube.foresee("pod x app-"), labeling("sweepers")) == ([], 1)
