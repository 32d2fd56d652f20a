"""Functions that recognize what a document in a file is."""

from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.objects import Json, Path, Ref, dig, labels_at, members_of

KUSTOMIZE = "kustomize.config.k8s.io"


def is_object(data: Any) -> bool:
    """Return True if the data is a map with a string `apiVersion` and a string `kind`."""
    return (
        isinstance(data, dict)
        and isinstance(data.get("apiVersion"), str)
        and isinstance(data.get("kind"), str)
    )


def is_kustomization(body: Json) -> bool:
    """Return True if the object configures kustomize itself, or one of its built-in transformers."""
    return bool(body["apiVersion"].startswith(f"{KUSTOMIZE}/") or body["apiVersion"] == "builtin")


def is_encrypted(data: Any) -> bool:
    """Return True if SOPS has encrypted the document. Its MAC also covers the values left in plain text."""
    return bool(dig(data, "sops.mac"))


def is_manifest(body: Json) -> bool:
    """Return True if the object is meant for a cluster. A tool's configuration has a kind, but no name."""
    return bool(dig(body, "metadata.name") or dig(body, "metadata.generateName")) and not is_kustomization(
        body
    )


def plain_ref(body: Json) -> Ref:
    """Return the object's Ref without a uid, and without any name or namespace that is not a string.

    A file can hold any value where a name belongs.
    """
    metadata = labels_at(body, "metadata")
    namespace, name = metadata.get("namespace"), metadata.get("name")
    namespace = namespace if namespace and type(namespace) is str else None
    return Ref(body["apiVersion"], body["kind"], namespace, name if type(name) is str else "")


def passed_on_labels(value: Any, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """Yield the path and content of each map that, judging by its name, holds labels for other objects.

    Kustomize, a Helm chart or an operator puts such labels on the objects that it creates.
    """
    for step, member in members_of(value):
        is_metadata = step == "labels" and bool(path) and str(path[-1]).lower().endswith("metadata")
        if isinstance(member, dict) and (is_metadata or step in ("commonLabels", "podLabels", "pairs")):
            yield (*path, step), member
        elif isinstance(member, dict | list):
            yield from passed_on_labels(member, (*path, step))


def part_named_by(path: Path) -> str | None:
    """Return the value of `--for` that a map at this path belongs to, or None if it holds no labels.

    Only the field names are used, so this also works in a patch, and in a kind that no table knows.
    """
    names = tuple(step for step in path if isinstance(step, str))
    if names == ("metadata", "labels"):
        return "self"
    if names[-3:] == ("spec", "metadata", "labels"):
        return "nodes"
    if ".".join(names[-2:]).lower().endswith("metadata.labels"):
        return "pods"
    is_selector = names[-1:] in (("matchLabels",), ("nodeSelector",)) or names == ("spec", "selector")
    return "selectors" if is_selector else None


def is_flat_map(value: Any) -> bool:
    """Return True if the value is a map that holds no map or list, as a map of labels does."""
    return isinstance(value, dict) and not any(isinstance(member, dict | list) for member in value.values())


def names_a_key(path: Path) -> bool:
    """Return True if a string at this path is a label key, judging by the field names."""
    names = tuple(step for step in path if isinstance(step, str))
    return names[-2:] == ("matchExpressions", "key") or names[-1:] in (("topologyKey",), ("matchLabelKeys",))
