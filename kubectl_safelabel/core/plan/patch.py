"""The JSON patch that makes all the edits to one object, guarded by `test` operations.

The guard tests the uid and each edited key. A resourceVersion guard would fail on any change at all, and so
would never succeed on an object that is updated many times a second.
"""

from collections.abc import Mapping
from typing import Any

from kubectl_safelabel.core.objects import VALUES, Json, Labels, dig, keys_at, path_of, replaced

Wanted = Mapping[tuple[str, str], str | None]  # The new value by field and key. None removes the label.


def edited(labels: Labels, wanted: Mapping[str, str | None]) -> Labels:
    """Return the labels with the wanted values set, and without the keys whose wanted value is None."""
    merged: Json = {**labels, **wanted}
    return {key: value for key, value in merged.items() if value is not None or key not in wanted}


def patched(body: Json, wanted: Wanted) -> Json:
    """Return the object as the patch would leave it, without changing `body`."""
    for field, labels in _by_field(wanted).items():
        before = keys_at(body, field)
        if (after := edited(before, labels)) != before:
            body = replaced(body, *_rewritten(body, field, after) or (field, after))
    return body


def build_patch(body: Json, wanted: Wanted, version: str | None = None) -> list[Json]:
    """Return the guarded JSON patch, or an empty list if the object needs no change.

    If `version` is given, the guard also tests the resourceVersion.
    """
    identity = {"uid": dig(body, "metadata.uid"), "resourceVersion": version}
    guard = [_test(f"/metadata/{name}", value) for name, value in identity.items() if value]
    writes: list[Json] = []
    for field, asked in _by_field(wanted).items():
        labels = keys_at(body, field)
        changes = {key: value for key, value in asked.items() if labels.get(key) != value}
        if whole := _rewritten(body, field, edited(labels, asked)):
            guard.append(_test(_pointer(whole[0]), dig(body, whole[0])))
            writes += [{"op": "replace", "path": _pointer(whole[0]), "value": whole[1]}] if changes else []
        elif dig(body, field) is not None:
            # Testing against null goes beyond RFC 6902: the API server passes it only if the key is absent.
            guard += [_test(_pointer(field, key), labels.get(key)) for key in asked]
            writes += [_write(_pointer(field, key), value) for key, value in changes.items()]
        elif changes:
            path, value = _missing_parent(body, field, edited({}, changes))
            guard.append(_test(_pointer(path), None))
            writes.append(_write(_pointer(path), value))
    return guard + writes if writes else []


def passes(patch: list[Json], body: Json) -> bool:
    """Return True if the object would pass all of the patch's `test` operations."""
    return all(_follow(body, step["path"]) == step["value"] for step in patch if step["op"] == "test")


def _rewritten(body: Json, field: str, keys: Labels) -> tuple[str, Any] | None:
    """Return the field to replace and its new content, if the keys are held in anything but a map."""
    held = dig(body, field)
    if field.endswith(".labels") or not isinstance(held, list if field.endswith(VALUES) else str):
        return None
    old = next(iter(keys_at(body, field)), "")
    new = next((key for key in keys if key != old), old)
    if isinstance(held, str):
        head, _, tail = held.rpartition(old)
        return field, head + new + tail
    expression = field.removesuffix(VALUES)
    return expression, dig(body, expression) | {
        "key": new,
        "values": keys[new].split(",") if new in keys else held,
    }


def _by_field(wanted: Wanted) -> dict[str, dict[str, str | None]]:
    fields: dict[str, dict[str, str | None]] = {}
    for (field, key), value in wanted.items():
        fields.setdefault(field, {})[key] = value
    return fields


def _missing_parent(body: Json, field: str, labels: Labels) -> tuple[str, Json]:
    """Return the topmost missing field on the way to the labels, and the value to add there.

    A JSON patch cannot add a key to a map that does not exist.
    """
    path, value = field, labels
    parent, _, name = path.rpartition(".")
    while parent and dig(body, parent) is None:
        path, value = parent, replaced(None, name, value)
        parent, _, name = path.rpartition(".")
    return path, value


def _follow(value: Any, pointer: str) -> Any:
    """Return the value at a JSON pointer, or None."""
    for step in pointer.split("/")[1:]:
        if isinstance(value, list):
            value = dict(enumerate(value)).get(int(step))
        else:
            value = value.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(value, dict) else None
    return value


def _test(pointer: str, value: object) -> Json:
    return {"op": "test", "path": pointer, "value": value}


def _write(pointer: str, value: object) -> Json:
    return (
        {"op": "remove", "path": pointer} if value is None else {"op": "add", "path": pointer, "value": value}
    )


def _pointer(path: str, *keys: str) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in (*path_of(path), *keys))
