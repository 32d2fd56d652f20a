"""`--in-place`, and the hook, through the command."""

import os
import re
import resource
import shutil
import signal
import sys

import pytest

from scripts import tools
from tests.support.kube import execute, finish

APP = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web  # The shop.
spec:
  selector:
    matchLabels: &labels
      app: web
  template:
    metadata:
      labels: *labels
    spec:
      containers: [{name: main, image: pause}]
"""
SERVICE = (
    "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n"
    "spec:\n  selector: {app: web}\n  ports: [{port: 80}]"
)
SECRET = (
    "apiVersion: v1\ndata:\n  a: czNjcmV0\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  b: s3cret\n"
)
FILES = {
    "in/app.yaml": APP,
    "in/the service.yaml": SERVICE.replace("\n", "\r\n"),
    "in/secret.yaml": "\ufeff" + SECRET,
}


@pytest.fixture
def repo(shell):
    for name, text in FILES.items():
        shell.write(name, text)
    shell.write("in/chart/pod.yaml", "name: {{ .Values.name }}\n")
    return shell


def contents(shell):
    return {
        str(p.relative_to(shell.folder)): p.read_bytes()
        for p in (shell.folder / "in").rglob("*")
        if p.is_file()
    }


def git(shell, *words, stdin=""):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    return execute(["git", *identity, *words], shell.env, stdin, shell.folder)


def test_adding_and_removing_gives_back_the_same_bytes_links_and_modes(repo):
    (repo.folder / "in/link.yaml").symlink_to("app.yaml")
    (repo.folder / "in/app.yaml").chmod(0o640)
    before = contents(repo)
    done = repo.report("--in-place -Rf in -f in/app.yaml team=pay")
    assert (done.code, sorted(row["file"] for row in done.rows), done.rows[0]["object"]["uid"]) == (
        0,
        sorted(FILES),
        None,
    )
    assert "passed over 1 other file" in done.err
    assert (repo.run("--in-place -Rf in team-").code, contents(repo)) == (0, before)
    assert (
        (repo.folder / "in/link.yaml").is_symlink(),
        (repo.folder / "in/app.yaml").stat().st_mode & 0o777,
    ) == (True, 0o640)


def test_git_takes_the_diff_which_shows_no_secret(repo):
    before = contents(repo)
    diff = repo.run("--in-place -Rf in team=pay --dry-run -o diff")
    assert (diff.code, contents(repo), "s3cret" in diff.text or "czNjcmV0" in diff.text) == (0, before, False)
    assert git(repo, "apply", stdin=diff.out).code == 0
    assert repo.report("--in-place -Rf in team=pay").results == ["unchanged"] * 3
    assert (
        git(repo, "apply", stdin=repo.run("--in-place -Rf in team- --dry-run -o diff").out).code,
        contents(repo),
    ) == (0, before)


def test_a_rename_of_labels_and_selectors_together(repo):
    words = "--in-place -Rf in --for self,pods,selectors --rename app=x.io/app"
    stopped = repo.report(words)
    assert (stopped.code, [f for f in stopped.findings if f[0] != "note"]) == (
        1,
        [("disruptive", "immutable-selector"), ("warning", "rollout-gap")],
    )
    assert [(use["line"], use["matches"]) for use in repo.report("--uses app -Rf in").report["uses"]] == [
        (6, 1)
    ] * 2
    assert repo.run(f"{words} --allow immutable-selector").code == 0
    assert (repo.folder / "in/app.yaml").read_text() == APP.replace("app: web", "x.io/app: web")
    assert repo.report("--uses app -Rf in").report["uses"] == []


@pytest.mark.parametrize(
    ("fields", "where"),
    [
        ("spec: {podMetadata: {labels: {old: a}}}", ["spec.podMetadata.labels"]),
        ("spec: {values: {podLabels: {old: a}}}", ["spec.values.podLabels"]),
        ("labels: [{pairs: {old: a}}]\ncommonLabels: {old: a}", ["labels[0].pairs", "commonLabels"]),
        ("spec: {podMetadata: {labels: {other: a}}, rules: [{labels: {old: a}}]}", []),
    ],
)
def test_a_rename_names_the_labels_that_it_cannot_reach(shell, fields, where):
    shell.write(
        "a.yaml", f"apiVersion: x.io/v1\nkind: X\nmetadata: {{name: x, labels: {{old: a}}}}\n{fields}\n"
    )
    done = shell.report("--in-place -f a.yaml --for self,pods --rename old=new")
    assert done.said == [f'note: x.x.io/x: {field} also sets "old", and is not edited' for field in where]


def test_a_cron_job_keeps_no_service_alive(shell):
    pods = "template: {metadata: {labels: {app: web, a: b}}}"
    shell.write("in/service.yaml", SERVICE)
    for kind, api, spec in (
        ("Deployment", "apps", f"selector: {{matchLabels: {{a: b}}}}, {pods}"),
        ("CronJob", "batch", f"jobTemplate: {{spec: {{{pods}}}}}"),
    ):
        shell.write(
            f"in/{api}.yaml", f"apiVersion: {api}/v1\nkind: {kind}\nmetadata: {{name: x}}\nspec: {{{spec}}}\n"
        )
    done = shell.report("--in-place -f in --for pods app-")
    assert (done.code, done.said[0]) == (1, "disruptive: service/web: 1 ready pod -> 0")


@pytest.mark.parametrize(("words", "code"), [("--check", 0), ("--uses app", 0), ("--in-place a=1", 1)])
def test_a_folder_with_nothing_to_read_is_no_all_clear(repo, words, code):
    done = repo.report(f"{words} -f .")
    assert (done.code, done.findings[0]) == (code, ("warning", "no-match"))


def test_a_selector_renamed_alone_is_disruptive(repo):
    repo.write("more/pod.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {app: web}}\n")
    done = repo.report("--in-place -Rf in --exclude app.yaml -f more --for selectors --rename app=new")
    assert (done.code, done.findings) == (1, [("disruptive", "selection-changed")])


@pytest.mark.parametrize("fault", ["read-only", "broken", "anchor"])
def test_one_bad_file_stops_all_unless_partial(repo, fault):
    repo.write(
        "in/z.yaml",
        {"broken": "a: [", "anchor": SERVICE.replace("metadata:", "metadata: &m") + "\nx: *m"}.get(
            fault, SERVICE
        ),
    )
    (repo.folder / "in/z.yaml").chmod(0o444 if fault == "read-only" else 0o644)
    before = contents(repo)
    done = repo.run("--in-place -Rf in team=pay")
    assert (done.code, contents(repo), bool(re.search(r"in/z.yaml:\d", done.text))) == (1, before, True)
    assert repo.run("--in-place -Rf in team=pay --partial").code == 4
    assert {name for name, data in contents(repo).items() if data != before[name]} == set(FILES)


def test_a_full_disk_leaves_every_file_as_it_was(repo):
    repo.stop_measuring()
    repo.write("in/z.yaml", SERVICE + "\n#" * 5000)
    before = contents(repo)
    process = repo.start(
        "--in-place -Rf in team=pay -o report",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    done = finish(process)
    assert (done.code, done.results, contents(repo)) == (1, ["skipped"] * 3 + ["failed"], before)


def test_a_file_that_changed_since_it_was_read_is_refused(repo):
    os.mkfifo(repo.folder / "last.yaml")
    process = repo.start("--in-place -Rf in -f last.yaml team=pay -o report")
    with open(repo.folder / "last.yaml", "w"):  # The run now waits here, having read the rest.
        repo.write("in/app.yaml", APP + "# edited\n")
        before = contents(repo)
    done = finish(process)
    assert (done.code, done.results, contents(repo)) == (1, ["failed", "skipped", "skipped"], before)


def test_a_signal_halfway_leaves_every_file_whole(shell):
    for number in range(1500):
        shell.write(f"in/{number}.yaml", SECRET)
    process = shell.start("--in-place -f in team=pay -o report -q")
    while process.poll() is None and len(os.listdir(shell.folder / "in")) == 1500:
        pass
    process.send_signal(signal.SIGTERM)
    done = finish(process)
    new = SECRET.replace("name: s\n", "name: s\n  labels:\n    team: pay\n")
    assert contents(shell) == {
        row["file"]: (new if row["result"] == "added" else SECRET).encode() for row in done.rows
    }
    assert (done.code, len(set(done.results))) == (128 + signal.SIGTERM, 1)


@pytest.mark.parametrize(
    "words",
    ["-f - a=1", "-k in a=1", "-f https://127.0.0.1/a.yaml a=1", "node/x a=1", "-f in a=1 --dry-run=server"],
)
def test_wrong_usage(shell, words):
    assert shell.run(f"--in-place {words}").code == 2


def test_pre_commit_runs_the_hook_from_a_clone(repo):
    clone = repo.folder / "hooks"
    shutil.copytree(
        tools.ROOT,
        clone,
        ignore=shutil.ignore_patterns(".git", ".venv", ".*cache", "build", "dist", "*.egg-info", "tests"),
    )
    for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
        assert git(repo, "-C", clone, *words).code == 0
    repo.write("in/bad.yaml", SECRET.replace("name: s", "labels: {a: b/c}"))
    assert git(repo, "init").code == git(repo, "add", "in").code == 0
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tools.wheelhouse()), "PIP_NO_COMPILE": "0"}
    done = execute(
        [sys.executable, "-m", "pre_commit", "try-repo", clone, "--all-files"],
        repo.env | offline,
        cwd=repo.folder,
    )
    assert (done.code, "in/bad.yaml:6:15: error" in done.out) == (1, True), done.text
