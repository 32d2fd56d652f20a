"""The single typed edit: quiet when it is harmless, and helpful after a slip."""

import os
import resource
import subprocess

import pytest

from tests.support import openshift
from tests.support.kube import finish
from tests.support.terminal import on_terminal
from tests.support.workloads import deployment, match, network_policy, pod, service

WEB = {"app": "web"}
MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"


@pytest.fixture
def developer(kube):
    """Alice may edit everything in one namespace, and see nothing outside it."""
    kube.allow("alice", ["get", "list", "patch"], ["*"])
    kube.configmap("c", {"team": "ops"})
    kube.command += ["--as", "alice"]
    return kube


@pytest.mark.parametrize(
    ("words", "note"),
    [
        ("tier=front", None),
        ("team=ops", None),
        ("team-", "-v 1 lists them"),
        ("team=pay --overwrite", "-v 1 lists them"),
        ("team- -q", None),
        ("team- --allow not-checked", None),
        ("team- -v 1", "ValidatingWebhookConfiguration"),
        ("tier=front --fail-on not-checked", "ValidatingWebhookConfiguration"),
    ],
)
def test_a_confined_user_sees_what_was_not_checked_only_when_it_matters(developer, words, note):
    notes = [line for line in developer.run(f"cm/c {words}").err.splitlines() if line.startswith("note")]
    assert [note in line for line in notes] == ([True] if note else [])
    assert all(len(line) < 80 for line in notes if "-v 1" in line)


def test_the_report_keeps_what_was_not_checked(developer):
    assert developer.report("cm/c tier=front -q").findings == [("note", "not-checked")]


def test_uses_falls_back_to_the_contexts_namespace(developer):
    service(developer, "web", WEB)
    done = developer.run("--uses app")
    assert "service/web" in done.out and f"the search was in namespace {developer.namespace}" in done.err


@pytest.mark.parametrize("flag", ["", "-A"])
def test_uses_does_not_claim_that_nothing_reads_a_key_where_it_could_not_look(developer, flag):
    assert "Nothing reads" not in developer.run(f"--uses app {flag}").err


def test_a_typo_of_a_label_that_the_object_has_is_a_warning(kube):
    path = kube.configmap("c", {"team": "ops"})
    done = kube.run("cm/c taem=pay --warnings-as-errors")
    assert (done.code, kube.labels(path)) == (1, {"team": "ops"})
    assert 'but there is "team"' in done.err and "[near-miss]" in done.err


@pytest.mark.parametrize("words", ["deploy/lost a=b", "deploy/lost --list", "deploy -l lost a=b"])
def test_a_forgotten_namespace_is_named(kube, words):
    elsewhere = kube.namespace
    kube.relabel(deployment(kube, "lost", WEB), {"lost": "yes"})
    kube.namespace = kube.new_namespace()
    kube.connect()
    done = kube.run(words)
    assert (done.code, f"add -n {elsewhere}" in done.text) == (1, True)


def test_another_namespace_is_not_named_to_a_user_who_may_not_look(developer):
    elsewhere = developer.new_namespace()
    developer.configmap("hidden", namespace=elsewhere)
    done = developer.run("cm/hidden a=b")
    assert (done.code, "no such object" in done.out, elsewhere in done.text) == (1, True, False)


def test_checking_a_type_that_is_in_another_namespace_says_where(kube):
    openshift.machine(kube, "m", {}, None)
    done = kube.run(f"--check machines.machine.openshift.io -n {kube.new_namespace()}")
    assert (done.code, kube.namespace in done.err, "no faults" in done.err) == (0, True, False)


def test_a_terminal_gets_a_count_of_the_labels_that_one_refusal_holds_back(kube):
    kube.configmap("c")
    screen = on_terminal(kube, "cm/c bad=a/b " + " ".join(f"k{n}=v" for n in range(138))).out
    assert screen.count("\n") < 12 and "and 135 more" in screen and "bad=a-b" in screen


@pytest.mark.parametrize("answer", ["", "--dry-run"], ids=["asked", "dry-run"])
def test_a_terminal_gets_a_count_of_disruptive_findings_with_one_cause(kube, answer):
    for number in range(35):
        pod(kube, f"p{number}", {"app": f"a{number}"})
        service(kube, f"s{number}", {"app": f"a{number}"})
    screen = on_terminal(kube, f"pods --all app- {answer}", "[y/N]", "n\n").out
    assert screen.count("\n") < 25 and "30 more" in screen and "[service-endpoints]" in screen


@pytest.fixture
def last_node(kube):
    deployment(kube, "web", WEB, pod_spec={"nodeSelector": {"my-pool": "a"}})
    return kube.node("pooled", {"my-pool": "a"}), "nodes -l my-pool=a my-pool=b --overwrite", "my-pool"


@pytest.fixture
def last_namespace(kube):
    peer = kube.new_namespace({kube.namespace: "a"})
    network_policy(
        kube, "p", ingress=[{"from": [{"namespaceSelector": {"matchLabels": {kube.namespace: "a"}}}]}]
    )
    return f"/api/v1/namespaces/{peer}", f"ns/{peer} {kube.namespace}=b --overwrite", kube.namespace


@pytest.fixture
def last_pod(kube):
    network_policy(kube, "p", ingress=[{"from": [{"podSelector": match(role="a")}]}])
    return pod(kube, "peer", {"role": "a"}), "pod/peer role=b --overwrite", "role"


@pytest.mark.parametrize("last", ["last_node", "last_namespace", "last_pod"])
def test_a_terminal_is_asked_before_the_last_match_is_lost(kube, request, last):
    path, words, key = request.getfixturevalue(last)
    assert (on_terminal(kube, words, "[y/N]", "n\n").code, kube.labels(path)[key]) == (1, "a")
    assert (on_terminal(kube, words, "[y/N]", "y\n").code, kube.labels(path)[key]) == (0, "b")


@pytest.mark.parametrize("flag", ["--yes", "--allow pod-placement", "-o report", "--dry-run"])
def test_these_are_not_asked_about_a_warning(kube, last_node, flag):
    done = on_terminal(kube, f"{last_node[1]} {flag}", "[y/N]", "n\n")
    assert (done.code, "[y/N]" in done.out) == (0, False)


@pytest.mark.parametrize("last", ["last_node", "last_namespace"])
def test_a_script_is_not_asked_about_a_warning(kube, request, last):
    path, words, key = request.getfixturevalue(last)
    done = on_terminal(kube, words, "[y/N]", "n\n", stdout=subprocess.DEVNULL)
    assert (done.code, "warning" in done.out, kube.labels(path)[key]) == (0, True, "b")


def test_a_terminal_is_asked_even_if_another_peer_is_left(kube, last_namespace):
    path, words, key = last_namespace
    kube.new_namespace({key: "a"})
    assert (on_terminal(kube, words, "[y/N]", "n\n").code, kube.labels(path)[key]) == (1, "a")


@pytest.mark.parametrize(
    "mode", ["--check -f big.yaml", "--in-place -f big.yaml a=b", "--local -f big.yaml a=b"]
)
def test_running_out_of_memory_is_a_message(shell, mode):
    path = shell.write("big.yaml", MANIFEST + "data:\n  a: " + "\N{GRINNING FACE}" + "x" * 63 * 2**20)
    size = path.stat().st_size
    done = finish(
        shell.start(mode, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28)))
    )
    assert (done.code, "not enough memory" in done.err, path.stat().st_size) == (1, True, size)


@pytest.mark.parametrize("mode", ["--check", "--in-place a=b", "--local a=b"])
def test_a_pipe_and_an_ending_in_capitals_are_named_as_skipped(shell, mode):
    for name in ("in/c.yaml", "in/A.YAML"):
        shell.write(name, MANIFEST)
    os.mkfifo(shell.folder / "in/x.yaml")
    done = shell.report(f"{mode} -f in")
    skipped = [found["file"] for found in done.report["findings"] if found["code"] == "passed-over"]
    assert (done.code, skipped) == (0, ["in/A.YAML", "in/x.yaml"])


@pytest.mark.parametrize("name", ["-b.yaml", "-f.yaml", "--local.yaml"])
def test_the_hook_takes_a_file_whose_name_starts_with_a_dash(shell, name):
    shell.write(name, MANIFEST)
    done = shell.run(f"--check --quiet --files --require=team {name}")
    assert (done.code, done.err.startswith(f"{name}:3")) == (1, True)
