"""The edits that --apply and --undo draw from a saved report."""

import pytest

from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.replay import leftovers, planned, reversals
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.outcomes import PastRun
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import AlsoChanged, Expected, MovedKey, NotWritten, Result, Row, State

WEB = Ref("apps/v1", "Deployment", "shop", "web", "uid")
FIELD = "spec.template.metadata.labels"
RENAME = MovedKey("team", "owner", is_rename=True, old_value="pay", new_value="shop")
COPY = MovedKey("team", "owner", is_rename=False)


def row(before, requested, stored, state=State.SETTLED, key="k", ref=WEB, field=FIELD, **details):
    return Row(ref, field, key, requested, before, stored, state, **details)


def run_of(*rows, also_changed=()):
    return PastRun("run.json", {}, Report(rows=list(rows), also_changed=list(also_changed)))


def edit(value, expected, key="k", **details):
    return Edit(key, value, field=FIELD, expected=Expected(expected), **details)


def of_web(*edits):
    return {WEB: {(each.field, each.key): each for each in edits}}


def undo(past):
    return reversals([past])


@pytest.mark.parametrize(
    ("saved", "replayed"),
    [
        (row("a", "b", "b"), edit("b", "a")),
        (row("a", "a", "a"), edit("a", "a")),
        (row("a", "b", "a", State.PLANNED), edit("b", "a")),
        (row(None, None, None), edit(None, None)),
        (row(None, "b", "b", moved=COPY), edit("b", None, moved=COPY, source="team")),
        (row("a", None, None, moved=COPY), edit(None, "a", moved=COPY)),
        (row(None, "b", "b", moved=RENAME), edit("b", None, moved=RENAME)),
        (
            row("a", "b", "a", not_written=NotWritten(Result.REJECTED, "it is taken")),
            edit("b", "a", problem=Problem("refused in the plan: it is taken")),
        ),
        (row(None, None, None, moved=COPY), Edit("k", None, field=FIELD, moved=COPY, is_placeholder=True)),
        (row(None, None, None, key="a.io/*"), Edit("a.io/*", None, field=FIELD, is_placeholder=True)),
    ],
)
def test_a_plan_is_applied_only_to_the_values_that_it_saw(saved, replayed):
    assert planned(run_of(saved)) == of_web(replayed)


@pytest.mark.parametrize(
    "passed_over",
    [
        row(None, "b", None, ref=None),
        row(None, "b", None, ref=WEB._replace(uid=None)),
        row(None, "b", None, not_written=NotWritten(Result.SKIPPED, "it has ended", excused=True)),
    ],
)
def test_a_plan_goes_on_past_a_row_that_was_excused_or_has_no_object(passed_over):
    assert planned(run_of(passed_over, row("a", "b", "b", key="next"))) == of_web(edit("b", "a", "next"))


@pytest.mark.parametrize(
    ("saved", "reversal"),
    [
        (row("a", "b", "b"), edit("a", "b")),
        (row("a", "b", "mutated"), edit("a", "mutated")),
        (row("a", "b", "a", State.SENT), edit("a", "b")),
        (row(None, "b", "b", moved=COPY), edit(None, "b")),
        (
            row(None, "shop", "shop", moved=RENAME),
            edit(None, "shop", moved=MovedKey("owner", "team", True, old_value="shop", new_value="pay")),
        ),
    ],
)
def test_an_undo_expects_what_the_run_left(saved, reversal):
    assert undo(run_of(saved)) == of_web(reversal)


def test_an_undo_leaves_alone_what_was_not_written():
    assert undo(run_of(row("a", "a", "a"), row("a", "b", "a", State.PLANNED))) == {}


def test_undoing_what_admission_changed_is_optional():
    past = run_of(also_changed=[AlsoChanged(WEB, FIELD, "k", "a", "b")])
    assert undo(past) == of_web(edit("a", "b", optional=True))


def test_several_runs_go_back_from_the_newest_value_to_the_oldest():
    assert reversals([run_of(row("b", "c", "c")), run_of(row("a", "b", "b"))]) == of_web(edit("a", "c"))


@pytest.mark.parametrize(
    ("stored", "before", "state", "expected"),
    [
        ("b", "b", State.PLANNED, "b"),
        ("x", "x", State.SENT, "b"),
        ("x", "x", State.SETTLED, "b"),  # Someone else changed it, and the next try must notice that too.
        ("mutated", "b", State.SETTLED, "mutated"),  # The undo itself left this value.
    ],
)
def test_an_unfinished_undo_goes_on_from_its_own_writes(stored, before, state, expected):
    saved = row(before, "a", stored, state, expected=Expected("b"), moved=RENAME)
    assert leftovers(run_of(saved)) == of_web(edit("a", expected, moved=RENAME))


def test_nothing_is_left_of_a_finished_undo_or_of_another_edit():
    assert (
        leftovers(run_of(row("b", "a", "a", expected=Expected("b")), row("a", "b", "a", State.PLANNED))) == {}
    )


@pytest.mark.parametrize("replay", [planned, undo, leftovers])
def test_a_report_cannot_make_the_run_write_another_field(replay):
    good = row("a", "b", "a", State.SENT, expected=Expected("a"))
    secret = Ref("v1", "Secret", "shop", "s", "uid")
    bad = row("a", "b", "a", State.SENT, ref=secret, field="data", expected=Expected("a"))
    with pytest.raises(ReportedError, match="result 2 is malformed") as raised:
        replay(run_of(good, bad))
    assert (raised.value.finding.code, raised.value.finding.place.file) == ("bad-report", "run.json")


@pytest.mark.parametrize(
    "ref", [None, WEB._replace(uid=None), WEB._replace(name="../x"), WEB._replace(namespace="a/b")]
)
def test_a_report_cannot_make_the_run_write_to_another_address(ref):
    with pytest.raises(ReportedError, match=": alsoChanged is malformed"):
        undo(run_of(also_changed=[AlsoChanged(ref, FIELD, "k", "a", "b")]))


@pytest.mark.parametrize(
    ("ref", "field"),
    [
        (Ref("v1", "Node", None, "n", "uid"), "metadata.labels"),
        (Ref("v1", "ConfigMap", "shop", "c", "uid"), "selectors"),
        (Ref("v1", "Service", "shop", "s", "uid"), "spec.selector"),
        (Ref("example.com/v1", "Runner", "shop", "r", "uid"), "spec.anySelector.matchLabels"),
    ],
)
def test_labels_and_whatever_may_be_a_selector_are_restored(ref, field):
    assert list(undo(run_of(row("a", "b", "b", ref=ref, field=field)))[ref]) == [(field, "k")]
