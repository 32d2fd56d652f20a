"""Telling what a document in a file is."""

from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.objects import Json, Path, Ref, dig


def is_object(data: Any) -> bool:
    return (
        isinstance(data, dict)
        and isinstance(data.get("apiVersion"), str)
        and isinstance(data.get("kind"), str)
    )


def is_kustomization(body: Json) -> bool:
    return bool(body["apiVersion"].startswith("kustomize.config.k8s.io/"))


def is_manifest(body: Json) -> bool:
    """A tool's configuration has a kind too, and no name."""
    return bool(dig(body, "metadata.name") or dig(body, "metadata.generateName")) and not is_kustomization(
        body
    )


def plain_ref(body: Json) -> Ref:
    """A file may hold anything where a name belongs."""
    ref = Ref.of(body)
    namespace, name = (text if isinstance(text, str) else None for text in (ref.namespace, ref.name))
    return Ref(ref.api_version, ref.kind, namespace, name or "")


def passed_on_labels(value: Any, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """The maps that, by their names, kustomize, a chart or an operator puts on what it makes."""
    for step, member in value.items() if isinstance(value, dict) else enumerate(value):
        is_metadata = step == "labels" and bool(path) and str(path[-1]).lower().endswith("metadata")
        if isinstance(member, dict) and (is_metadata or step in ("commonLabels", "podLabels", "pairs")):
            yield (*path, step), member
        elif isinstance(member, dict | list):
            yield from passed_on_labels(member, (*path, step))
