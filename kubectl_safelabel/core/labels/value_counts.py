"""Counting the objects that have each value of a key, for `--uses`."""

from collections import Counter

from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, labels_at
from kubectl_safelabel.core.report.outcomes import ValueCount


class ValueCounter:
    """A counter of the values of the query's keys, in the objects that it is shown."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._folded = {value.lower() for value in query.values}
        self._seen: list[tuple[str, str]] = []  # Several threads can append to a list, but not add to a sum.

    def count(self, body: Json) -> None:
        """Count the object. If the query names values, only those count, in any case."""
        for key, value in labels_at(body).items():
            is_asked = not self._folded or str(value).lower() in self._folded
            if self._query.covers(key) and isinstance(value, str) and is_asked:
                self._seen.append((key, value))

    def counts(self) -> list[ValueCount]:
        """Return the counts by key, the commonest value first."""
        counts = (ValueCount(*label, objects) for label, objects in Counter(self._seen).items())
        return sorted(counts, key=lambda count: (count.key, -count.objects, count.value))
