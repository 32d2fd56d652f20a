"""A space beside a key that YAML does not read as a space."""

import pytest

from tests.support.in_process import run

MANIFEST = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    team: x\n"
RENAME = "--in-place -f . --rename team=squad"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.yaml").write_text(MANIFEST)
    return tmp_path


def errors(ran):
    return [finding for finding in ran.report["findings"] if finding["severity"] == "error"]


@pytest.mark.parametrize("words", [RENAME, "--check -f ."])
@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("commonLabels:\n  team~: x", "team"),
        ("commonLabels:\n  team:~x", "team"),
        ("commonLabels:\n~~team: x", "team"),
        ("commonLabels~:\n  team: x", "commonLabels"),
        ("commonLabels:~\n  team: x", "commonLabels"),
        ("commonLabels: {a: b, team~: x}", "team"),
        ("labels:\r\n- pairs~:\r\n    team: x", "pairs"),
        ("kind~: Kustomization", "kind"),
    ],
)
def test_in_a_kustomization_the_cause_is_named_and_nothing_is_written(folder, words, text, key):
    (folder / "kustomization.yaml").write_bytes(
        f"resources: [a.yaml]\n{text}\n".replace("~", "\u00a0").encode()
    )
    [error] = errors(run(words))
    assert f'key "{key}" has no-break space (U+00A0)' in error["message"]
    assert (folder / "a.yaml").read_text() == MANIFEST


@pytest.mark.parametrize(
    "text",
    [
        "# note~: x",
        "commonAnnotations: {a: 'é, note~: x'}",
        "commonAnnotations:\n  a: |\n    é\n    note~: x",
        "commonAnnotations:\n  a: 10~km",
    ],
)
def test_in_a_comment_or_a_value_it_is_harmless(folder, text):
    (folder / "kustomization.yaml").write_bytes(
        f"resources: [a.yaml]\n{text}\n".replace("~", "\u00a0").encode()
    )
    assert errors(run("--check -f .")) == []


def test_it_is_named_as_the_cause_of_a_syntax_error_in_any_file(folder):
    (folder / "a.yaml").write_bytes(MANIFEST.replace("labels:", "labels:\u00a0").encode())
    [error] = errors(run("--check -f ."))
    assert (error["code"], error["line"], "no-break space" in error["message"]) == ("syntax", 5, True)
