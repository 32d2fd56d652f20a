"""`--in-place` in a kustomize repository, judged by what kubectl then builds."""

import random

import pytest
import yaml

from tests.support.overlays import (
    SCALE,
    UNKNOWN_USE,
    USES,
    built,
    operations,
    with_key_renamed,
    write_base,
    write_overlay,
)
from tests.support.relay import Reply, serving

RENAME = "--in-place -Rf . --for self,pods,selectors --rename team=x.io/team"


@pytest.fixture(autouse=True)
def base(shell):
    write_base(shell)


def texts(shell):
    return {path: path.read_text() for path in shell.folder.rglob("*.yaml")}


def findings(done, code):
    return [finding for finding in done.report["findings"] if finding["code"] == code]


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_rename_reaches_each_use_and_changes_the_build_in_the_key_alone(shell, use):
    path = write_overlay(shell, "prod", use)
    before, lines = built(shell, "prod"), path.read_text().count("\n")
    listed = [use for use in shell.report("--uses team -Rf prod").report["uses"] if use["line"]]
    assert all(
        "team" in (shell.folder / use["file"]).read_text().splitlines()[use["line"] - 1] for use in listed
    )
    assert listed or "null.yaml" in use[1]
    done = shell.report(RENAME)
    assert (done.code, findings(done, "not-checked")) == (0, []), done.text
    assert built(shell, "prod") == with_key_renamed(before, "team", "x.io/team")
    assert path.read_text().count("\n") == lines


@pytest.mark.parametrize("seed", range(12))
def test_each_overlay_builds_as_before_with_the_key_renamed_or_the_run_names_one_that_would_not(shell, seed):
    chance, folders, unknown = random.Random(seed), ["base"], set()
    # Removing the label leaves a replacement without its source, so a repository has only one of the two.
    left_out = chance.choice(["null", "replacement"])
    choices = [use for name, use in USES.items() if not name.startswith(left_out)]
    for name in ("a", "b", "c"):
        parent, uses = chance.choice(folders), chance.sample(choices, chance.randint(1, 3))
        if parent != "base":  # A second generator of one name would not build.
            uses = [use for use in uses if "configMapGenerator" not in use[0]]
        if parent in unknown or chance.random() < 0.15:
            unknown.add(name)
            uses.append(UNKNOWN_USE)
        write_overlay(shell, name, *uses, base=f"../{parent}", style=chance.choice("|>\"'"))
        folders.append(name)
    before, old_texts = {name: built(shell, name) for name in folders}, texts(shell)
    done = shell.report(RENAME)
    named = {finding["message"].split()[4].rstrip(",") for finding in findings(done, "build-changed")}
    assert (done.code, named) == (int(bool(unknown)), unknown), done.text
    if unknown:
        assert texts(shell) == old_texts
    else:
        assert {name: built(shell, name) for name in folders} == with_key_renamed(before, "team", "x.io/team")


@pytest.mark.parametrize("edit", ["team-", "team=ops --overwrite", "--rename team=owner"])
def test_an_overlay_outside_the_given_files_is_proved_too(shell, edit):
    path = write_overlay(shell, "prod", USES["label-selector"])
    old_texts, done = texts(shell), shell.report(f"--in-place -f base {edit}")
    [finding] = findings(done, "build-changed")
    assert (done.code, texts(shell)) == (1, old_texts)
    assert (finding["object"]["name"], finding["field"], finding["file"]) == (
        "web",
        "spec.replicas",
        "prod/kustomization.yaml",
    )
    assert "labelSelector" in path.read_text().splitlines()[finding["line"] - 1]


def test_an_added_label_that_a_patch_selects_is_stopped_and_any_other_needs_no_build(shell):
    write_overlay(shell, "prod", ({"patches": [operations(SCALE, labelSelector="size=big")]}, {}))
    assert shell.report("--in-place -Rf . size=big").findings == [("disruptive", "build-changed")]
    without_kubectl = {"PATH": shell.env["PATH"].split(":")[0]}
    assert shell.report("--in-place -Rf . other=1", env=without_kubectl).findings == []
    assert shell.report("--in-place -Rf . size=big", env=without_kubectl).findings == [
        ("note", "not-checked")
    ]


@pytest.mark.parametrize("flags", ["", "--yes", "--partial", "--allow build-changed"])
def test_an_edit_after_which_an_overlay_would_not_build_is_an_error(shell, flags):
    path = write_overlay(
        shell, "prod", ({"patches": [operations({"op": "remove", "path": "/metadata/labels/team"})]}, {})
    )
    old_texts, done = texts(shell), shell.report(f"--in-place -Rf . team- {flags}")
    [finding] = findings(done, "build-changed")
    assert (done.code, finding["severity"], texts(shell)) == (1, "error", old_texts)
    assert "/labels/team" in path.read_text().splitlines()[finding["line"] - 1]
    assert "safelabel-" not in finding["message"]


def test_what_needs_the_network_or_a_plugin_or_never_built_is_named_and_stops_nothing(shell):
    requests = []
    with serving(lambda request: requests.append(request) or Reply(404)) as url:
        write_overlay(shell, "remote", ({"resources": [f"{url}/x.yaml"]}, {}))
        write_overlay(shell, "remote-patch", ({"patches": [{"path": f"{url}/p.yaml"}]}, {}))
        plugin = {"apiVersion": "example.com/v1", "kind": "Plugin", "metadata": {"name": "p"}}
        write_overlay(shell, "plugin", ({"generators": [yaml.safe_dump(plugin)]}, {}))
        write_overlay(shell, "broken", ({"patches": [{"path": "missing.yaml"}]}, {}))
        done = shell.report(RENAME)
    folders = sorted(finding["file"].split("/")[0] for finding in findings(done, "not-checked"))
    assert (done.code, folders, requests) == (0, ["broken", "plugin", "remote", "remote-patch"], [])


def test_each_build_is_judged_apart(shell):
    """Only the overlay's Service selects by the key, through a patch that adds it to the selector."""
    shell.write(
        "base/web.yaml", (shell.folder / "base/web.yaml").read_text().rpartition("    team: pay\n")[0]
    )
    narrowed = operations(
        {"op": "add", "path": "/spec/selector/team", "value": "pay"}, kind="Service", name="web"
    )
    write_overlay(shell, "prod", ({"patches": [narrowed]}, {}))
    done = shell.report("--in-place -Rf . deploy -l app=web --for pods team-")
    [finding] = findings(done, "service-endpoints")
    assert (done.code, finding["severity"], finding["file"]) == (1, "disruptive", "prod/kustomization.yaml")


def test_renaming_common_labels_changes_an_immutable_selector(shell):
    write_overlay(shell, "prod", ({"commonLabels": {"team": "pay"}}, {}))
    before = built(shell, "prod")
    assert ("disruptive", "immutable-selector") in shell.report(RENAME).findings
    assert shell.report(f"{RENAME} --allow immutable-selector").code == 0
    assert built(shell, "prod") == with_key_renamed(before, "team", "x.io/team")
