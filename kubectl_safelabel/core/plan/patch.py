"""One guarded JSON patch for all the edits to one object.

The guard tests the uid and each touched key. A resourceVersion guard would fail on any change at all,
and so never get through to an object that is updated many times a second.
"""

from collections.abc import Mapping

from kubectl_safelabel.core.objects import Json, Labels, dig, labels_at, replaced

Wanted = Mapping[str, str | None]


def edited(labels: Labels, wanted: Wanted) -> Labels:
    return {key: value for key, value in {**labels, **wanted}.items() if value is not None}


def build_patch(body: Json, field: str, wanted: Wanted, version: str | None = None) -> list[Json]:
    """Empty when the object needs no change."""
    labels = labels_at(body, field)
    writes = {key: value for key, value in wanted.items() if labels.get(key) != value}
    if not writes:
        return []
    identity = {"uid": dig(body, "metadata.uid"), "resourceVersion": version}
    guard = [_test(f"/metadata/{name}", value) for name, value in identity.items() if value]
    if dig(body, field) is None:
        return guard + _create_map(body, field, edited({}, writes))
    # Testing against null goes beyond RFC 6902: the API server passes it only if the key is absent.
    guard += [_test(_pointer(field, key), labels.get(key)) for key in wanted]
    return guard + [_write(_pointer(field, key), value) for key, value in writes.items()]


def _create_map(body: Json, field: str, labels: Labels) -> list[Json]:
    """A key cannot be added to a map that is not there, so add the topmost missing parent, whole."""
    path, value = field, labels
    parent, _, name = path.rpartition(".")
    while parent and dig(body, parent) is None:
        path, value = parent, replaced(None, name, value)
        parent, _, name = path.rpartition(".")
    return [_test(_pointer(path), None), _write(_pointer(path), value)]


def _test(pointer: str, value: str | None) -> Json:
    return {"op": "test", "path": pointer, "value": value}


def _write(pointer: str, value: object) -> Json:
    return (
        {"op": "remove", "path": pointer} if value is None else {"op": "add", "path": pointer, "value": value}
    )


def _pointer(path: str, *keys: str) -> str:
    return "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in (*path.split("."), *keys))
