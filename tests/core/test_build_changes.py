"""Telling the differences between two kustomize builds that an edit explains from those it does not."""

import pytest

from kubectl_safelabel.core.objects import OWN_LABELS, field_of, replaced
from kubectl_safelabel.core.plan.build_changes import AskedEdits
from kubectl_safelabel.core.report.rows import MovedKey, Row
from tests.support.bodies import body, workload

RENAME = MovedKey("team", "owner", True)
NEW_VALUE = MovedKey("env", "env", True, "Prod", "prod")


def asked(*moves, **labels):
    rows = [Row(None, OWN_LABELS, key, value) for key, value in labels.items()]
    rows += (Row(None, OWN_LABELS, key, None, moved=move) for move in moves for key in (move.old, move.new))
    return AskedEdits(rows)


def budget(key, *values):
    expressions = [{"key": key, "operator": "In", "values": list(values)}]
    return body("PodDisruptionBudget.policy", "b", spec={"selector": {"matchExpressions": expressions}})


WEB = workload("web", {"team": "pay"}, replicas=10)


@pytest.mark.parametrize(
    ("edits", "before", "after", "unexplained"),
    [
        pytest.param(asked(RENAME), WEB, WEB, [], id="no difference"),
        pytest.param(asked(RENAME), WEB, workload("web", {"owner": "pay"}, replicas=10), [], id="renamed"),
        pytest.param(
            asked(RENAME),
            WEB,
            workload("web", {"owner": "pay"}, replicas=1),
            ["spec.replicas"],
            id="a patch is lost",
        ),
        pytest.param(asked(a="b"), WEB, replaced(WEB, OWN_LABELS, {"a": "b"}), [], id="a label is set"),
        pytest.param(
            asked(a="b"),
            WEB,
            replaced(WEB, OWN_LABELS, {"a": "c"}),
            ["metadata.labels.a"],
            id="to another value",
        ),
        pytest.param(
            asked(RENAME), budget("team", "pay"), budget("owner", "pay"), [], id="an expression's key"
        ),
        pytest.param(
            asked(NEW_VALUE), budget("env", "Prod", "prod"), budget("env", "prod"), [], id="its values"
        ),
        pytest.param(
            asked(NEW_VALUE),
            budget("env", "Prod"),
            budget("env", "test"),
            ["spec.selector.matchExpressions[0].values[0]"],
            id="other values",
        ),
    ],
)
def test_a_difference_is_reported_unless_the_edit_explains_it(edits, before, after, unexplained):
    assert list(map(field_of, edits.other_changes(before, after))) == unexplained


@pytest.mark.parametrize(
    ("built", "parts", "left"),
    [
        (WEB, ["self"], []),
        (WEB, ["pods"], ["spec.template.metadata.labels.team"]),
        (WEB, ["selectors"], ["spec.selector.matchLabels.team"]),
        (budget("team", "pay"), ["selectors"], ["spec.selector.matchExpressions[0].key"]),
    ],
)
def test_an_old_key_is_found_only_in_the_parts_that_were_renamed(built, parts, left):
    assert list(map(field_of, asked(RENAME).unrenamed(built, parts))) == left
