"""Helpers for Kubernetes objects held as plain JSON, and for referring to objects and their fields.

A field is a string such as `spec.ports[0].name`. A `Path` is the same location as a tuple of steps.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Json = dict[str, Any]
Visit = Callable[[Json], None]
Labels = dict[str, str]
Path = tuple[str | int, ...]

OWN_LABELS = "metadata.labels"
VALUES = ".values"  # This ends the field that holds the values of a selector's expression.
# This starts the made-up uid that tells apart objects of one name in files. The uid is never shown.
FILE_UID_PREFIX = "in-file-"


_FILE_UIDS = itertools.count()


def new_file_uid() -> str:
    """Return a uid for an object from a file, which no other object of this run has."""
    return f"{FILE_UID_PREFIX}{next(_FILE_UIDS)}"


class NotText(str):
    """A placeholder for a label value that kubectl would not read as a string."""

    def __new__(cls, written: str) -> "NotText":
        return super().__new__(cls, f"{written.partition(chr(10))[0]} (not a string)")


# Stands for the value of a key that has none in a file, while that key is being removed or renamed.
NO_VALUE = "(no value)"


class Ref(NamedTuple):
    """The identity of one Kubernetes object."""

    api_version: str
    kind: str
    namespace: str | None
    name: str
    uid: str | None = None

    @classmethod
    def of(cls, body: Json) -> "Ref":
        """Return the reference to an object, even if its metadata is missing or malformed."""
        get = metadata.get if isinstance(metadata := body.get("metadata"), dict) else {}.get
        return cls(body["apiVersion"], body["kind"], get("namespace") or None, get("name") or "", get("uid"))

    @property
    def group(self) -> str:
        """Return the API group, which is "" for the core group."""
        return self.api_version.rpartition("/")[0]

    @property
    def type(self) -> str:
        """Return the kind and group, as in `Pod` or `Deployment.apps`."""
        return type_of(self.api_version, self.kind)

    def __str__(self) -> str:
        """Return the name as kubectl writes it, as in `node/x` or `deployment.apps/web`."""
        return f"{self.kind.lower()}.{self.group}".rstrip(".") + f"/{self.name}"


@functools.lru_cache(maxsize=2**10)
def type_of(api_version: str, kind: str) -> str:
    """Return the kind and group, as in `Pod` or `Deployment.apps`."""
    return f"{kind}.{api_version.rpartition('/')[0]}".rstrip(".")


def type_in(body: Json) -> str:
    """Return the object's type, such as `Deployment.apps`, which is quicker than making its Ref."""
    return type_of(body["apiVersion"], body["kind"])


def uid_of(body: Json) -> str | None:
    """Return the object's uid, which is quicker than making its Ref."""
    return metadata.get("uid") if isinstance(metadata := body.get("metadata"), dict) else None


@functools.lru_cache(maxsize=2**12)
def path_of(field: str) -> Path:
    """Return the steps of a field such as `spec.ports[0].name`. This is the reverse of `field_of`."""
    return tuple(
        int(index) if index else key for index, key in re.findall(r"\[([0-9]{1,9})\]|([^.\[]+)", field)
    )


def dig(value: Any, field: str) -> Any:
    """Return the value at a field such as `spec.ports[0].name`, or None if there is none."""
    for step in path_of(field):  # This is the hottest loop of a large run, so maps are walked here.
        if type(value) is dict:
            value = value.get(step)
        elif (value := at(value, (step,))) is None:
            break
    return value


def at(value: Any, path: Path) -> Any:
    """Return the value at a path, or None if there is none."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


@functools.lru_cache(maxsize=2**12)
def field_of(path: Path) -> str:
    """Return the path written as a field, such as `spec.ingress[0].from`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def is_within(field: str, parent: str) -> bool:
    """Return True if the field is `parent`, or lies inside it."""
    return field == parent or field.startswith((f"{parent}.", f"{parent}["))


def list_at(value: Any, path: str) -> list[Any]:
    """Return the list at a field, or an empty list if the field holds anything else."""
    items = dig(value, path)
    return items if isinstance(items, list) else []


def members_of(value: Json | list[Any]) -> Iterable[tuple[str | int, Any]]:
    """Return each key of a map, or each index of a list, with its value."""
    return value.items() if isinstance(value, dict) else enumerate(value)


def texts_at(value: Any, path: str) -> list[str]:
    """Return the items of the list at a field, as strings."""
    return [str(item) for item in list_at(value, path)]


def version_of(body: Json) -> str | None:
    """Return the object's resourceVersion, or None."""
    version: str | None = dig(body, "metadata.resourceVersion")
    return version


def needs_whole(fields: Iterable[str]) -> bool:
    """Return True if any of the fields is not `metadata.labels`, so that metadata alone is not enough."""
    return any(field != OWN_LABELS for field in fields)


def labels_at(body: Json, field: str = OWN_LABELS) -> Labels:
    """Return the map at a field, or an empty map if the field holds anything else."""
    labels = dig(body, field)
    return labels if isinstance(labels, dict) else {}


def keys_at(body: Json, field: str) -> Labels:
    """Return the keys and values in a field that a run edits.

    A field that names a single key, such as `topologyKey`, gives that key with an empty value. The `values`
    of an expression give its key, with those values joined by commas.
    """
    value = dig(body, field)
    if isinstance(value, str) and not field.endswith(".labels"):
        return {key_named(value): ""}
    if isinstance(value, list) and field.endswith(VALUES):
        return {str(dig(body, field.removesuffix(VALUES) + ".key")): ",".join(map(str, value))}
    return value if isinstance(value, dict) else {}


def key_named(text: str) -> str:
    """Return the label key that a string names, without the downward API's `metadata.labels['...']`."""
    return text[len("metadata.labels['") : -2] if text.startswith("metadata.labels[") else text


def can_hold_labels(body: Json, field: str) -> bool:
    """Return True if the field is a map or is absent, and each of its parents has the right shape."""
    path = path_of(field)
    shapes = [list | dict if isinstance(step, int) else dict for step in path[1:]] + [dict]
    return all(isinstance(at(body, path[: n + 1]), shape | None) for n, shape in enumerate(shapes))


def controller_of(body: Json) -> Json | None:
    """Return the owner reference of the object's controller, or None."""
    return next(
        (owner for owner in list_at(body, "metadata.ownerReferences") if dig(owner, "controller")), None
    )


def replaced(body: Json | None, field: str, value: Any) -> Json:
    """Return a copy of the object with `value` at the field. The copy shares all other parts."""
    copy: Json = replaced_at(body, path_of(field), value)
    return copy


def replaced_at(holder: Any, path: Path, value: Any) -> Any:
    """Return a copy of a map or a list with `value` at the path. The copy shares all other parts."""
    if not path:
        return value
    step, inner = path[0], replaced_at(at(holder, path[:1]), path[1:], value)
    return (
        [*holder[:step], inner, *holder[step + 1 :]]
        if isinstance(step, int) and isinstance(holder, list)
        else (holder or {}) | {step: inner}
    )
