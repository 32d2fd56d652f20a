"""Which findings stop a run, on a store in memory."""

import io

import pytest

from kubectl_safelabel.cli.prompt import Prompt
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.stores.store import Proved
from tests.support.bodies import ready_pod, service
from tests.support.in_process import run

EMPTIES_THE_SERVICE = "pod a b app-"
ONLY_WARNS = "pod a app-"


@pytest.fixture(autouse=True)
def two_pods_behind_a_service(store):
    store.add(ready_pod("a", {"app": "web"}), ready_pod("b", {"app": "web"}), service("web", {"app": "web"}))


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (EMPTIES_THE_SERVICE, 1),
        (f"{EMPTIES_THE_SERVICE} --yes", 0),
        (f"{EMPTIES_THE_SERVICE} --no-impact", 0),
        (f"{EMPTIES_THE_SERVICE} --allow service-endpoints", 0),
        (f"{EMPTIES_THE_SERVICE} --allow network-policy", 1),
        (f"{EMPTIES_THE_SERVICE} --yes --fail-on service-endpoints", 1),
        (f"{EMPTIES_THE_SERVICE} --yes --warnings-as-errors", 0),
        (ONLY_WARNS, 0),
        (f"{ONLY_WARNS} --fail-on service-endpoints", 1),
        (f"{ONLY_WARNS} --fail-on network-policy", 0),
        (f"{ONLY_WARNS} --warnings-as-errors", 1),
        (f"{ONLY_WARNS} --warnings-as-errors --allow service-endpoints", 0),
        (f"{ONLY_WARNS} --no-impact --fail-on not-checked", 1),
    ],
)
def test_a_run_writes_only_if_its_gates_let_it(store, words, code):
    assert (run(words).code, bool(store.written)) == (code, code == 0)


def test_partial_drops_only_the_disruptive_labels():
    assert run("pod a b app- tier=front --partial").results == ["rejected", "added"] * 2


@pytest.mark.parametrize(("answer", "written"), [(True, ["pod/a", "pod/b"]), (False, [])])
def test_the_answer_to_the_question_decides(store, monkeypatch, answer, written):
    monkeypatch.setattr(Prompt, "confirm", lambda *_: answer)
    run(EMPTIES_THE_SERVICE)
    assert store.written == written


@pytest.mark.parametrize("flag", ["--dry-run", "--fail-on service-endpoints"])
def test_nobody_is_asked_if_no_answer_would_write(monkeypatch, flag):
    monkeypatch.setattr(Prompt, "confirm", lambda *_: pytest.fail("it asked"))
    assert run(f"{EMPTIES_THE_SERVICE} {flag}").code == 1


def test_a_plan_that_cannot_be_saved_is_a_warning_before_the_write(store, tmp_path):
    (tmp_path / "state").write_text("a file, where the history's folder belongs")
    done = run("pod a tier=front --warnings-as-errors")
    assert (done.codes, store.written) == (["history-failed", "warnings-as-errors"], [])


@pytest.mark.parametrize(
    ("flag", "code"), [("", 1), ("--allow missing-label", 0), ("--allow invalid-key", 1)]
)
def test_an_allowed_error_fails_no_check(flag, code):
    assert run(f"--check pods --require team {flag}").code == code


@pytest.mark.parametrize(
    ("target", "written"), [("svc/web", ["pod/a", "pod/b"]), ("svc/api", []), ("deployment/web", [])]
)
def test_a_disruption_is_allowed_only_for_the_named_type_and_name(store, target, written):
    run(f"{EMPTIES_THE_SERVICE} --allow service-endpoints:{target}")
    assert store.written == written


def test_an_error_from_proving_the_edit_rejects_its_labels_even_with_yes(store, monkeypatch):
    error = Finding(Severity.ERROR, "build-changed", "the overlay would no longer build")

    def prove(changes):
        rows = [row for change in changes for row in change.pending if row.key == "breaks"]
        return [Proved([error], rows)] if rows else []

    monkeypatch.setattr(store, "prove", prove)
    done = run("pod a breaks=it tier=front --yes --partial")
    assert (done.results, done.report["results"][0]["reason"]) == (["rejected", "added"], error.message)
    assert store.labels("pod/a") == {"app": "web", "tier": "front"}


def test_a_check_of_empty_input_fails_because_the_command_before_it_may_have(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\n")))
    done = run("--check -f -")
    assert (done.code, done.codes) == (1, ["no-match"])


@pytest.mark.parametrize(("flag", "code"), [("", 0), ("--warnings-as-errors", 1)])
def test_a_check_of_a_folder_without_files_is_a_warning(tmp_path, flag, code):
    (tmp_path / "empty").mkdir()
    done = run(f"--check -f empty {flag}")
    assert (done.code, done.codes[0]) == (code, "no-match")


@pytest.mark.parametrize(("flag", "code"), [("", 0), ("--fail-on not-checked", 1)])
def test_a_file_that_turns_into_a_template_fails_a_check_only_on_request(tmp_path, flag, code):
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n"
    (tmp_path / "c.yaml").write_text(f"{manifest}---\n{{{{- if .Values.more }}}}\n{manifest}{{{{- end }}}}\n")
    done = run(f"--check -f c.yaml {flag}")
    assert (done.code, done.codes[0]) == (code, "not-checked")
