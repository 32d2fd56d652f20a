"""`--check`, on files and on a cluster."""

import shlex

import pytest

from scripts.tools import ROOT
from tests.support import openshift

POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\n  labels:\n"


def errors(done):
    assert done.code == 1
    return [(f["code"], f["line"], f["column"], f["suggestion"]) for f in done.report["findings"]]


def test_a_label_that_blocks_a_node_is_found_and_mended(kube):
    example = ROOT / "examples/machineset.yaml"
    assert kube.run(["--check", "-f", example]).err.startswith(
        f'{example}:18:16: error: label "foo": value "bar/baz"'
    )

    assert kube.kubectl(["apply", "-f", example]).code == 0
    node = kube.node("x")
    machine = openshift.machine(kube, "m", {"team": "pay", "foo": "bar/baz"}, node="x")
    assert openshift.nodelink(kube, machine) == 422
    found = kube.report("--check machinesets,machines")
    assert [code for code, *_ in errors(found)] == ["invalid-value", "invalid-value", "blocked-labels"]
    assert 'node/x lacks "team", blocked by the invalid "foo=bar/baz"' in found.err
    assert kube.report("--check node x").findings == [("error", "blocked-labels")]

    mended = kube.report("machineset workers foo=bar-baz --for nodes --existing --overwrite")
    assert (mended.code, mended.results) == (0, ["modified", "modified", "added"])
    assert kube.report("--check machines").findings == [("warning", "not-on-node")]
    assert openshift.nodelink(kube, machine) == 200
    assert kube.run("--check machinesets,machines") == (0, "", "Checked 2 objects: no faults\n")
    assert kube.labels(node) == {"team": "pay", "foo": "bar-baz"}


def test_the_suggested_command_removes_any_blocking_key(kube):
    kube.node("x")
    machine = openshift.machine(kube, "m", {"-a $(b)": "1", "role=": "", "ok": "1"}, node="x")
    command = kube.report("--check machines").report["findings"][-1]["suggestion"].partition(": ")[2]
    assert kube.kubectl(shlex.split(command)[1:]).code == 0
    assert openshift.node_labels(kube, machine) == {"ok": "1"}


def test_a_host_name_with_capitals(shell):
    done = shell.report(["--check", "-f", ROOT / "examples/install-config.yaml"])
    assert errors(done) == [("invalid-name", 9, 15, "try my-node-0-2")]


def test_a_miswritten_kubelet_config(kube):
    assert errors(kube.report(["--check", "-f", ROOT / "examples/kubeletconfig.yaml"])) == [
        ("no-value", 9, 63, 'write "" for an empty value'),
        ("misplaced-config", 10, 5, "write it as spec.kubeletConfig"),
    ]
    # What a server with the real schema stores for that file.
    spec = {"machineConfigPoolSelector": {"matchLabels": {}}}
    kube.create(openshift.MACHINE_CONFIG, "KubeletConfig", "max-pods", spec=spec)
    assert [code for code, *_ in errors(kube.report("--check kubeletconfigs"))] == [
        "missing-config",
        "empty-pool-selector",
    ]


@pytest.mark.parametrize(("label", "findings"), [("big", []), ("small", [("error", "no-pool")])])
def test_a_pool_selector_must_match_a_pool(kube, label, findings):
    openshift.pool(kube, "worker", {"size": label})
    openshift.pool_config(kube, {"size": "big"})
    assert kube.report("--check kubeletconfig/tuning").findings == findings


def test_values_that_yaml_retypes(shell):
    done = shell.report("--check -f -", stdin=POD + "    version: 1.10\n    enabled: yes\n")
    assert errors(done) == [
        ("not-a-string", 6, 14, 'quote it: "1.10"'),
        ("not-a-string", 7, 14, 'quote it: "yes"'),
    ]


def test_one_bad_file_hides_no_other_and_what_is_no_manifest_is_passed_over(shell):
    files = {
        "a-broken.yaml": POD + "    a: b/c\n---\npassword: s3cret: x\n",
        "b-binary.yaml": b"\xff\xfe\x00\xd8",
        "c/pod.yml": POD + "    a: 1\n",
        "chart.yaml": "{{- if .Values.on }}\n" + POD,
        "tsconfig.json": '{"a": 1 // comment\n]',
        "workflow.yaml": "on: push\nlabels: {a: b/c}\n",
    }
    for name, content in files.items():
        shell.write(f"dir/{name}", content)
    done = shell.run("--check -Rf dir")
    assert [line.split(": ")[0] for line in done.err.splitlines()] == [
        *("dir/a-broken.yaml:6:8", "dir/a-broken.yaml:8:17", "dir/b-binary.yaml:1:1", "dir/c/pod.yml:6:8"),
        "Checked 2 objects, passed over 3 other files",
    ]
    assert (done.code, "s3cret" in done.text) == (1, False)


def test_kustomize_is_built_and_its_patches_are_not_taken_for_whole_objects(shell):
    shell.write("k/pod.yaml", POD + "    old: x\n")
    shell.write("k/patches/drop.yaml", POD + "    old: null\n")
    kustomization = {
        "resources": ["pod.yaml"],
        "patches": [{"path": "patches/drop.yaml"}],
        "namePrefix": "My-",
    }
    shell.write("k/kustomization.yaml", kustomization)
    assert shell.run("--check -Rf k").code == 0
    assert shell.report("--check -k k").findings == [("error", "invalid-name")]


def test_a_warning_fails_only_on_request(shell):
    text = POD + "    a: b\n    a: b\n"
    assert [shell.run(f"--check -f - {flag}", stdin=text).code for flag in ("", "--warnings-as-errors")] == [
        0,
        1,
    ]
