"""`--diff --base` on repositories of kustomizations, which the real kustomize builds."""

import pytest

from tests.support.kube import execute
from tests.support.manifests import as_yaml, configmap, service, workload

APP = {"app": "web"}
SELECTORS = "labels:\n  - includeSelectors: true\n    pairs:\n      team: pay\n"


@pytest.fixture
def repository(shell):
    shell.write("base/web.yaml", as_yaml(workload(APP | {"tier": "a"}, APP), service({"tier": "a"})))
    shell.write("base/kustomization.yaml", "resources: [web.yaml]\n")
    for name in ("dev", "prod"):
        shell.write(f"{name}/kustomization.yaml", f"namespace: {name}\nresources: [../base]\n")
    shell.write("plain/db.yaml", as_yaml(workload({"app": "db"}, name="db")))
    commit = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.invalid commit -qm m"
    assert execute(["sh", "-c", commit], shell.env, cwd=shell.folder).code == 0
    return shell


def places(done):
    return [(own["code"], own["file"], own["line"]) for own in done.report["findings"]]


@pytest.mark.parametrize("targets", ["-Rf .", "-k prod"])
def test_an_overlays_labels_are_judged_in_its_own_build(repository, targets):
    repository.write("prod/kustomization.yaml", f"namespace: prod\nresources: [../base]\n{SELECTORS}")
    done = repository.report(f"--diff {targets} --base HEAD")
    assert done.code == 1
    assert places(done) == [
        (code, "prod/kustomization.yaml", 6) for code in ("immutable-selector", "rollout-gap")
    ]
    assert {row["object"]["namespace"] for row in done.rows} == {"prod"}


def test_a_base_is_judged_in_each_overlay_and_placed_in_its_own_file(repository):
    repository.write("base/web.yaml", as_yaml(workload(APP | {"tier": "b"}, APP), service({"tier": "a"})))
    done = repository.report("--diff -Rf . --base HEAD --allow selects-nothing")
    assert [place for place in places(done) if place[0] != "selects-nothing"] == [
        ("service-endpoints", "base/web.yaml", 13)
    ]
    assert done.said[0].endswith("in the build of dev and prod")
    assert [row["file"] for row in done.rows] == ["dev", "prod"]


def test_a_folder_that_gets_a_kustomization_is_compared_with_its_files(repository):
    repository.write("plain/kustomization.yaml", f"resources: [db.yaml]\n{SELECTORS}")
    assert places(repository.report("--diff -Rf . --base HEAD")) == [
        ("immutable-selector", "plain/kustomization.yaml", 5)
    ]


def test_a_new_or_moved_overlay_brings_no_old_fault(repository):
    (repository.folder / "dev").rename(repository.folder / "test")
    repository.write("stage/kustomization.yaml", "namespace: stage\nresources: [../base, c.yaml]\n")
    repository.write("stage/c.yaml", as_yaml(configmap()))
    done = repository.report("--diff -Rf . --base HEAD --require team")
    assert {own["object"]["namespace"] for own in done.report["findings"]} == {"stage"}


def test_what_does_not_build_is_an_error_and_what_is_remote_is_not_fetched(repository):
    repository.write("dev/kustomization.yaml", "resources: [../base, 'https://127.0.0.1:1/x.yaml']\n")
    assert repository.report("--diff -Rf . --base HEAD").findings == [("note", "not-checked")]
    repository.write("prod/kustomization.yaml", "resources: [../base, ../base]\n")
    done = repository.report("--diff -Rf . --base HEAD")
    assert (done.code, done.said[0].startswith("error: prod does not build")) == (1, True)


def test_pipes_on_both_sides(shell):
    shell.write("old.yaml", as_yaml(workload(APP)))

    def diff(base, manifests):
        command = f"kubectl-safelabel --diff -f - --base <({base}) -o report"
        return execute(["bash", "-c", command], shell.env, manifests, shell.folder)

    new = as_yaml(workload({"name": "web"}))
    assert diff("cat old.yaml", new).findings == [("disruptive", "immutable-selector")]
    assert diff("false", new).findings == [("warning", "bad-base")]
    assert diff("cat old.yaml", "").findings == [("error", "no-match")]
