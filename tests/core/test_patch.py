import pytest

from kubectl_safelabel.core.plan.patch import build_patch

UID = ("test", "/metadata/uid", "u")


@pytest.mark.parametrize(
    ("body", "field", "wanted", "operations"),
    [
        ({"metadata": {"labels": {"a": "1"}}}, "metadata.labels", {"a": "1", "b": None}, []),
        (
            {"metadata": {"uid": "u", "labels": {"a": "1", "same": ""}}},
            "metadata.labels",
            {"a": None, "x.io/b~": "", "same": ""},
            [
                UID,
                ("test", "/metadata/labels/a", "1"),
                ("test", "/metadata/labels/x.io~1b~0", None),
                ("test", "/metadata/labels/same", ""),
                ("remove", "/metadata/labels/a"),
                ("add", "/metadata/labels/x.io~1b~0", ""),
            ],
        ),
        (
            {"metadata": {"uid": "u"}},
            "metadata.labels",
            {"a": "1", "b": None},
            [UID, ("test", "/metadata/labels", None), ("add", "/metadata/labels", {"a": "1"})],
        ),
        (
            {"metadata": {"uid": "u"}, "spec": {}},
            "spec.template.metadata.labels",
            {"a": "1"},
            [
                UID,
                ("test", "/spec/template", None),
                ("add", "/spec/template", {"metadata": {"labels": {"a": "1"}}}),
            ],
        ),
        (
            {"metadata": {"uid": "u"}, "spec": {"labels": {}}},
            "spec.labels",
            {"a": "1"},
            [UID, ("test", "/spec/labels/a", None), ("add", "/spec/labels/a", "1")],
        ),
    ],
)
def test_patches(body, field, wanted, operations):
    assert [
        tuple(operation.values())
        for operation in build_patch(body, {(field, key): value for key, value in wanted.items()})
    ] == operations
