"""`--diff`, against a base and against a store in memory."""

import json
import os
import re
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from kubectl_safelabel.core.objects import replaced
from tests.support.in_process import run
from tests.support.manifests import as_yaml, budget, configmap, job, policy, service, workload

APP, NAME, BOTH = {"app": "web"}, {"name": "web"}, {"app": "web", "name": "web"}
ID = {"id": "web"}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *bodies):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(bodies[0] if bodies and isinstance(bodies[0], str) else as_yaml(*bodies))


def diff(before, after, words="", output="report"):
    write("old.yaml", *before)
    write("new.yaml", *after)
    return run(f"--diff -f new.yaml --base old.yaml {words}", output)


def git(*words, cwd=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(
        ["git", *identity, *words], check=True, capture_output=True, text=True, cwd=cwd, env=env
    ).stdout


def commit():
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "a commit")


def line_of(finding):
    return Path(finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


@pytest.mark.parametrize(
    ("before", "after", "codes"),
    [
        ([workload(APP), service(APP)], [workload(BOTH, APP), service(APP)], []),
        ([workload(BOTH, APP), service(APP)], [workload(BOTH, APP), service(NAME)], []),
        ([workload(APP)], [workload(NAME)], ["immutable-selector"]),
        ([job(APP)], [job(BOTH)], ["immutable-selector"]),
        ([workload(ID | APP, ID), service(APP)], [workload(ID | NAME, ID), service(NAME)], ["rollout-gap"]),
        ([workload(ID | APP, ID), policy(APP)], [workload(ID | NAME, ID), policy(NAME)], ["rollout-gap"]),
        ([workload(ID | APP, ID), service(APP)], [workload(ID), service(APP)], ["service-endpoints"]),
        ([workload(APP), service(APP)], [service(APP)], ["service-endpoints"]),
        ([workload(APP), service(APP)], [configmap()], []),
        ([configmap()], [workload(APP), service(APP)], []),
    ],
)
def test_what_a_change_breaks(before, after, codes):
    ran = diff(before, after)
    assert (ran.code, ran.disruptive, ran.report["changed"]) == (int(bool(codes)), codes, True)
    assert ran.codes == [] or codes
    assert diff(before, after, f"--allow {','.join(codes or ['mesh'])}").code == 0


def test_rows_counts_and_the_line_of_the_cause():
    before = [workload(ID | APP, ID, labels={"v": "1"}), service(APP), configmap("gone", a="b")]
    ran = diff(
        before, [workload(ID | {"app": "shop"}, ID, labels={"w": "2"}), service(APP), configmap("new", a="b")]
    )
    assert [(row["field"], row["key"], row["result"]) for row in ran.report["results"]] == [
        ("metadata.labels", "v", "removed"),
        ("metadata.labels", "w", "added"),
        ("spec.template.metadata.labels", "app", "modified"),
    ]
    assert ran.report["diff"] == {"compared": 2, "new": 1, "deleted": 1}
    assert line_of(ran.report["findings"][0]) == "app: shop"
    assert ran.err.splitlines()[-1].startswith("Compared 2 objects, 1 new, 1 deleted: 1 added, 1 modified")
    same = diff(before, before)
    assert (same.code, same.report["changed"], same.codes) == (0, False, [])


def test_only_new_faults_fail():
    old = [configmap("old", a="b/c"), workload(APP), budget(APP), budget(APP, "twice")]
    moved = [replaced(body, "metadata.namespace", "shop") for body in reversed(old)]
    assert diff(old, moved, "--require team --warnings-as-errors").codes == []
    ran = diff(old, [*old, configmap("new")], "--require team")
    assert (ran.code, [own["object"]["name"] for own in ran.report["findings"]]) == (1, ["new"])
    assert diff(old, [*old, configmap("new")], "deploy --require team").code == 0
    assert diff(old[:3], old, "--fail-on disruption-budget").codes == ["disruption-budget", "fail-on"]


def test_removing_an_allow_annotation_makes_its_fault_new():
    allowed = replaced(configmap(), "metadata.annotations", {"safelabel/allow": "missing-label"})
    assert diff([configmap("other")], [allowed], "--require team").code == 0
    assert diff([allowed], [configmap()], "--require team").code == 1


def test_a_recreate_rollout_fails_nothing():
    old, new = (workload(pods, APP, strategy={"type": "Recreate"}) for pods in (APP, BOTH))
    ran = diff([old, service(APP)], [new, service(APP)])
    assert (ran.code, ran.codes, ran.disruptive) == (0, ["service-endpoints"], [])
    upgraded = replaced(new, "spec.template.spec.containers[0].image", "pause:2")
    assert diff([old, service(APP)], [upgraded, service(APP)]).codes == []


@pytest.mark.parametrize("name", ["web", "renamed"])
@pytest.mark.parametrize(("strategy", "code"), [("Recreate", 0), ("RollingUpdate", 1)])
def test_a_gap_fails_only_a_workload_that_a_rollout_keeps_up(name, strategy, code):
    old = workload(APP | {"tier": "a"}, APP, strategy={"type": strategy})
    new = workload(APP | {"tier": "b"}, APP, name, strategy={"type": strategy})
    ran = diff([old, service({"tier": "a"})], [new, service({"tier": "b"})])
    assert (ran.code, "rollout-gap" in ran.codes) == (code, True)


def test_a_revision_leaves_the_work_tree_and_the_index_alone(monkeypatch):
    write("apps/web.yaml", workload(APP))
    write("apps/vendor/other.yaml", workload(APP, name="other"))
    commit()
    write("apps/web.yaml", workload(NAME))
    write("fresh/c.yaml", configmap())
    state = git("status", "--porcelain"), Path(".git/index").read_bytes()
    monkeypatch.chdir("apps")
    ran = run("--diff -Rf . -f ../fresh --exclude vendor --base HEAD", "github")
    assert ran.out.startswith("::error file=apps/web.yaml,line=8,col=7,title=immutable-selector::")
    assert "Compared 1 object, 1 new, passed" in ran.err
    monkeypatch.chdir("..")
    assert (Path(".git/index").read_bytes(), git("status", "--porcelain")) == state[::-1]
    write("HEAD/web.yaml", workload(NAME))
    assert run("--diff -f apps --base HEAD").report["changed"] is False


def test_bad_bases_name_the_cause(tmp_path):
    def refusal(words):
        ran = run(f"--diff {words}")
        assert (ran.code, ran.codes) == (1, ["bad-base"])
        return ran.err

    write("repo/c.yaml", configmap())
    assert "not inside one Git repository" in refusal("-f repo --base main")
    os.chdir("repo")
    commit()
    write("d.yaml", configmap("d"))
    commit()
    assert "neither a path nor a revision" in refusal("-f . --base mian")
    assert "neither a path nor a revision" in refusal("-f . --base=--output=x")
    assert "has no Git revision" in refusal("-f - --base HEAD")
    git("clone", "-q", "--depth=1", f"file://{tmp_path}/repo", "../shallow")
    assert "fetch-depth" in refusal("-f ../shallow --base HEAD~1")


def test_a_side_that_does_not_parse_is_not_judged():
    good, broken = [workload(APP), service(APP)], ["a: b: c\n"]
    ran = diff(good, broken)
    assert (ran.code, ran.codes, ran.report["findings"][0]["file"]) == (1, ["syntax"], "new.yaml")
    for after in (good, broken):
        assert (diff(broken, after).code, diff(broken, after).codes) == (0, ["not-checked"])


def test_a_changed_chart_is_not_checked_without_helm(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    write("chart/Chart.yaml", "name: web\n")
    write("chart/values.yaml", "team: a\n")
    write("chart/templates/c.yaml", "{{- if .Values.team }}\nkind: ConfigMap\n{{- end }}\n")
    commit()
    assert run("--diff -Rf . --base HEAD").codes == []
    write("chart/values.yaml", "team: b\n")
    assert run("--diff -Rf . --base HEAD").codes == ["not-checked"]


@pytest.mark.parametrize(
    "words",
    [
        *(
            "--diff",
            "--base x -f x",
            "--diff -f x --yes",
            "--diff -f x --dry-run=server",
            "--diff -f x -l a=b",
        ),
        *(
            "--diff -f x a=b",
            "--diff -f x --render y",
            "--check -f x --render y",
            "--diff --render=",
            "--diff -f x --allow mesh:web",
            "--diff -f x --base y --context z",
            "--diff --check -f x",
        ),
        *("--diff -f x -o yaml", "--diff -f x --base=", "node/x a=b -o github", "--uses a -o sarif"),
    ],
)
def test_wrong_usage(words):
    assert run(words, None).code == 2


@pytest.mark.parametrize("flag", ["--apply", "--undo"])
def test_its_report_is_no_plan(store, flag):
    write("report.json", diff([configmap(a="1")], [configmap(a="2")]).out)
    ran = run(f"{flag} report.json")
    assert (ran.code, ran.codes, "--diff" in ran.err) == (1, ["bad-report"], True)


def test_annotations_can_be_read_back_and_hold_no_command():
    hostile = "x\n::set-output name=a::b\r##[error]%0A"
    name = "::a/b,c: %d.yaml"
    write(
        name,
        configmap(hostile, **{hostile: hostile}),
        {"apiVersion": "v1", "kind": "::stop-commands::x", "metadata": {"name": "n", "labels": {"a": "2"}}},
    )
    write("old.yaml", {"apiVersion": "v1", "kind": "::stop-commands::x", "metadata": {"name": "n"}})
    words = "--diff -f ::a --base old.yaml"
    findings, github, sarif = run(words).report["findings"], run(words, "github"), run(words, "sarif")
    commands = [re.fullmatch(r"::error (.*?)::(.*)", line) for line in github.out.splitlines()]
    properties = [dict(pair.split("=") for pair in command[1].split(",")) for command in commands]
    expected = [(name, own["line"], own["code"]) for own in findings]
    assert len(expected) > 1
    assert [
        (urllib.parse.unquote(own["file"]), int(own["line"]), own["title"]) for own in properties
    ] == expected
    assert all(urllib.parse.unquote(command[2]).isprintable() for command in commands)
    (sarif_run,) = json.loads(sarif.out)["runs"]
    places = [(own["locations"][0]["physicalLocation"], own["ruleId"]) for own in sarif_run["results"]]
    assert [
        (urllib.parse.unquote(own["artifactLocation"]["uri"]), own["region"]["startLine"], code)
        for own, code in places
    ] == expected
    assert {rule["id"] for rule in sarif_run["tool"]["driver"]["rules"]} == {code for *_, code in expected}
    table = run(words, None)
    for text in (github.err, sarif.out, sarif.err, table.out, table.err, run(words).out):
        assert not re.search(r"(?m)^\s*::|##\[", text)
    assert github.code == sarif.code == table.code == 1


def stored(body, **managers):
    entries = [
        {
            "manager": name.replace("_", "-"),
            "operation": operation,
            "fieldsV1": {"f:metadata": {"f:labels": {f"f:{key}": {} for key in keys}}},
        }
        for name, (operation, *keys) in managers.items()
    ]
    return replaced(
        body,
        "metadata",
        body["metadata"] | {"namespace": "shop", "uid": body["kind"], "managedFields": entries},
    )


@pytest.mark.parametrize(
    ("managers", "removed"),
    [
        ({"kubectl_create": ("Update", "kept", "old")}, []),
        ({"kustomize_controller": ("Apply", "kept", "old", "kustomize.toolkit.fluxcd.io/name")}, ["old"]),
        ({"pipeline": ("Apply", "kept", "old"), "operator": ("Apply", "theirs")}, ["old"]),
        ({"pipeline": ("Apply", "kept", "old"), "operator": ("Apply", "old")}, []),
        ({"kubectl_create": ("Update", "kept"), "operator": ("Apply", "theirs")}, []),
        ({"helm": ("Update", "kept", "old", "app.kubernetes.io/managed-by")}, ["old"]),
    ],
)
def test_a_label_goes_only_if_the_applying_tool_set_it(store, managers, removed):
    store.add(stored(configmap(**{key: "x" for _, *keys in managers.values() for key in keys}), **managers))
    write("c.yaml", configmap(kept="x"))
    ran = run("--diff -f c.yaml")
    assert ([row["key"] for row in ran.report["results"]], ran.codes, store.written) == (removed, [], [])


def test_against_a_store_the_findings_are_new_and_placed(store):
    store.add(stored(workload(APP)), stored(service(APP)), stored(configmap(team="pay")))
    store.denied.add("configmap/hidden")
    write("m.yaml", workload(BOTH), service(APP), configmap(), configmap("new"), configmap("hidden"))
    ran = run("--diff -f m.yaml --require team")
    assert [(own["code"], line_of(own)) for own in ran.report["findings"]] == [
        ("not-checked", "apiVersion: v1"),
        ("immutable-selector", "name: web"),
        ("missing-label", "metadata:"),
    ]
    assert (ran.code, ran.report["diff"]) == (1, {"compared": 3, "new": 1, "deleted": 0})


@pytest.mark.parametrize(
    ("bodies", "code"),
    [
        ([configmap(), replaced(configmap(), "metadata.namespace", "shop")], "duplicate-object"),
        ([{"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"}], "bad-manifest"),
        ([{"apiVersion": "v1", "kind": "ConfigMap"}], "bad-manifest"),
        (["a: b: c"], "syntax"),
    ],
)
def test_what_could_not_be_applied_is_refused(store, bodies, code):
    write("m.yaml", *bodies)
    ran = run("--diff -f m.yaml")
    assert (ran.code, ran.codes) == (1, [code])
