"""The saved form of a report, in this release and in earlier ones."""

import json

import pytest

from kubectl_safelabel.core.report.rows import MovedKey
from kubectl_safelabel.core.report.saved import from_json, to_json
from tests.support.saved import SAVED

FILES = sorted(SAVED.rglob("*.json"))
ROW_FIELDS = ("object", "field", "key", "before", "requested", "after", "result")


@pytest.mark.parametrize("path", FILES, ids=[str(path.relative_to(SAVED)) for path in FILES])
def test_every_row_of_an_earlier_release_opens_whole(path):
    saved = json.loads(path.read_text())
    rows = to_json(from_json(saved))["results"]
    assert [[row[name] for name in ROW_FIELDS] for row in rows] == [
        [row[name] for name in ROW_FIELDS] for row in saved["results"]
    ]


def opened(findings=(), **fields):
    row = dict.fromkeys(ROW_FIELDS) | {"field": "metadata.labels", "key": "a", "before": "1", "after": "1"}
    return from_json({"dryRun": "none", "results": [row | fields], "findings": list(findings)}).rows[0]


@pytest.mark.parametrize(
    ("fields", "is_excused"),
    [
        pytest.param({"reason": "valid, not sent"}, False, id="old-not-sent"),
        pytest.param({"reason": "not written: the run stopped"}, False, id="old-stopped"),
        pytest.param({"reason": "deleted meanwhile"}, True, id="old-deleted"),
        pytest.param({"reason": "valid, not sent", "excused": True}, True, id="field-wins"),
        pytest.param({"reason": "anything", "excused": False}, False, id="field-wins-again"),
    ],
)
def test_whether_a_skipped_row_is_still_to_be_done(fields, is_excused):
    assert opened(result="skipped", **fields).as_asked == is_excused


@pytest.mark.parametrize(("reason", "expected"), [("denied", ("1",)), ("has been changed since, from", None)])
def test_an_old_undo_expected_what_it_found_unless_it_says_otherwise(reason, expected):
    undoing = {"severity": "note", "code": "undoing", "message": ""}
    assert opened([undoing], result="rejected", reason=reason).expected == expected


@pytest.mark.parametrize(
    ("intent", "moved"), [("rename a=b", ("a", "b", True)), ("copy a=b", ("a", "b", False))]
)
def test_a_copy_or_rename_is_read_back(intent, moved):
    assert opened(result="unchanged", requested="1", intent=intent).moved == MovedKey(*moved)
