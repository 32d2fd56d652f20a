import pytest

from kubectl_safelabel.core.labels.edits import parse_edit
from kubectl_safelabel.core.objects import OWN_LABELS, Ref
from kubectl_safelabel.core.plan.changes import Change, Policy, Subject


def node(value, uid="u"):
    labels = {} if value is None else {"a": value}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "x", "uid": uid, "labels": labels}}


def plan(before, word, overwrite=False):
    body = node(before)
    return Change(Subject(Ref.of(body), body, OWN_LABELS, (parse_edit(word),)), Policy(overwrite))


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
    ("fresh", "ours", "expected"),
    [
        (node("2"), False, ("rejected", "2", "2")),
        (node("2"), True, ("rejected", "2", "2")),
        (node("1"), False, ("unchanged", "1", "1")),
        (node("1"), True, ("added", None, "1")),
        (node(None), True, ("skipped", None, None)),
        (node(None, uid="other"), False, ("failed", None, None)),
    ],
)
def test_planning_again(fresh, ours, expected):
    change = plan(None, "a=1")
    change.replan(fresh, ours)
    assert outcome(change) == expected
