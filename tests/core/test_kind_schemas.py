"""What is learned from the OpenAPI schema of a custom kind."""

from kubectl_safelabel.core.selection.kind_schemas import in_document

SELECTOR = {"properties": {"matchLabels": {}, "matchExpressions": {}}}


def schema_of(spec, **others):
    kind = {"x-kubernetes-group-version-kind": [{"group": "example.com", "kind": "Widget"}]}
    schemas = {"widget": kind | {"properties": {"spec": spec, "status": {"properties": {"a": SELECTOR}}}}}
    return in_document({"components": {"schemas": schemas | others}})["Widget.example.com"]


def test_a_kind_with_no_selector_outside_its_status_is_not_listed():
    assert not schema_of({"properties": {"size": {}}}).may_select


def test_a_kind_that_declares_no_fields_may_hold_any_selector():
    assert schema_of({"x-kubernetes-preserve-unknown-fields": True}).may_select


def test_a_selector_reaches_only_the_kind_that_its_name_gives():
    schema, types = schema_of({"properties": {"podSelector": SELECTOR}}), frozenset(["Pod", "ConfigMap"])
    assert schema.reach("example.com", "Pod", types) == (True, False)
    assert schema.reach("example.com", "ConfigMap", types) == (False, False)


def test_a_reference_is_followed_once():
    loop = {"properties": {"selector": SELECTOR, "next": {"$ref": "#/components/schemas/loop"}}}
    assert schema_of({"allOf": [{"$ref": "#/components/schemas/loop"}]}, loop=loop).selector_names == [
        "selector"
    ]


def test_a_field_that_must_equal_its_old_value_is_immutable():
    fixed = {"x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    assert schema_of({"properties": {"size": fixed}}).immutable == ["spec.size"]
