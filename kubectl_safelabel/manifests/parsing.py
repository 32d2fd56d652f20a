"""The Kubernetes objects in a text."""

import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.document import Document
from kubectl_safelabel.core.kinds.known_kinds import kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Path, Ref, dig, labels_at, replaced
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.text import quoted
from kubectl_safelabel.manifests.json_reader import read_json
from kubectl_safelabel.manifests.sources import Source
from kubectl_safelabel.manifests.yaml_reader import Spans, no_spans, read_yaml


def documents(text: str, file: str, spans: Spans = no_spans) -> Iterator[Document]:
    if not re.match(r"\s*\{", text):
        return read_yaml(text, file, spans)
    try:
        return iter(list(read_json(text, file)))
    except ReportedError as not_json:
        # Like kubectl, give YAML's flow style a chance.
        try:
            return iter(list(read_yaml(text, file, spans)))
        except ReportedError:
            raise not_json from None


def opened(data: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The items of a List, or else the document itself."""
    kind = dig(data, "kind")
    if not (
        isinstance(kind, str) and kind.endswith("List") and isinstance(data.get("items", 0), list | None)
    ):
        yield path, data
        return
    for index, item in enumerate(data["items"] or ()):
        # The API leaves the type off the items of a typed list.
        is_typed = isinstance(item, dict) and kind != "List"
        type_ = {"apiVersion": data.get("apiVersion"), "kind": kind.removesuffix("List")}
        yield from opened(type_ | item if is_typed else item, (*path, "items", index))


def read_objects(source: Source, need_names: bool, propagated: bool = False) -> Iterator[Json]:
    """Objects to be labeled. Anything else in the source is a fault."""
    for document in documents(source.read(), source.name):
        for path, body in opened(document.data):
            if body is not None:
                _check_identity(document, path, body, need_names)
                kind = kind_of(Ref.of(body))
                if propagated and kind and kind.propagation and kind.propagation.field != OWN_LABELS:
                    _check_texts(document, path, body, kind.propagation.field)
                yield _with_text_labels(document, path, body)


def _check_identity(document: Document, path: Path, body: Any, need_name: bool) -> None:
    required = ("apiVersion", "kind", "metadata.name") if need_name else ("apiVersion", "kind")
    for field in ("apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace", OWN_LABELS):
        value = dig(body, field)
        shape, word = (dict, "map") if field in ("metadata", OWN_LABELS) else (str, "string")
        if not isinstance(value, shape | None):
            place = document.layout.token((*path, *field.split(".")), False).place
            raise ReportedError(
                "bad-manifest", f"{field} is not a {word}", "check its quotes and indentation", place
            )
        if not value and field in required:
            raise _missing(document, path, body, field)


def _missing(document: Document, path: Path, body: Any, field: str) -> ReportedError:
    # A capital, or a no-break space pasted from a web page, is easy to overlook.
    for key in body if isinstance(body, dict) else ():
        if key != field and key.strip().lower() == field.lower():
            place = document.layout.token((*path, key), True).place
            return ReportedError(
                "bad-manifest", f"{quoted(key)} is not {field}", "type that key again", place
            )
    place = document.layout.token(path, False).place
    return ReportedError(
        "bad-manifest", f"this document has no {field}", "add it, or leave the file out", place
    )


def _check_texts(document: Document, path: Path, body: Json, field: str) -> None:
    for key, value in labels_at(body, field).items():
        if not isinstance(value, str) and (value is not None or field != OWN_LABELS):
            place = document.layout.token((*path, *field.split("."), key), False).place
            fix = 'write "" for an empty value' if value is None else "quote it"
            raise ReportedError(
                "not-a-string", f"the value of label {quoted(key)} is not a string", fix, place
            )


def _with_text_labels(document: Document, path: Path, body: Json) -> Json:
    _check_texts(document, path, body, OWN_LABELS)
    labels = dig(body, OWN_LABELS) or {}
    if None in labels.values():  # `kubectl label --local` reads a missing value as an empty one.
        return replaced(body, OWN_LABELS, {key: value or "" for key, value in labels.items()})
    return body
