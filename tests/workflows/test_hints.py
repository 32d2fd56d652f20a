"""Hints about slips, and notes that are given only when they could matter."""

import pytest

from tests.support.bodies import body, configmap, service, workload
from tests.support.in_process import run

WEB = {"app": "web"}


@pytest.mark.parametrize(
    ("present", "edit"),
    [
        ("team", "taem=pay"),
        ("team", "Team=pay"),
        ("team", "teem=pay"),
        ("team", "tem=pay"),
        ("team", "taem-"),
        ("team", "--rename taem=owner"),
        ("env", "evn=prod"),
        ("part-of", "part_of=shop"),
        ("example.com/team", "exmaple.com/team=pay"),
    ],
)
def test_a_typo_names_the_key_that_the_object_has(store, present, edit):
    store.add(body("ConfigMap", "c", {present: "x"}))
    [finding] = run(f"cm/c {edit}").report["findings"]
    assert (finding["code"], f'"{present}"' in finding["message"]) == ("near-miss", True)


@pytest.mark.parametrize(
    ("present", "edit"),
    [
        ("rack1", "rack2=x"),
        ("rack", "rack2=x"),
        ("a", "b=x"),
        ("zone-a", "zone-b=x"),
        ("zoneA", "zoneB=x"),
        ("example.com/a", "example.com/b=x"),
        ("host", "cost=x"),
        ("cpu", "gpu=x"),
        ("taem", "team=x taem-"),
        ("Team", "--rename Team=team"),
        ("team", "--copy team=teams"),
    ],
)
def test_a_sibling_or_a_correction_is_no_typo(store, present, edit):
    store.add(body("ConfigMap", "c", {present: "x"}))
    assert run(f"cm/c {edit}").codes == []


def test_undoing_the_removal_of_a_typo_is_quiet(store):
    store.add(configmap("c", team="a", taem="b"))
    run("cm/c taem-")
    assert run("--undo").codes == ["undoing"]


@pytest.mark.parametrize(
    ("edit", "is_noted"),
    [
        pytest.param("team=pay", False, id="nobody-reads-it"),
        pytest.param("app=web", False, id="the-pods-have-that-value"),
        pytest.param("app=other", True, id="the-pods-have-another-value"),
        pytest.param("tier=front", True, id="a-service-selects-by-it"),
        pytest.param("tier=front app=other", True, id="both"),
    ],
)
def test_the_note_that_pods_do_not_get_a_label(store, edit, is_noted):
    store.add(workload("web", WEB), service("front", {"tier": "front"}))
    assert run(f"deploy/web {edit}").codes == ["not-handed-on"] * is_noted


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("--check -f c.yaml --dry-run=server", ["--dry-run"]),
        ("--check -f c.yaml --context prod", ["--context"]),
        ("--in-place -f c.yaml a=b -n shop", ["--namespace"]),
        ("--list cm/c --overwrite --yes", ["--overwrite", "--yes"]),
        ("--check cm/c -n shop --dry-run=none", []),
        ("--local -f c.yaml a=b --overwrite --dry-run=client", []),
    ],
)
def test_a_flag_that_does_nothing_gets_a_note(store, tmp_path, words, ignored):
    store.add(configmap("c"))
    (tmp_path / "c.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
    done = run(words)
    assert (done.code, [found["message"].split()[0] for found in done.report["findings"]]) == (0, ignored)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("cm/c a=b --dry-run server", "--dry-run=server"),
        ("--dry-run server cm/c a=b", "--dry-run=server"),
        ("cm c --dry-run server a=b", "--dry-run=server"),
        ("cm/c a=b --overwrite true", "--overwrite=true"),
    ],
)
def test_a_value_after_a_space_gets_a_hint(store, words, hint):
    store.add(configmap("c"))
    done = run(words, output=None)
    assert (done.code != 0, hint in done.out + done.err, store.written) == (True, True, [])


def test_an_object_may_be_called_server(store):
    store.add(configmap("server"))
    done = run("cm --dry-run server a=b")
    assert (done.code, done.codes) == (0, [])
