"""What an edit says in a script, and the questions that come before an edit."""

import json
import re

import pytest

from tests.support.kube import execute
from tests.support.terminal import on_terminal
from tests.support.workloads import deployment, match, network_policy, pod, service

WEB = {"app": "web"}


def warnings(done):
    return [line for line in done.err.splitlines() if line.startswith("Warning: ")]


def test_the_servers_warnings_are_printed_as_kubectl_prints_them(kube):
    for number in range(8):
        pod(kube, f"p{number}", {}, hostNetwork=number % 2 == 0, hostPID=number % 3 == 0)
    words = f"ns {kube.namespace} pod-security.kubernetes.io/enforce=restricted --dry-run=server"
    theirs = warnings(kube.kubectl(f"label {words}"))
    assert len(theirs) > 2
    assert warnings(kube.run(words)) == warnings(kube.report(words)) == theirs


def test_a_warning_cannot_give_a_terminal_or_a_job_a_command(kube, relay):
    kube.configmap("c")
    text = "::error::a ##[error]b ##vso[task.complete]c \x9b2J".encode().decode("latin-1")

    def rule(request):
        reply = relay.forward(request)
        return reply._replace(headers=(*reply.headers, ("Warning", f'299 - "{text}"')))

    relay.rule = rule
    done = kube.report("cm c a=1")
    assert len(warnings(done)) == 1
    assert not re.search(r"(?m)^\s*::|##\w*\[|\x9b", done.text)


def test_the_reason_for_a_refusal_is_in_the_log_once(kube):
    kube.configmaps(8, {"a": "1"})
    done = kube.run("cm --all a=2 b=1")
    assert (done.code, done.err.count('already has the value "1"')) == (1, 1)
    assert "configmap/c0000, configmap/c0001, configmap/c0002 and 5 more" in done.err
    merged = execute(["sh", "-c", "kubectl-safelabel cm c0000 a=2 2>&1"], kube.env)
    assert merged.out.count("already has") == on_terminal(kube, "cm c0000 a=2").out.count("already has") == 1


def one_of_two_pods(kube):
    service(kube, "web", WEB)
    pod(kube, "b", WEB)


def a_policy(kube):
    network_policy(kube, "web", podSelector=match(app="web"))


def a_peer(kube):
    pod(kube, "b", WEB)
    network_policy(kube, "db", ingress=[{"from": [{"podSelector": match(app="web")}]}])


def a_budget(kube):
    kube.create("policy/v1", "PodDisruptionBudget", "web", spec={"selector": match(app="web")})


def an_owner(kube):
    return deployment(kube, "web", WEB, kind="ReplicaSet")


@pytest.mark.parametrize("scene", [one_of_two_pods, a_policy, a_peer, a_budget, an_owner])
def test_a_person_is_asked_before_any_loss_and_a_script_is_not(kube, scene):
    path = pod(kube, "a", WEB, owner=scene(kube))
    declined = on_terminal(kube, "pod a app-", "[y/N]", "n\n")
    assert ("warning" in declined.out.partition("[y/N]")[0], declined.code, kube.labels(path)) == (
        True,
        1,
        WEB,
    )
    assert "[y/N]" not in on_terminal(kube, "pod a other=1", "[y/N]", "n\n").out
    for run in (
        lambda: on_terminal(kube, "pod a app-", "[y/N]", "y\n"),
        lambda: on_terminal(kube, "pod a app- --yes", "[y/N]", "n\n"),
        lambda: on_terminal(kube, "pod a app- -o name", "[y/N]", "n\n"),
        lambda: kube.run("pod a app-"),
    ):
        kube.relabel(path, WEB)
        assert (run().code, "app" in kube.labels(path)) == (0, False)


def test_a_gain_asks_nothing(kube):
    one_of_two_pods(kube)
    pod(kube, "a", {})
    done = on_terminal(kube, "pod a app=web", "[y/N]", "n\n")
    assert (done.code, "1 ready pod -> 2" in done.out) == (0, True)


def test_a_wide_list_says_who_set_each_label(kube):
    path = kube.configmap("c", data={"a": "b"})
    kube.kubectl("label cm c old=1")
    kube.run("cm c new= --field-manager=me")
    times = {entry["manager"]: entry["time"] for entry in kube.get(path)["metadata"]["managedFields"]}
    assert [line.split() for line in kube.run("cm c --list -o wide").out.splitlines()] == [
        ["OBJECT", "LABEL", "VALUE", "MANAGER", "SINCE"],
        ["configmap/c", "new", '""', "me", times["me"]],
        ["configmap/c", "old", "1", "kubectl-label", times["kubectl-label"]],
    ]
    kube.patch(path, {"metadata": {"managedFields": [{}]}})
    done = kube.run("cm c --list -o wide --no-headers")
    assert (done.out.split()[-2:], len(done.out.splitlines()), done.err) == (["<unknown>"] * 2, 2, "")
    assert kube.run("cm c a=1 -o wide").code == 2


def test_two_spellings_are_found_merged_and_brought_back(kube, relay):
    for name, value in {"a": "prod", "b": "prod", "c": "Prod", "d": "dev"}.items():
        kube.configmap(name, {"stage": value})
    before = kube.all_labels()
    done = kube.report(f"--uses stage -n {kube.namespace}")
    counts = [("prod", 2), ("Prod", 1), ("dev", 1)]
    assert done.report["values"] == [{"value": value, "objects": objects} for value, objects in counts]
    assert len([request for request in relay.seen("list") if request.name == "configmaps"]) == 1
    merged = kube.report("cm --all " + re.search(r"differ only in case; .* add (.*)", done.err)[1])
    assert [(row["result"], row["before"], row["after"]) for row in merged.rows][2:] == [
        ("modified", "Prod", "prod"),
        ("not found", "dev", "dev"),
    ]
    assert kube.all_labels()["c"] == {"stage": "prod"}
    assert (kube.run("--undo").code, kube.all_labels()) == (0, before)


def test_a_batch_file_states_the_whole_truth_for_a_prefix(kube):
    kube.configmap("a", {"p.io/rack": "r1", "p.io/stray": "x", "other": "1"})
    kube.configmap("b", {"p.io/rack": "wrong"})
    kube.configmap("c")
    kube.write("fleet.txt", "".join(f"cm/{name} 'p.io/*-' p.io/rack=r1\n" for name in "abc"))
    before = kube.all_labels()
    drift = kube.report("--batch fleet.txt --overwrite --dry-run=server")
    assert drift.results == ["unchanged", "removed", "modified", "added"]
    assert (kube.run("--batch fleet.txt").code, kube.all_labels()) == (1, before)
    assert kube.run("--batch fleet.txt --overwrite").code == 0
    rack = {"p.io/rack": "r1"}
    assert kube.all_labels() == {"a": rack | {"other": "1"}, "b": rack, "c": rack}
    assert not kube.report("--batch fleet.txt --dry-run").report["changed"]
    assert (kube.run("--undo").code, kube.all_labels()) == (0, before)


def test_a_pruned_key_is_judged(kube):
    service(kube, "web", {"p.io/role": "web"})
    path = pod(kube, "a", {"p.io/role": "web"})
    done = kube.report("pod a 'p.io/*-' p.io/a=1")
    assert (done.code, done.findings[0]) == (1, ("disruptive", "service-endpoints"))
    assert kube.labels(path) == {"p.io/role": "web"}


@pytest.mark.parametrize(
    ("annotations", "words", "warns"),
    [
        ({}, "new=1", True),
        ({}, "new=1 --field-manager=flux-client-side-apply", False),
        ({}, "absent-", False),
        ({"kustomize.toolkit.fluxcd.io/ssa": "Merge"}, "new=1", False),
        ({"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}, "new=1", False),
    ],
)
def test_flux_removes_a_label_that_is_added_by_hand(kube, annotations, words, warns):
    metadata = {"name": "c", "labels": {"team": "pay"}, "annotations": annotations}
    manifest = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    kube.kubectl("apply --server-side --field-manager=kustomize-controller -f -", stdin=manifest)
    done = kube.report(f"cm c {words}")
    assert (done.findings, "in Git" in done.err) == ([("warning", "owned-label")] * warns, warns)


@pytest.mark.parametrize(("tracked", "warns"), [("c", True), ("its-owner", False)])
def test_argo_cd_tracks_by_annotation(kube, tracked, warns):
    tracking = {"argocd.argoproj.io/tracking-id": f"shop:/ConfigMap:{kube.namespace}/{tracked}"}
    kube.configmap("c", {"team": "pay"}, metadata={"annotations": tracking})
    assert kube.report("cm c new=1").findings == kube.report("cm c new-").findings == []
    done = kube.report("cm c team-")
    assert (done.findings, "Application shop" in done.err) == ([("warning", "owned-label")] * warns, warns)


@pytest.mark.parametrize(
    ("key", "where"),
    [
        ("karpenter.sh/nodepool", "nodepool/web with --for nodes"),
        ("eks.amazonaws.com/nodegroup", "EKS node group"),
    ],
)
def test_a_label_on_a_node_alone_is_lost_with_it(kube, key, where):
    kube.node("made", {key: "web"})
    done = kube.report("node/made rack=r1")
    assert (done.code, done.findings, where in done.err) == (0, [("note", "lost-with-node")], True)
    assert kube.report("node/made rack-").findings == []


def test_the_last_of_two_namespaces_counts_with_a_warning(kube):
    path, namespace = kube.configmap("c"), kube.namespace
    assert kube.report(f"-n default cm c a=1 -n {namespace}").findings == [("warning", "ignored-flag")]
    assert kube.report(f"-n {namespace} cm c b=1 -n {namespace}").findings == []
    assert kube.labels(path) == {"a": "1", "b": "1"}


def test_a_selector_with_no_edit_shows_the_edit(shell):
    done = shell.run("nodes -l pool=a")
    assert (done.code, "nodes --all pool=a" in done.err, "safelabel -h" in done.err) == (2, True, True)


def test_the_short_help_is_one_screen(shell):
    lines = shell.run("-h").out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "--tls-server-name" in shell.run("--help").out
