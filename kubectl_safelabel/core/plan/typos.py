"""Warnings about a key that an object lacks, but that is very like a key which the object has."""

from collections.abc import Iterable, Iterator

from kubectl_safelabel.core.labels.advice import is_typo_of, near_miss
from kubectl_safelabel.core.objects import keys_at
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import quoted


def likely_typos(changes: Iterable[ObjectChange], home: str | None) -> Iterator[Finding]:
    """Yield one warning for each likely typo, which names all the objects that have the key it resembles."""
    found: dict[tuple[str, str], list[Entry]] = {}
    for change in changes:
        for row in change.rows:
            if meant := _key_probably_meant(row, change):
                found.setdefault((row.key, meant), []).append(Entry(change.ref, row.field, row.key))
    for (key, meant), entries in found.items():
        text = f"there is no label {quoted(key)}, but there is {quoted(meant)}"
        yield about(entries, home, Severity.WARNING, "near-miss", text, "check the spelling")


def _key_probably_meant(row: Row, change: ObjectChange) -> str | None:
    # An undo or a plan was not typed, and a typo of a well-known key has a warning of its own.
    if (
        row.before is not None
        or row.expected
        or row.not_written
        or (row.requested is not None and near_miss(row.key))
    ):
        return None
    alike = (key for key in keys_at(change.body, row.field) if is_typo_of(row.key, key))
    # Whoever names both keys in one command knows of both, as when correcting a typo.
    return next((key for key in alike if not any(_names(other, key) for other in change.rows)), None)


def _names(row: Row, key: str) -> bool:
    return key == row.key or bool(row.moved and key in (row.moved.old, row.moved.new))
