"""Which findings stop a run, on a store in memory."""

import pytest

from kubectl_safelabel.cli.prompt import Prompt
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
