"""A parsed YAML or JSON document, which remembers how it was written."""

from collections.abc import Callable
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Path
from kubectl_safelabel.core.report.findings import Place


class Token(NamedTuple):
    place: Place
    text: str  # As written, for a scalar.


class OddKey(NamedTuple):
    """A key that the parsed data does not show as it was written."""

    path: Path  # Ends in the key as kubectl reads it.
    token: Token
    duplicate: bool = False  # Otherwise it is read as another string.
    harmless: bool = False  # A duplicate with the same value.


class Document(NamedTuple):
    data: Any
    token: Callable[[Path, bool], Token]  # The value at a path, or with True its key.
    odd_keys: list[OddKey]
