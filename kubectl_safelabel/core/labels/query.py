"""A label or a key that the user asks about, with `--uses`, `--require` or `--forbid`."""

from typing import NamedTuple

from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Labels
from kubectl_safelabel.core.report.errors import UsageError


class Query(NamedTuple):
    """A label key or prefix to search for, and optionally a value."""

    key: str  # A key, or `PREFIX/*`.
    value: str | None  # The value, or None for any value.

    def covers(self, key: str) -> bool:
        """Return True if this is the query's key, or has the query's prefix."""
        return key.startswith(self.key[:-1]) if self.key.endswith("/*") else key == self.key

    def among(self, labels: Labels) -> list[str]:
        """Return the keys of the labels that match the query."""
        return [
            key
            for key, value in labels.items()
            if self.covers(key) and value is not None and self.value in (None, value)
        ]

    def __str__(self) -> str:
        return self.key if self.value is None else f"{self.key}={self.value}"


class Conventions(NamedTuple):
    """The labels that every object must have, and the labels that no object may have."""

    required: tuple[Query, ...] = ()
    forbidden: tuple[Query, ...] = ()
    for_parts: tuple[str, ...] = ()  # The values of --for, which choose the label maps to check.


def parse_query(text: str, flag: str = "--uses") -> Query:
    """Parse `KEY`, `KEY=VALUE` or `PREFIX/*`. An error message names `flag`."""
    key, equals, value = text.partition("=")
    if problem := key_problem(f"{key[:-1]}x" if key.endswith("/*") else key) or value_problem(value):
        raise UsageError(f"{flag} takes KEY, KEY=VALUE or 'PREFIX/*': {problem}")
    return Query(key, value if equals else None)
