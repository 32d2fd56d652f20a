"""--recreate when something goes wrong half way, on the real controllers.

RECREATE_FAULTS=all tries every fault at every request, which takes some minutes for each kind of workload.
"""

import itertools
import os
import shutil
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import recreating
from tests.support.kube import eventually, finish
from tests.support.kubelet import kubelet
from tests.support.manifests import as_yaml
from tests.support.recreating import (
    RECREATE,
    WORKLOADS,
    assert_pods_kept,
    assert_untouched,
    assert_whole,
    exists,
    install,
    install_with_history,
    is_create,
    is_delete,
    is_write,
    marked,
    owners,
    path_of,
    saved_files,
    settle,
    snapshot,
    workload,
)
from tests.support.relay import status
from tests.support.workloads import deployment

FAULTS = ("kill", "refuse", "kill after", "fail", "lose the reply")
EXHAUSTIVE = os.environ.get("RECREATE_FAULTS") == "all"


@pytest.fixture(scope="module")
def plane():
    with recreating.cluster() as plane:
        yield plane


def prepare(kube, kind):
    """Install the workload `web`, and return a snapshot. No kubelet runs later, as no pod should start."""
    with kubelet(kube):
        install_with_history(kube, kind)
    return snapshot(kube)


def run_with_fault(kube, relay, fault, is_due, words=RECREATE):
    """Run the command with a fault at the first request that `is_due`. Return the result and the request."""
    struck, lock = [], threading.Lock()

    def rule(request):
        with lock:
            strikes = not struck and is_due(request)
            if strikes:
                struck.append(request)
        if not strikes:
            return relay.forward(request)
        if fault in ("kill after", "lose the reply"):
            relay.forward(request)
        if fault.startswith("kill"):
            process.kill()
        return {"refuse": status(403), "fail": status(500)}.get(fault)

    relay.rule = rule
    process = kube.start(f"{words} --timeout 5s")
    done = finish(process)
    relay.rule = relay.forward
    return done, next(iter(struck), None)


def at_position(position):
    """Return a test for the request at this position: 0 is the first write, and -1 the first request."""
    before, since = itertools.count(-1, -1), []

    def is_due(request):
        if since or is_write(request):
            since.append(request)
            return len(since) - 1 == position
        return next(before) == position

    return is_due


def recovers(kube, relay, kind, fault, position):
    """Check that a second run mends one fault. Return False if the first had no request at that position."""
    kube.namespace = kube.new_namespace()
    kube.connect(relay.url)
    before = prepare(kube, kind)
    first, request = run_with_fault(kube, relay, fault, at_position(position))
    print(f"{position}: {fault} at {request and request[:2]}, exit {first.code}")  # Shown if the test fails.
    assert_pods_kept(kube, before)
    if first.code == 0:
        assert exists(kube, kind, "web"), first.text
    second = kube.run(RECREATE)
    assert second.code == 0, first.text + second.text
    assert_whole(kube, before)
    return request is not None


@pytest.mark.parametrize("kind", WORKLOADS if EXHAUSTIVE else ["Deployment", "StatefulSet"])
def test_a_fault_at_each_request_from_the_first_write_on(kube, relay, kind):
    for position in itertools.count():
        faults = FAULTS if EXHAUSTIVE else [FAULTS[(position + WORKLOADS.index(kind)) % len(FAULTS)]]
        if not sum(recovers(kube, relay, kind, fault, position) for fault in faults):
            break
    assert position > 3, "a recreate needs at least a mark, a delete, a create and the mark's removal"


@pytest.mark.parametrize("kind", WORKLOADS if EXHAUSTIVE else ["DaemonSet"])
def test_a_fault_before_the_first_write(kube, relay, kind):
    for position in itertools.count(-1, -1 if EXHAUSTIVE else -19):
        faults = FAULTS if EXHAUSTIVE else [FAULTS[position % len(FAULTS)]]
        if not sum(recovers(kube, relay, kind, fault, position) for fault in faults):
            break
    assert position < -1


@pytest.mark.parametrize("kind", WORKLOADS)
def test_without_the_saved_file_the_marks_show_that_a_workload_is_missing(kube, relay, kind):
    before = prepare(kube, kind)
    run_with_fault(kube, relay, "kill", is_create)
    [saved] = saved_files(kube)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600

    elsewhere = kube.report(RECREATE, env={"XDG_STATE_HOME": str(kube.folder / "another machine")})
    assert (elsewhere.code, exists(kube, kind, "web")) == (1, False), elsewhere.text
    assert any(line.startswith("error") and "web" in line for line in elsewhere.said)
    assert_pods_kept(kube, before)

    assert kube.run(RECREATE).code == 0
    assert_whole(kube, before)


@pytest.mark.parametrize(("fault", "is_due"), [("kill", is_delete), ("kill after", is_create)])
def test_without_the_saved_file_a_workload_that_exists_is_finished(kube, relay, fault, is_due):
    before = prepare(kube, "Deployment")
    assert run_with_fault(kube, relay, fault, is_due)[0].code == -signal.SIGKILL
    shutil.rmtree(kube.env["XDG_STATE_HOME"])
    second = kube.run(RECREATE)
    assert second.code == 0, second.text
    settle(kube)
    assert_pods_kept(kube, before)
    after = snapshot(kube)
    assert (after["Deployment", "web"]["spec"]["selector"], marked(after)) == (
        {"matchLabels": {"new": "web"}},
        [],
    )


def test_a_create_that_keeps_failing_leaves_a_file_that_kubectl_accepts(kube, relay):
    before = prepare(kube, "Deployment")
    relay.rule = lambda request: status(403) if is_create(request) else relay.forward(request)
    stuck = kube.report(f"{RECREATE} --timeout 2s")
    [saved] = saved_files(kube)
    assert (stuck.code, ("error", "stuck") in stuck.findings) == (4, True), stuck.text
    assert str(saved) in stuck.err
    assert_pods_kept(kube, before)

    relay.rule = relay.forward
    assert kube.kubectl(["create", "-f", saved]).code == 0
    again = kube.run(RECREATE)
    assert again.code == 0, again.text
    settle(kube)
    assert_pods_kept(kube, before)
    assert (marked(snapshot(kube)), saved_files(kube)) == ([], [])


def test_a_migration_that_is_killed_while_a_workload_is_missing_finishes(kube, relay):
    migrate = "--migrate old=new --recreate --yes"
    with kubelet(kube):
        install(kube, workload("Deployment", "web", "old", ["old"], replicas=2))
        run_with_fault(kube, relay, "kill", is_create, migrate)
        assert not exists(kube, "Deployment", "web")
        second = kube.run(migrate)
        assert second.code == 0, second.text
        settle(kube)
    after = snapshot(kube)
    spec = after["Deployment", "web"]["spec"]
    assert (spec["replicas"], spec["template"]["metadata"]["labels"]) == (2, {"new": "web"})
    assert (marked(after), saved_files(kube)) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_after_the_delete_waits_for_the_create(kube, relay, number):
    before = prepare(kube, "Deployment")

    def rule(request):
        reply = relay.forward(request)
        if is_delete(request):
            process.send_signal(number)
        return reply

    relay.rule = rule
    process = kube.start(RECREATE)
    assert (finish(process).code, exists(kube, "Deployment", "web")) == (128 + number, True)
    assert kube.run(RECREATE).code == 0
    assert_whole(kube, before)


def test_if_the_object_cannot_be_saved_it_is_not_deleted(kube):
    before = prepare(kube, "Deployment")
    # Permissions would not stop root, but a file where the folder belongs stops anyone.
    kube.write("state/kubectl-safelabel/recreating", "")
    done = kube.run(RECREATE)
    assert done.code == 1, done.text
    assert_untouched(kube, before)


def test_a_workload_that_someone_else_creates_meanwhile_is_not_overwritten(kube, relay):
    prepare(kube, "Deployment")
    theirs = []

    def rule(request):
        if is_create(request) and not theirs:
            body = workload("Deployment", "web", "old", replicas=2, labels={"by": "them"})
            theirs.append(kube.plane.call("POST", path_of(kube, "Deployment"), body))
        return relay.forward(request)

    relay.rule = rule
    done = kube.run(f"{RECREATE} --timeout 5s")
    live = kube.get(path_of(kube, "Deployment", "web"))
    assert (live["metadata"]["uid"], live["spec"]) == (theirs[0]["metadata"]["uid"], theirs[0]["spec"])
    assert (done.code, live["metadata"]["labels"]) == (4, {"by": "them"}), done.text


def test_it_says_so_if_another_controller_has_adopted_what_was_released(kube, relay):
    prepare(kube, "Deployment")
    run_with_fault(kube, relay, "kill", is_create)
    deployment(kube, "rival", {"old": "web"}, replicas=0)
    eventually(
        lambda: any(owner["name"] == "rival" for own in owners(snapshot(kube)).values() for owner in own)
    )
    done = kube.run(f"{RECREATE} --timeout 2s")
    assert (done.code != 0, "rival" in done.err) == (True, True), done.text


def test_a_saved_file_that_is_out_of_date_is_not_used(kube, relay):
    prepare(kube, "StatefulSet")
    run_with_fault(kube, relay, "kill", is_delete)
    with kubelet(kube):
        kube.patch(path_of(kube, "StatefulSet", "web"), {"spec": {"replicas": 3}})
        settle(kube)
    before, first_machine = snapshot(kube), {"XDG_STATE_HOME": kube.env["XDG_STATE_HOME"]}
    kube.env["XDG_STATE_HOME"] = str(kube.folder / "another machine")
    run_with_fault(kube, relay, "kill", is_create)
    outdated = kube.run(RECREATE, env=first_machine)
    assert (outdated.code, exists(kube, "StatefulSet", "web")) == (1, False), outdated.text
    assert kube.run(RECREATE).code == 0
    assert_whole(kube, before)


def test_an_edit_just_before_the_delete_is_not_lost(kube, relay):
    prepare(kube, "Deployment")
    path, once = path_of(kube, "Deployment", "web"), threading.Lock()

    def rule(request):
        if is_delete(request) and once.acquire(blocking=False):
            kube.relabel(path, {"by": "hand"})
        return relay.forward(request)

    relay.rule = rule
    kube.run(RECREATE)  # It may go on or give up.
    assert kube.run(RECREATE).code == 0
    assert (kube.labels(path), kube.get(path)["spec"]["selector"]) == (
        {"by": "hand"},
        {"matchLabels": {"new": "web"}},
    )


@pytest.mark.parametrize("is_due", [is_write, is_delete, is_create])
def test_a_run_on_another_machine_overtakes_this_one(kube, relay, is_due):
    before, once = prepare(kube, "StatefulSet"), threading.Lock()

    def rule(request):
        if is_due(request) and once.acquire(blocking=False):
            kube.run(f"{RECREATE} --timeout 3s", env={"XDG_STATE_HOME": str(kube.folder / "another machine")})
        return relay.forward(request)

    relay.rule = rule
    kube.run(RECREATE)
    assert once.locked()
    assert_whole(kube, before)


def test_runs_on_two_machines_reach_the_delete_together(kube, relay):
    before, arrived = prepare(kube, "Deployment"), []

    def rule(request):
        if is_delete(request):
            arrived.append(request)
            eventually(lambda: len(arrived) > 1)
        return relay.forward(request)

    def run(machine):
        done = kube.run(f"{RECREATE} --timeout 5s", env={"XDG_STATE_HOME": str(kube.folder / machine)})
        arrived.append(done)  # A run that stops short of its delete must not hold up the other.
        return done.code

    relay.rule = rule
    with ThreadPoolExecutor() as pool:
        assert 0 in list(pool.map(run, ["state", "another machine"]))
    assert_whole(kube, before)


def test_two_runs_at_once_on_one_machine(kube):
    before = prepare(kube, "DaemonSet")
    processes = [kube.start(RECREATE) for _ in range(2)]
    assert 0 in [finish(process).code for process in processes]
    assert_whole(kube, before)


def test_a_delete_that_waits_for_the_garbage_collector_is_resumed(kube):
    before = prepare(kube, "Deployment")
    kube.plane.controller_manager.send_signal(signal.SIGSTOP)
    try:
        codes = [kube.run(f"{RECREATE} --timeout 1s").code for _ in range(2)]
        assert kube.get(path_of(kube, "Deployment", "web"))["metadata"]["finalizers"] == ["orphan"]
    finally:
        kube.plane.controller_manager.send_signal(signal.SIGCONT)
    assert (codes, kube.run(RECREATE).code) == ([4, 4], 0)
    assert_whole(kube, before)


@pytest.mark.parametrize("words", [RECREATE, "--migrate old=new --recreate --yes"])
@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_a_controller_that_is_slow_to_observe_the_new_template_is_waited_for(kube, relay, kind, words):
    held = {"updateStrategy": {"type": "OnDelete"}}
    with kubelet(kube):
        install(kube, workload(kind, "web", "old", ["old"], **held))
    kube.write("new.yaml", as_yaml(workload(kind, "web", "new", **held)))
    before, controllers = snapshot(kube), kube.plane.controller_manager
    resume = threading.Timer(2, controllers.send_signal, [signal.SIGCONT])

    def rule(request):
        if is_write(request) and "/apis/apps/" in request.path and not resume.ident:
            controllers.send_signal(signal.SIGSTOP)
            resume.start()
        return relay.forward(request)

    relay.rule = rule
    kube.connect(relay.url)
    done = kube.run(words)
    resume.join()
    assert done.code == 0, done.text
    assert kube.get(path_of(kube, kind, "web"))["spec"]["selector"] == {"matchLabels": {"new": "web"}}
    assert_pods_kept(kube, before)
