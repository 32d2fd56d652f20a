"""`--in-place` beside files that it cannot edit, judged by the real helm and sops, and beside other runs."""

import os
import signal

import pytest
import yaml

from scripts import tools
from tests.support.kube import execute, finish

SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}}\n"
DEPLOYMENT = """apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      tier: front
  template:
    metadata:
      labels:
        tier: front
        LABELS
"""
CONFIGMAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n"
CHARTS = {
    "in-the-template": ("app: web", {}, ("templates/deployment.yaml", 13)),
    "in-a-helper": (
        '{{- include "c.labels" . | nindent 8 }}',
        {"templates/_helpers.tpl": '{{- define "c.labels" -}}\napp: {{ .Chart.Name }}\n{{- end }}\n'},
        ("templates/_helpers.tpl", 2),
    ),
    "in-the-values": (
        "{{- toYaml .Values.more | nindent 8 }}",
        {"values.yaml": "more:\n  app: web\n"},
        ("values.yaml", 2),
    ),
}


def tool(shell, name, *words, **env):
    done = execute([tools.helm_and_sops() / name, *words], shell.env | env, cwd=shell.folder)
    assert done.code == 0, done.err
    return done.out


@pytest.mark.parametrize(("labels", "files", "place"), CHARTS.values(), ids=CHARTS)
def test_a_chart_is_not_left_half_renamed(shell, labels, files, place):
    files = files | {
        "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "templates/service.yaml": SERVICE,
    }
    for name, text in (files | {"templates/deployment.yaml": DEPLOYMENT.replace("LABELS", labels)}).items():
        shell.write(f"chart/{name}", text)
    before = tool(shell, "helm", "template", "chart")
    assert list(yaml.safe_load_all(before))[-1]["spec"]["template"]["metadata"]["labels"]["app"] == "web"
    done = shell.report("--in-place -Rf chart --for self,pods,selectors --rename app=name")
    assert (done.code, done.findings) == (1, [("disruptive", "left-behind")])
    assert [(own["file"], own["line"]) for own in done.report["findings"]] == [
        (f"chart/{place[0]}", place[1])
    ]
    assert tool(shell, "helm", "template", "chart") == before

    shell.write("plain/c.yaml", f"{CONFIGMAP}  labels: {{app: web}}\n")
    elsewhere = shell.report("--in-place -Rf . configmaps app-")
    assert (elsewhere.code, elsewhere.findings) == (
        0,
        [("warning", "left-behind")] * ("values.yaml" not in files),
    )
    assert shell.report("--in-place -Rf chart team=pay").findings == []


@pytest.mark.parametrize("only", [["--encrypted-regex", "^(data|stringData)$"], []], ids=["data", "all"])
def test_an_encrypted_file_still_decrypts(shell, only):
    shell.write("key", key := tool(shell, "age-keygen"))
    secret = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s, labels: {app: web}}\nstringData: {word: hidden}\n"
    )
    shell.write("all/secret.yaml", secret)
    plain = shell.write("all/c.yaml", CONFIGMAP)
    tool(
        shell,
        "sops",
        "--encrypt",
        "--in-place",
        "--age",
        key.split("public key: ")[1].split()[0],
        *only,
        "all/secret.yaml",
    )
    for edit in ("team=pay", "--rename app=name"):
        done = shell.report(f"--in-place -f all {edit}")
        assert (done.code, done.findings) == (0, [("warning", "encrypted")])
    assert shell.report("--in-place -f all other-").findings == []
    assert "team: pay" in plain.read_text()
    decrypted = tool(shell, "sops", "--decrypt", "all/secret.yaml", SOPS_AGE_KEY_FILE="key")
    assert yaml.safe_load(decrypted) == yaml.safe_load(secret)


def test_two_runs_at_once_never_both_succeed_with_an_edit_lost(shell):
    paths = [shell.write(f"all/{n % 2}/{n}.yaml", CONFIGMAP) for n in range(6)]
    for attempt in range(int(os.environ.get("RACE_ROUNDS", "20"))):
        runs = {
            key: shell.start(f"--in-place -Rf {folder} {key}=v{attempt} --overwrite")
            for key, folder in (("a", "all"), ("b", "all/0"))
        }
        codes = {key: finish(process).code for key, process in runs.items()}
        assert sorted(codes.values()) in ([0, 0], [0, 1])
        for key, own in (("a", paths), ("b", paths[::2])):
            assert {f"{key}: v{attempt}\n" in path.read_text() for path in own} == {codes[key] == 0}


def start_writing(shell):
    paths = [shell.write(f"all/{n}.yaml", CONFIGMAP) for n in range(1500)]
    return paths, shell.start("--in-place -f all team=pay -q")


def test_the_next_run_removes_what_a_killed_run_left(shell):
    paths, process = start_writing(shell)
    while len(os.listdir(shell.folder / "all")) == len(paths) and process.poll() is None:
        pass
    process.kill()
    finish(process)
    assert len(os.listdir(shell.folder / "all")) > len(paths)
    assert shell.run("--in-place -f all/0.yaml other-").code == 0
    assert sorted((shell.folder / "all").iterdir()) == sorted(paths)


def test_a_signal_that_comes_too_late_to_stop_anything_says_so(shell):
    paths, process = start_writing(shell)
    while "team" not in paths[0].read_text():
        pass
    process.send_signal(signal.SIGTERM)
    done = finish(process)
    assert all("team" in path.read_text() for path in paths)
    assert done.code == 0 or "All was done" in done.err


def test_extended_attributes_are_kept_and_a_hard_link_is_named(shell):
    path = shell.write("c.yaml", CONFIGMAP)
    os.setxattr(path, "user.origin", b"here")
    os.link(path, shell.folder / "other")
    assert shell.report("--in-place -f c.yaml team=pay").findings == [("warning", "hard-link")]
    assert (os.getxattr(path, "user.origin"), "team" in path.read_text()) == (b"here", True)
