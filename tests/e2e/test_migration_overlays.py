"""`--migrate --in-place` in a kustomize repository, judged by what kubectl builds after each step."""

import os

import pytest

from tests.support.overlays import USES, built, with_key_renamed, write_overlay
from tests.support.repositories import (
    NEW,
    OLD,
    POD_USES,
    check_step,
    immutable_parts,
    manifest,
    service,
    workload,
    write_objects,
    write_repository,
)

MIGRATE = f"--migrate {OLD}={NEW} --in-place -Rf ."
ALL_USES = USES | POD_USES
SEEDS = range(int(os.environ.get("OVERLAY_SEEDS", "3")))
RECREATE = " --recreate"


def write_base(shell, *more):
    policy = manifest("NetworkPolicy", "web", {"app": "web"}, {"podSelector": {"matchLabels": {OLD: "pay"}}})
    write_objects(
        shell, "base/web.yaml", workload("Deployment", "web", "pay"), service("web", "pay"), policy, *more
    )
    shell.write("base/kustomization.yaml", "resources: [web.yaml]\n")


def texts(shell):
    return {path: path.read_text() for path in shell.folder.rglob("*.yaml")}


def migrate(shell, folders, flags=""):
    """Make and check every step. Return the last call, and the first and last builds."""
    first = builds = [built(shell, folder) for folder in folders]
    number = 0
    while number < 3:
        done = shell.report(MIGRATE + flags)
        if not done.report["steps"]:
            break
        assert done.report["changed"] and done.report["steps"][0]["step"] > number, done.text
        number = done.report["steps"][0]["step"]
        assert done.code == 0 or (number, done.code) == (3, 4), done.text
        earlier, builds = builds, [built(shell, folder) for folder in folders]
        for before, after in zip(earlier, builds, strict=True):
            check_step(number, before, after)
    return done, first, builds


@pytest.mark.parametrize("use", ALL_USES.values(), ids=ALL_USES)
def test_each_step_reaches_each_use_and_the_files_end_as_a_rename_leaves_them(shell, use):
    write_base(shell)
    write_overlay(shell, "prod", use)
    before = texts(shell)
    done, first, last = migrate(shell, ["prod"], RECREATE)
    assert (done.code, last) == (0, with_key_renamed(first, OLD, NEW)), done.text
    for path, text in texts(shell).items():
        assert text.count("\n") == before[path].count("\n"), text


@pytest.mark.parametrize("flags", ["", RECREATE])
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_repositories(shell, seed, flags):
    folders = write_repository(shell, seed, ALL_USES)
    if any(shell.kubectl(["kustomize", folder]).code for folder in folders):
        pytest.skip("kustomize refuses this mix of patches")
    done, first, last = migrate(shell, folders, flags)
    if flags or OLD not in str(list(map(immutable_parts, first))):
        assert (done.code, last) == (0, with_key_renamed(first, OLD, NEW)), done.text
    else:
        assert done.code in (1, 4) and "skipped" in done.report["summary"], done.text
        assert list(map(immutable_parts, last)) == list(map(immutable_parts, first))


COMMON = """\
resources:
- ../base
commonLabels:
  team: ops  # who gets paged
"""


def test_common_labels_get_a_companion_until_the_last_step(shell):
    write_base(shell)
    path, seen = shell.write("prod/kustomization.yaml", COMMON), []
    for _ in range(3):
        done = shell.report(MIGRATE + RECREATE)
        seen.append((done.code, path.read_text(), "run --recreate -f PATH" in done.text))
    companion = "labels:\n  - pairs:\n      {}: ops\n    includeTemplates: true\n"
    moved = COMMON.replace(OLD, NEW)
    assert seen == [
        (0, COMMON + companion.format(NEW), False),
        (0, moved + companion.format(OLD), True),
        (0, moved, False),
    ]


def test_common_labels_stay_without_recreate_and_a_later_run_finishes(shell):
    write_base(shell)
    shell.write("prod/kustomization.yaml", COMMON)
    done, first, _ = migrate(shell, ["prod"])
    reasons = {row["field"]: row["reason"] for row in done.report["results"] if row["result"] == "skipped"}
    assert (done.code, "deployment.apps/web" in reasons["commonLabels"]) == (1, True), done.text
    done, _, last = migrate(shell, ["prod"], RECREATE)
    assert (done.code, last) == (0, with_key_renamed(first, OLD, NEW)), done.text


def test_the_template_of_a_job_is_never_changed(shell):
    job = workload("Job", "setup", "pay")
    del job["spec"]["selector"]
    write_base(shell, job)
    write_overlay(shell, "prod", POD_USES["templates"])
    done, first, last = migrate(shell, ["prod"], RECREATE)
    jobs = [body["spec"] for body in (*first[0], *last[0]) if body["kind"] == "Job"]
    assert (jobs[0], done.code in (1, 4)) == (jobs[1], True), done.text


def test_a_component_that_no_overlay_uses_moves_with_the_rest(shell):
    write_base(shell)
    component = "kind: Component\ncommonLabels: {team: ops}\n"
    path = shell.write(
        "extra/kustomization.yaml", f"apiVersion: kustomize.config.k8s.io/v1alpha1\n{component}"
    )
    done, _, _ = migrate(shell, ["base"])
    assert (done.code, path.read_text().endswith(component.replace(OLD, NEW))) == (0, True), done.text


def test_one_value_moves_alone(shell):
    write_base(shell)
    write_overlay(shell, "prod", USES["label-selector"])
    first = built(shell, "prod")
    codes = [shell.report("--migrate team:pay=owner:pay --in-place -Rf .").code for _ in range(3)]
    assert (codes, built(shell, "prod")) == ([0, 0, 0], with_key_renamed(first, OLD, "owner"))


@pytest.mark.parametrize(
    ("overlay", "words", "cause"),
    [
        ({"labels": [{"pairs": {OLD: "ops"}}]}, "-Rf base", "in the build of prod"),
        ({"labels": [{"pairs": {NEW: "other"}}]}, "-Rf .", "in the build of prod"),
        ({"labels": [{"pairs": {OLD: "ops"}}]}, "-Rf . svc", "is not a target"),
        (
            {"commonLabels": {OLD: "ops"}, "resources": ["https://127.0.0.1:1/x"]},
            "-Rf .",
            "is remote",
        ),
    ],
    ids=["overlay-not-given", "new-key-taken", "shared-with-no-target", "remote-base"],
)
def test_a_step_that_a_build_does_not_bear_out_writes_nothing(shell, overlay, words, cause):
    write_base(shell)
    write_overlay(shell, "prod", (overlay, {}))
    before = texts(shell)
    done = shell.report(f"--migrate {OLD}={NEW} --in-place --yes {words}")
    assert (done.code, cause in done.text, texts(shell)) == (1, True, before), done.text


def test_the_key_stays_where_its_file_is_not_given(shell):
    write_base(shell)
    write_overlay(shell, "prod", USES["generator"])
    calls = [shell.report(f"--migrate {OLD}={NEW} --in-place -Rf prod") for _ in range(2)]
    assert [done.code for done in calls] == [0, 4], calls[-1].text
    assert "a file that is not given" in calls[-1].text
