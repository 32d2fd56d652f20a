"""The report, kubectl's formats, `--list` and the help."""

import json
import re

import pytest

from kubectl_safelabel import __version__
from kubectl_safelabel.cli.flags import FLAGS
from tests.support.terminal import on_terminal

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  labels:\n    app: web\n"


def test_the_report(kube):
    node = kube.node("x", {"cluster": "green"})
    ref = {"apiVersion": "v1", "kind": "Node", "namespace": None, "name": "x"}
    report = kube.report("node/x cluster=blue --overwrite --no-history").report
    assert list(report.pop("run")) == ["id", "time", "user", "context", "command", "reason"]
    assert report == {
        "apiVersion": "safelabel/v1",
        "kind": "LabelReport",
        "server": kube.plane.url,
        "dryRun": "none",
        "changed": True,
        "results": [
            {
                "object": ref | {"uid": kube.get(node)["metadata"]["uid"]},
                "target": None,
                "line": None,
                "field": "metadata.labels",
                "key": "cluster",
                "before": "green",
                "requested": "blue",
                "after": "blue",
                "result": "modified",
                "reason": None,
                "suggestion": None,
            }
        ],
        "alsoChanged": [],
        "findings": [],
        "summary": {"modified": 1},
        "record": None,
    }


@pytest.mark.parametrize(
    "flags",
    [
        "-o json",
        "-o json --show-managed-fields",
        "-oname",
        "-o jsonpath={.metadata.labels.a}",
        "--template {{.data.k}}",
    ],
)
def test_objects_are_printed_as_kubectl_prints_them(kube, flags):
    for name in "cd":
        kube.configmap(name, data={"k": "v"})
    ours = kube.run(f"cm c d a=1 {flags}")
    assert ours.out == kube.kubectl(f"label cm c d a=1 {flags}").out != ""
    assert (ours.code, ours.err.splitlines()[-1]) == (0, "2 added")


def test_a_refusal_prints_no_object(kube):
    kube.configmap("c", {"a": "1"})
    done = kube.run("cm c a=2 -o yaml")
    assert (done.code, done.out, "rejected" in done.err) == (1, "", True)


def test_a_broken_template_is_found_before_the_write(kube):
    path = kube.configmap("c")
    assert (kube.run("cm c a=1 -o jsonpath={.a").code, kube.labels(path)) == (2, {})


def test_secret_data_reaches_no_message(kube):
    applied = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "czNjcmV0"}}
    kube.create("v1", "Secret", "s", metadata=applied, data={"k": "czNjcmV0"})
    runs = [
        kube.report("secret s a=1 -v 9"),
        kube.run("secret s b=1 -o jsonpath={.nope} --allow-missing-template-keys=false"),
        kube.run(["secret", "s", "c=1", "--template", "{{index .nope 1}}"]),
    ]
    assert [(done.code, "czNjcmV0" in done.text) for done in runs] == [(0, False), (4, False), (4, False)]


def test_list_is_sorted_and_explains_an_empty_role(kube):
    kube.node("x", {"z": "1", "node-role.kubernetes.io/worker": "", "a": "1.10"})
    kube.node("y")
    done = kube.run("node x --list")
    assert (done.code, done.out) == (0, "a=1.10\nnode-role.kubernetes.io/worker=\nz=1\n")
    assert "empty by design" in done.err
    theirs = kube.kubectl("label node x y --list").out
    assert sorted(kube.run("node x y --list").out.splitlines()) == sorted(theirs.splitlines())
    assert [kube.run(words).code for words in ("node z --list", "node x a=1 --list")] == [1, 2]


def test_quiet_shows_only_what_is_not_as_asked(kube):
    kube.configmap("c", {"b": "1"})
    assert kube.run("cm c a=1 -q") == (0, "", "")
    assert [line.split()[1] for line in kube.run("cm c a=1 b=2 -q").out.splitlines()] == ["LABEL", "b"]


def test_local_needs_no_cluster(shell):
    done = shell.run("--local -f - sha=18072e8 on=y app- -o yaml", stdin=POD)
    read_back = shell.kubectl("label --local -f - x- -o json", stdin=done.out)
    assert json.loads(read_back.out)["metadata"]["labels"] == {"sha": "18072e8", "on": "y"}
    report = shell.report("--local -f - a=1", stdin=POD).report
    assert (report["dryRun"], report["changed"], report["server"]) == ("client", True, None)


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(shell, env, coloured):
    shell.write("pod.yaml", POD)
    shell.env |= env
    assert ("\x1b[32madded" in on_terminal(shell, "--local -f pod.yaml a=1").out) == coloured


def test_help_opens_with_examples_and_names_every_flag(shell):
    done = shell.run("--help")
    assert (done.code, done.out.splitlines()[6]) == (0, "Examples:")
    assert set(re.findall(r"^  (?:-\w, )?--([\w-]+)", done.out, re.M)) == set(FLAGS)
    assert shell.run("--version").out == f"kubectl-safelabel {__version__}\n"


@pytest.mark.parametrize("words", ["--help", "node/x a=b/c", "--local -f - a=1 -o yaml"])
def test_offline_work_never_loads_kubernetes(shell, words):
    done = shell.run(words, stdin=POD, env={"PYTHONPROFILEIMPORTTIME": "1"})
    modules = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "kubectl_safelabel.cli.main" in modules
    assert not modules & {"kubernetes", "urllib3"}
