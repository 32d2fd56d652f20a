"""A label or a key that the user asks about, with `--uses`, `--require` or `--forbid`."""

from typing import NamedTuple

from kubectl_safelabel.core.labels.syntax import key_problem, value_problem
from kubectl_safelabel.core.objects import Labels
from kubectl_safelabel.core.report.errors import UsageError


class Query(NamedTuple):
    """A label key or prefix to search for, and optionally its values."""

    key: str  # A key, or `PREFIX/*`.
    values: tuple[str, ...] = ()  # The values that match. With none, any value does.

    @property
    def is_prefix(self) -> bool:
        return self.key.endswith("/*")

    def covers(self, key: str) -> bool:
        """Return True if this is the query's key, or has the query's prefix."""
        return key.startswith(self.key[:-1]) if self.is_prefix else key == self.key

    def allows(self, value: object) -> bool:
        """Return True if this is one of the query's values, or the query names no value."""
        return not self.values or value in self.values

    def among(self, labels: Labels) -> list[str]:
        """Return the keys of the labels that match the query."""
        return [
            key
            for key, value in labels.items()
            if self.covers(key) and value is not None and self.allows(value)
        ]

    def __str__(self) -> str:
        return f"{self.key}={','.join(self.values)}" if self.values else self.key


class Conventions(NamedTuple):
    """The labels that every object must have, and the labels that no object may have."""

    required: tuple[Query, ...] = ()
    forbidden: tuple[Query, ...] = ()
    for_parts: tuple[str, ...] = ()  # The values of --for, which choose the label maps to check.
    types: tuple[str, ...] = ()  # The types that the rules apply to, as typed. With none, they apply to all.


def parse_query(text: str, flag: str = "--uses") -> Query:
    """Parse `KEY`, `KEY=VALUE[,VALUE]` or `PREFIX/*`. An error message names `flag`."""
    key, equals, given = text.partition("=")
    values = tuple(given.split(",")) if equals else ()
    sample_key = f"{key[:-1]}x" if key.endswith("/*") else key
    for problem in (key_problem(sample_key), *map(value_problem, values)):
        if problem:
            raise UsageError(f"{flag} takes KEY, KEY=VALUE[,VALUE] or 'PREFIX/*': {problem}")
    return Query(key, values)
