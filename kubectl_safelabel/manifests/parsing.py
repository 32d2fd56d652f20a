"""Parsing text into YAML or JSON documents, and finding the manifests in a document."""

import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.document import Document, Manifest
from kubectl_safelabel.core.objects import Path, dig
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.yaml_reader import Spans, no_spans, read_yaml


def documents(text: str, file: str, spans: Spans = no_spans) -> Iterator[Document]:
    """Return the documents in the text. Text that starts with `{` is tried as JSON first."""
    if not re.match(r"\s*\{", text):
        return read_yaml(text, file, spans)
    from kubectl_safelabel.manifests.json_reader import read_json

    try:
        return iter(list(read_json(text, file)))
    except ReportedError as not_json:
        # The text may be YAML in flow style, which kubectl accepts too.
        try:
            return iter(list(read_yaml(text, file, spans)))
        except ReportedError:
            raise not_json from None


def manifests_in(document: Document, number: int = 0) -> Iterator[Manifest]:
    """Yield the items of a List, or else the document itself. `number` is its index in the file."""
    return (Manifest(body, path, document.layout, number) for path, body in _items(document.data, ()))


def _items(data: Any, path: Path) -> Iterator[tuple[Path, Any]]:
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
        yield from _items(type_ | item if is_typed else item, (*path, "items", index))
