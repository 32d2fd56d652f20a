"""Labels before and after a run, and what a selector makes of the difference."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, labels_at
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import listed


class Cause(NamedTuple):
    row: Row
    key: str  # The label that it moves.


class Relabel(NamedTuple):
    ref: Ref
    body: Json
    field: str
    before: Labels
    after: Labels
    causes: tuple[Cause, ...] = ()
    warnings: list[str] | None = None  # The server's, if it was rehearsed.

    @classmethod
    def none(cls, body: Json) -> "Relabel":
        """For an object that the run does not edit."""
        return cls(Ref.of(body), body, OWN_LABELS, labels_at(body), labels_at(body))

    @property
    def edits(self) -> dict[str, str | None]:
        return {cause.key: self.after.get(cause.key) for cause in self.causes}

    @property
    def is_template(self) -> bool:
        return self.field != OWN_LABELS

    def __str__(self) -> str:
        return f"the new pods of {self.ref}" if self.is_template else str(self.ref)


class MatchDiff:
    """What one selector stops and starts matching. Equal selectors share one."""

    def __init__(self, lost: Iterable[Relabel] = (), gained: Iterable[Relabel] = ()) -> None:
        self.lost, self.gained = list(lost), list(gained)

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained)

    def where(self, keep: Callable[[Relabel], object]) -> "MatchDiff":
        return MatchDiff(filter(keep, self.lost), filter(keep, self.gained))

    @functools.cached_property
    def names(self) -> tuple[str, str]:
        return names(self.lost), names(self.gained)


class LabelIndex:
    """Relabels, indexed by label, so that many selectors over many objects do not cost their product."""

    def __init__(self, relabels: Iterable[Relabel]) -> None:
        self._relabels = list(relabels)
        self._diffs: dict[Selector, MatchDiff] = {}

    def __iter__(self) -> Iterator[Relabel]:
        return iter(self._relabels)

    def __len__(self) -> int:
        return len(self._relabels)

    @functools.cached_property
    def changed_keys(self) -> set[str]:
        return {
            key
            for relabel in self
            if relabel.causes
            for key, _ in relabel.before.items() ^ relabel.after.items()
        }

    def diff(self, selector: Selector) -> MatchDiff:
        if selector not in self._diffs:
            diff = self._diffs[selector] = MatchDiff()
            for relabel in self.near(selector) if selector.reads(self.changed_keys) else ():
                before, after = selector.matches(relabel.before), selector.matches(relabel.after)
                if before != after:
                    (diff.lost if before else diff.gained).append(relabel)
        return self._diffs[selector]

    def near(self, selector: Selector) -> list[Relabel]:
        """At least those that the selector matches, before or after."""
        positions: set[int] = set()
        for term in selector.terms:
            narrowed = [
                [self._index.get((requirement.key, value), []) for value in requirement.values]
                for requirement in term
                if requirement.operator == "In"
            ]
            if not narrowed:
                return self._relabels
            positions.update(*min(narrowed, key=lambda lists: sum(map(len, lists))))
        return [self._relabels[position] for position in sorted(positions)]

    @functools.cached_property
    def _index(self) -> dict[tuple[str, str], list[int]]:
        index: dict[tuple[str, str], list[int]] = {}
        for position, relabel in enumerate(self._relabels):
            for label in relabel.before.items() | relabel.after.items():
                index.setdefault(label, []).append(position)
        return index


def of_type(relabels: Iterable[Relabel], type_: str, field: str = OWN_LABELS) -> list[Relabel]:
    return [relabel for relabel in relabels if relabel.field == field and relabel.ref.type == type_]


def names(relabels: Iterable[Relabel]) -> str:
    return listed(list(dict.fromkeys(map(str, relabels))))


def at_fault(relabels: Iterable[Relabel], keys: Iterable[str]) -> frozenset[Cause]:
    """The rows that edit one of these keys. A relabel that has none acts through its other rows."""
    keys = set(keys)
    return frozenset(cause for r in relabels for cause in [c for c in r.causes if c.key in keys] or r.causes)
