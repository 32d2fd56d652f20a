import pytest

from kubectl_safelabel.core.labels.edits import parse_edit
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.report.rows import NotWritten, Result, State


def node(value, owner=None, uid="u"):
    labels = {"x": "1"} | ({} if value is None else {"a": value})
    fields = {"f:metadata": {"f:labels": {"f:a": {}}}}
    managed = [{"manager": owner, "fieldsV1": fields}] if owner else []
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": "x", "uid": uid, "labels": labels, "managedFields": managed},
    }


def plan(before, word, overwrite=False):
    body = node(before)
    return ObjectChange(TargetObject(Ref.of(body), body, (parse_edit(word),)), EditRules(overwrite))


def outcome(change):
    (row,) = change.rows
    return row.result.value, row.before, row.after


@pytest.mark.parametrize(
    ("before", "word", "overwrite", "stored", "expected"),
    [
        (None, "a=", False, "", ("added", None, "")),
        ("", "a=1", True, "1", ("modified", "", "1")),
        ("", "a=1", False, "", ("rejected", "", "")),
        ("", "a-", False, None, ("removed", "", None)),
        ("", "a=", False, "", ("unchanged", "", "")),
        (None, "a-", False, None, ("not found", None, None)),
        (None, "a=1", False, "2", ("overridden", None, "2")),
        ("1", "a-", False, "1", ("overridden", "1", "1")),
    ],
)
def test_the_result_comes_from_what_was_stored(before, word, overwrite, stored, expected):
    change = plan(before, word, overwrite)
    change.settle(node(stored))
    assert outcome(change) == expected


@pytest.mark.parametrize(
    ("state", "fresh", "expected"),
    [
        (State.REHEARSED, node("2", "them"), ("rejected", "2", "2")),
        (State.REHEARSED, node("1", "us"), ("unchanged", "1", "1")),
        (State.REHEARSED, node(None), ("skipped", None, None)),
        (State.SENT, node("2", "them"), ("rejected", "2", "2")),
        (State.SENT, node("1", "them"), ("unchanged", "1", "1")),
        (State.SENT, node("2", "us"), ("overridden", None, "2")),
        (State.SENT, node("1", "us"), ("added", None, "1")),
        (State.SENT, node("1"), ("added", None, "1")),
        (State.SENT, node(None), ("unknown", None, None)),
        (State.SENT, node(None, uid="other"), ("failed", None, None)),
    ],
)
def test_planning_again(state, fresh, expected):
    change = plan(None, "a=1")
    change.advance(state)
    change.replan(fresh, "us")
    assert outcome(change) == expected


@pytest.mark.parametrize("result", [Result.SKIPPED, Result.REJECTED, Result.FAILED])
def test_no_verdict_calls_back_a_patch_that_was_sent(result):
    change = plan(None, "a=1")
    change.advance(State.SENT)
    change.refuse(NotWritten(result, "why"))
    assert (outcome(change)[0], change.rows[0].changed) == ("unknown", True)
