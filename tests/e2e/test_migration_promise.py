"""The promise of --migrate, on random namespaces: no selector ever matches more, or less, than at the start.

To run more seeds, and see how they ended:

    MIGRATION_SEEDS=100 .venv/bin/pytest -s tests/e2e/test_migration_promise.py
"""

import collections
import contextlib
import itertools
import os
from typing import NamedTuple

import pytest

from scripts import tools
from tests.support.kube import Done, eventually
from tests.support.live_cluster import Kubelets, collection, empty_namespace, plane_with_controllers, settle
from tests.support.match_oracle import Oracle, workload_of
from tests.support.random_namespace import NEW, OLD, RandomNamespace
from tests.support.workloads import owned_by

SEEDS = range(int(os.environ.get("MIGRATION_SEEDS", 4)))


class Outcome(NamedTuple):
    done: Done
    changed_matches: list
    users_of_old_key: list


@pytest.fixture(scope="module")
def plane():
    with plane_with_controllers() as plane:
        yield plane


@pytest.fixture(scope="module")
def counts():
    """Counts the seeds by kind of key, obstacle and exit code, and prints that after the last."""
    counts = collections.Counter()
    yield counts
    print(f"\n{'KEY OF':12}{'OBSTACLE':20}{'RECREATE':10}{'EXIT':6}SEEDS")
    for (key_of, obstacle, recreate, code), seeds in sorted(counts.items()):
        print(f"{key_of:12}{obstacle:20}{recreate:10}{code:<6}{seeds}")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_match_ever_changes_and_only_an_obstacle_stops_the_run(kube, counts, seed):
    drawn = RandomNamespace(seed)
    done, changed_matches, users_of_old_key = migrate_and_restart(kube, drawn)
    counts[drawn.key_of, drawn.obstacle or "none", "yes" if drawn.recreate else "no", done.code] += 1
    story = f"a key of {drawn.key_of}, obstacle: {drawn.obstacle}, workloads: {drawn.shapes}\n{done.text}"
    assert not changed_matches, "\n".join([*changed_matches, story])
    if drawn.obstacle:
        assert done.code in (1, 4), story
    else:
        assert (done.code, users_of_old_key) == (0, []), story


@pytest.mark.parametrize(("key_of", "obstacle"), [("pods", "partition"), ("nodes", "lasting pod")])
def test_without_the_condition_a_match_does_change(kube, key_of, obstacle):
    candidates = map(RandomNamespace, itertools.count())
    drawn = next(drawn for drawn in candidates if (drawn.key_of, drawn.obstacle) == (key_of, obstacle))
    kube.env["PYTHONPATH"] = str(tools.ROOT / "tests/support/unguarded")
    outcome = migrate_and_restart(kube, drawn)
    assert "sitecustomize" not in outcome.done.err
    assert outcome.changed_matches, outcome.done.text


def migrate_and_restart(kube, drawn):
    """Build the namespace, migrate its key, and then have each workload make new pods."""
    with built(kube, drawn) as (namespaces, targets):
        oracle = Oracle(kube.plane, namespaces)
        for name in drawn.to_drain:
            kube.plane.call("DELETE", f"{collection('Pod', kube.namespace)}/{name}")
        # Waiting gets past no obstacle, so there it only costs time.
        flags = ["--yes", f"--timeout={3 if drawn.obstacle else 40}s", *["--recreate"] * drawn.recreate]
        done = kube.run(["--migrate", f"{OLD}={NEW}", *flags, *targets])
        users_at_exit = oracle.users_of(OLD)
        make_new_pods(kube, drawn)
        return Outcome(done, oracle.changed_matches(), sorted({*users_at_exit, *oracle.users_of(OLD)}))


@contextlib.contextmanager
def built(kube, drawn):
    """Create what was drawn and keep its pods running. Yield the namespaces, and the migration's targets."""
    namespaces = [kube.namespace, kube.new_namespace(), kube.new_namespace()]
    targets = []
    try:
        for name, labels in zip(namespaces, drawn.namespace_labels, strict=True):
            kube.relabel(f"{collection('Namespace')}/{name}", labels)
            targets += [f"namespace/{name}"] * (OLD in labels)
        for name, labels in zip("abc", drawn.node_labels, strict=True):
            kube.node(name, labels)
            targets += [f"node/{name}"] * (OLD in labels)
        for namespace, manifests in zip(
            namespaces, (drawn.manifests, drawn.neighbour_manifests), strict=False
        ):
            for body in manifests:
                kube.plane.call("POST", collection(body["kind"], namespace), body)
        with Kubelets(kube):
            make_widget_pods(kube, drawn)
            settle(kube)
            eventually(lambda: all("podIP" in pod["status"] for pod in listed(kube, "Pod")))
            # Paused from the start, a Deployment would never have had a ReplicaSet.
            for name in drawn.to_pause:
                kube.patch(f"{collection('Deployment', kube.namespace)}/{name}", {"spec": {"paused": True}})
            settle(kube)
            yield namespaces, ["-A", *targets] if targets else []
    finally:
        for name in namespaces[:2]:
            empty_namespace(kube, name)
        for name in namespaces:
            remove_namespace(kube, name)


def remove_namespace(kube, name):
    path = f"{collection('Namespace')}/{name}"
    kube.plane.call("PUT", f"{path}/finalize", kube.plane.call("DELETE", path) | {"spec": {}})


def listed(kube, kind):
    return kube.get(collection(kind, kube.namespace))["items"]


def make_widget_pods(kube, drawn):
    """Play the Widgets' controller, which makes one pod from the template, or else from its own code."""
    for name, built_in in drawn.widget_pods.items():
        path = f"{collection('Widget', kube.namespace)}/{name}"
        pod = kube.get(path)["spec"].get("template", built_in)
        metadata = pod["metadata"] | {"generateName": f"{name}-", "ownerReferences": owned_by(kube, path)}
        kube.plane.call("POST", collection("Pod", kube.namespace), pod | {"metadata": metadata})


def make_new_pods(kube, drawn):
    """Delete each pod that has a controller, scale up from zero, start each CronJob, and wait for pods."""
    before = listed(kube, "Pod")
    for pod in before:
        # A Job would wait ten seconds before it replaced its pod, from a template that cannot have changed.
        if [owner for owner in pod["metadata"].get("ownerReferences", ()) if owner["kind"] != "Job"]:
            kube.delete(f"{collection('Pod', kube.namespace)}/{pod['metadata']['name']}")
    make_widget_pods(kube, drawn)
    for body in listed(kube, "Deployment"):
        if body["spec"]["replicas"] == 0:
            path = f"{collection('Deployment', kube.namespace)}/{body['metadata']['name']}"
            kube.patch(f"{path}/scale", {"spec": {"replicas": 1}})
    for body in listed(kube, "CronJob"):
        job = body["spec"]["jobTemplate"] | {"metadata": {"name": body["metadata"]["name"]}}
        kube.plane.call("POST", collection("Job", kube.namespace), job)
    old_pods = {pod["metadata"]["uid"] for pod in before}
    expected = {
        name for name, shape in drawn.shapes.items() if shape not in ("bare pod", "draining pod", "job")
    }

    def workloads_with_new_pods():
        return {workload_of(pod) for pod in listed(kube, "Pod") if pod["metadata"]["uid"] not in old_pods}

    eventually(lambda: workloads_with_new_pods() >= expected)
    settle(kube)
