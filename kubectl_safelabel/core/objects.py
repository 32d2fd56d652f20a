"""Kubernetes objects, as plain JSON, and how to point at one."""

import functools
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

Json = dict[str, Any]
Labels = dict[str, str]
Path = tuple[str | int, ...]

OWN_LABELS = "metadata.labels"
FILE_UID_PREFIX = "in-file-"  # Tells apart objects in files that share a name. It is never shown.


class NotText(str):
    """Stands for a label's value that kubectl would not read as a string."""

    def __new__(cls, written: str) -> "NotText":
        return super().__new__(cls, f"{written.partition(chr(10))[0]} (not a string)")


class Ref(NamedTuple):
    api_version: str
    kind: str
    namespace: str | None
    name: str
    uid: str | None = None

    @classmethod
    def of(cls, body: Json) -> "Ref":
        get = metadata.get if isinstance(metadata := body.get("metadata"), dict) else {}.get
        return cls(body["apiVersion"], body["kind"], get("namespace") or None, get("name") or "", get("uid"))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def type(self) -> str:
        """`Pod`, `Deployment.apps`."""
        return type_of(self.api_version, self.kind)

    def __str__(self) -> str:
        """As kubectl writes it: `node/x`, `deployment.apps/web`."""
        return f"{self.kind.lower()}.{self.group}".rstrip(".") + f"/{self.name}"


@functools.lru_cache(maxsize=2**10)
def type_of(api_version: str, kind: str) -> str:
    return f"{kind}.{api_version.rpartition('/')[0]}".rstrip(".")


@functools.lru_cache(maxsize=2**12)
def path_of(field: str) -> Path:
    """The reverse of `field_of`."""
    return tuple(
        int(index) if index else key for index, key in re.findall(r"\[([0-9]{1,9})\]|([^.\[]+)", field)
    )


def dig(value: Any, field: str) -> Any:
    """What lies at a field such as `spec.ports[0].name`, or None."""
    return at(value, path_of(field))


def at(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def field_of(path: Path) -> str:
    """As in `spec.ingress[0].from`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def list_at(value: Any, path: str) -> list[Any]:
    items = dig(value, path)
    return items if isinstance(items, list) else []


def texts_at(value: Any, path: str) -> list[str]:
    return [str(item) for item in list_at(value, path)]


def version_of(body: Json) -> str | None:
    version: str | None = dig(body, "metadata.resourceVersion")
    return version


def needs_whole(fields: Iterable[str]) -> bool:
    """For its own labels, an object's metadata will do."""
    return any(field != OWN_LABELS for field in fields)


def labels_at(body: Json, field: str = OWN_LABELS) -> Labels:
    labels = dig(body, field)
    return labels if isinstance(labels, dict) else {}


def keys_at(body: Json, field: str) -> Labels:
    """The keys in a field that a run edits. One that names a single key holds it with an empty value."""
    value = dig(body, field)
    if isinstance(value, str) and not field.endswith(".labels"):
        return {key_named(value): ""}
    return value if isinstance(value, dict) else {}


def key_named(text: str) -> str:
    """The downward API wraps it in `metadata.labels['...']`."""
    return text[len("metadata.labels['") : -2] if text.startswith("metadata.labels[") else text


def can_hold_labels(body: Json, field: str) -> bool:
    """False if something other than a map lies at the field, or on the way to it."""
    path = path_of(field)
    return all(isinstance(at(body, path[: n + 1]), dict | None) for n in range(len(path)))


def controller_of(body: Json) -> Json | None:
    owners: list[Json] = dig(body, "metadata.ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), None)


def replaced(body: Json | None, field: str, value: Any) -> Json:
    """A copy with `value` at the field. It shares all else with the original."""
    copy: Json = _replaced(body, path_of(field), value)
    return copy


def _replaced(holder: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    step, inner = path[0], _replaced(at(holder, path[:1]), path[1:], value)
    return (
        [*holder[:step], inner, *holder[step + 1 :]]
        if isinstance(step, int)
        else (holder or {}) | {step: inner}
    )
