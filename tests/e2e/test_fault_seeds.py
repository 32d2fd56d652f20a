"""Several faults at once, drawn from a seed. `make faults` runs 300 seeds."""

import contextlib
import json
import os
import random
import signal
import threading

import pytest

from tests.support import webhook
from tests.support.kube import finish
from tests.support.relay import Reply, status

OBJECTS = 6
FAULTS = (
    "lost",
    "dropped",
    "late",
    "late-504",
    "403",
    "429",
    "500",
    "500-applied",
    "503",
    "signal",
    "writer",
)


class Chaos:
    """Stands in the relay, and keeps the truth: who last set each label, and what it was before we did."""

    def __init__(self, kube, relay, rng):
        self.kube, self.relay, self.rng = kube, relay, rng
        self.faults, self.rate = rng.sample(FAULTS, rng.randint(2, 5)), rng.choice([0.2, 0.4, 0.7])
        self.lock, self.held, self.process = threading.Lock(), [], None
        self.ours = {}  # By object and key, the value that our patch replaced.
        self.theirs = set()

    def rule(self, request):
        with self.lock:
            if self.held and self.rng.random() < 0.3:
                self.deliver(self.held.pop(0))
            rate = self.rate if self.relay.seen("write") else self.rate / 10
            fault = self.rng.choice(self.faults) if self.rng.random() < rate else None
            return self.suffer(fault, request) if request.step != "discovery" else self.deliver(request)

    def suffer(self, fault, request):
        if fault in ("late", "late-504"):
            self.held.append(request)
        elif fault == "signal":
            self.process.send_signal(signal.SIGTERM)
        elif fault == "writer" and request.method == "PATCH":
            self.write_too(request)
        if fault in (None, "signal", "writer"):
            return self.deliver(request)
        if fault in ("lost", "500-applied"):
            self.deliver(request)
        if fault[:3] in ("403", "429", "500"):
            return status(int(fault[:3]))
        return {"503": Reply(503), "late-504": status(504, "Timeout")}.get(fault)

    def deliver(self, request):
        if request.step != "write":
            return self.relay.forward(request)
        before = self.kube.labels(request.path.partition("?")[0])
        reply = self.relay.forward(request)
        if reply.status == 200:
            for key, _ in before.items() ^ json.loads(reply.body)["metadata"]["labels"].items():
                self.ours.setdefault((request.name, key), before.get(key))
                self.theirs.discard((request.name, key))
        return reply

    def write_too(self, request):
        key = self.rng.choice(["team", "old", "other"])
        self.kube.relabel(request.path.partition("?")[0] + "?fieldManager=them", {key: "theirs"})
        self.ours.pop((request.name, key), None)
        self.theirs.add((request.name, key))


def assert_rows_agree(done, stored, chaos):
    for row in (row for row in done.rows if row["object"] and row["result"] != "unknown"):
        label = (row["object"]["name"], row["key"])
        if label not in chaos.theirs:
            assert row["after"] == stored[label[0]].get(label[1]), row
            assert (row["before"] != row["after"]) == (label in chaos.ours), row
            assert (row["result"] in ("added", "modified", "removed")) == (
                row["after"] == row["requested"]
            ), row


def assert_exit_code_agrees(done):
    changed = any(row["before"] != row["after"] or row["result"] == "unknown" for row in done.rows)
    as_asked = set(done.results) <= {"added", "modified", "removed"} and "error" not in dict(done.findings)
    assert done.report["changed"] == changed
    if ("error", "interrupted") in done.findings:
        assert done.code == 128 + signal.SIGTERM
    else:
        assert done.code in ((0,) if as_asked else (4,) if changed else (1, 3))


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAULT_SEEDS", "12"))))
def test_the_report_is_true_and_undo_restores_what_was_ours(kube, relay, seed):
    rng = random.Random(seed)
    kube.configmaps(OBJECTS, {"team": "ops", "old": "1", "keep": "1"})
    chaos, mutate = Chaos(kube, relay, rng), rng.choice([None, webhook.costs, webhook.rewrites])
    flags = f"{rng.choice(['', '--partial'])} --concurrency={rng.choice([1, 3])}"
    kube.env["TEST_RETRY_SECONDS"] = "0.3"
    with webhook.mutating(kube, mutate) if mutate else contextlib.nullcontext():
        relay.rule = chaos.rule
        with chaos.lock:
            chaos.process = kube.start(f"cm --all team=pay old- --overwrite -o report {flags}")
        done = finish(chaos.process)
        with chaos.lock:
            relay.rule, chaos.faults = relay.forward, [None]
            while chaos.held:
                chaos.deliver(chaos.held.pop(0))
    kube.delete(f"/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/{kube.namespace}")
    stored = kube.all_labels()
    assert_rows_agree(done, stored, chaos)
    assert_exit_code_agrees(done)

    with webhook.mutating(kube, lambda new, *_: new) if mutate else contextlib.nullcontext():
        kube.run("--undo --partial")
    unknown = {row["object"]["name"] for row in done.rows if row["result"] == "unknown"}
    for (name, key), value in chaos.ours.items():
        # No run saw what the webhook made of an unknown write, so undo takes that for someone's later edit.
        if not (name in unknown and stored[name].get(key) == "payments"):
            stored[name][key] = value
    assert kube.all_labels() == {n: {k: v for k, v in labels.items() if v} for n, labels in stored.items()}
