"""What a patch writes in each form of field, and which changes by someone else its guard notices."""

import pytest

from kubectl_safelabel.core.objects import OWN_LABELS, dig, replaced
from kubectl_safelabel.core.plan.patch import build_patch, edited, passes, patched

KEY, VALUES, PATH = "spec.terms[1].key", "spec.terms[1].values", "spec.fieldPath"
TERM = {"key": "team", "operator": "In", "values": ["a", "b"]}
BODY = {
    "metadata": {"uid": "u", "resourceVersion": "7", "labels": {"x.io/a~b": "1", "other": "1"}},
    "spec": {"terms": [{"key": "zone"}, TERM], "fieldPath": "metadata.labels['labels']"},
}
UID = {"op": "test", "path": "/metadata/uid", "value": "u"}


def in_field(field, wanted):
    return {(field, key): value for key, value in wanted.items()}


@pytest.mark.parametrize(
    ("field", "wanted", "replaced_field", "pointer", "content"),
    [
        (KEY, {"team": None, "owner": ""}, KEY, "/spec/terms/1/key", "owner"),
        # The key also occurs in the text around it, which must stay.
        (PATH, {"labels": None, "new": ""}, PATH, "/spec/fieldPath", "metadata.labels['new']"),
        (VALUES, {"team": "a,c"}, "spec.terms[1]", "/spec/terms/1", TERM | {"values": ["a", "c"]}),
        (
            VALUES,
            {"team": None, "owner": "c,d"},
            "spec.terms[1]",
            "/spec/terms/1",
            {"key": "owner", "operator": "In", "values": ["c", "d"]},
        ),
    ],
)
def test_a_key_outside_a_map_is_tested_and_replaced_whole(field, wanted, replaced_field, pointer, content):
    assert build_patch(BODY, in_field(field, wanted)) == [
        UID,
        {"op": "test", "path": pointer, "value": dig(BODY, replaced_field)},
        {"op": "replace", "path": pointer, "value": content},
    ]
    assert patched(BODY, in_field(field, wanted)) == replaced(BODY, replaced_field, content)


@pytest.mark.parametrize("field", [KEY, VALUES])
def test_the_only_key_of_an_expression_is_never_removed(field):
    assert patched(BODY, {(field, "team"): None}) == BODY


def test_a_field_that_needs_no_change_is_guarded_but_not_written():
    assert build_patch(BODY, {(KEY, "team"): ""}) == []
    assert build_patch(BODY, {(OWN_LABELS, "other"): None, (KEY, "team"): ""}) == [
        UID,
        {"op": "test", "path": "/metadata/labels/other", "value": "1"},
        {"op": "test", "path": "/spec/terms/1/key", "value": "team"},
        {"op": "remove", "path": "/metadata/labels/other"},
    ]


def test_the_writes_to_several_fields_all_follow_the_guards():
    wanted = {(KEY, "owner"): "", ("spec.a.b.labels", "k"): "v", (OWN_LABELS, "other"): "2"}
    assert [(step["op"], step["path"]) for step in build_patch(BODY, wanted)] == [
        ("test", "/metadata/uid"),
        ("test", "/spec/terms/1/key"),
        ("test", "/spec/a"),
        ("test", "/metadata/labels/other"),
        ("replace", "/spec/terms/1/key"),
        ("add", "/spec/a"),
        ("add", "/metadata/labels/other"),
    ]


def test_a_missing_top_level_field_is_added_with_all_below_it():
    assert build_patch({}, {("spec.template.metadata.labels", "k"): "v"}) == [
        {"op": "test", "path": "/spec", "value": None},
        {"op": "add", "path": "/spec", "value": {"template": {"metadata": {"labels": {"k": "v"}}}}},
    ]


def test_a_removal_creates_no_map():
    assert build_patch({"metadata": {}}, {(OWN_LABELS, "k"): None}) == []
    assert patched({"metadata": {}}, {(OWN_LABELS, "k"): None}) == {"metadata": {}}


def test_labels_written_as_text_are_not_taken_for_a_key():
    body = {"metadata": {"labels": "team"}}
    assert patched(body, {(OWN_LABELS, "k"): "v"}) == {"metadata": {"labels": {"k": "v"}}}


def test_a_null_label_that_is_not_edited_stays():
    assert edited({"blank": None, "old": "1"}, {"old": None, "new": ""}) == {"blank": None, "new": ""}


@pytest.mark.parametrize(
    ("field", "value", "still_passes"),
    [
        ("metadata.resourceVersion", "8", True),
        (OWN_LABELS, {"x.io/a~b": "1", "other": "2"}, True),
        ("spec.terms[0].key", "region", True),
        ("metadata.uid", "recreated", False),
        (OWN_LABELS, {"x.io/a~b": "2"}, False),
        (OWN_LABELS, {"x.io/a~b": "1", "new": ""}, False),
        (OWN_LABELS, None, False),
        (KEY, "region", False),
        ("spec.terms", [TERM], False),
        ("spec.terms", "text", False),
    ],
)
def test_the_guard_fails_only_if_the_uid_or_an_edited_key_has_changed(field, value, still_passes):
    patch = build_patch(BODY, in_field(OWN_LABELS, {"x.io/a~b": None, "new": "1"}) | {(KEY, "owner"): ""})
    assert passes(patch, replaced(BODY, field, value)) == still_passes


def test_with_a_version_the_guard_fails_on_any_change():
    patch = build_patch(BODY, {(OWN_LABELS, "k"): "v"}, version="7")
    assert passes(patch, BODY)
    assert not passes(patch, replaced(BODY, "metadata.resourceVersion", "8"))
