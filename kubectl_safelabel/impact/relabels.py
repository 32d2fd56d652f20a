"""Labels before and after a run, and what a selector makes of the difference."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.table import Kind, kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, labels_at
from kubectl_safelabel.core.plan.changes import Change
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import listed


class Cause(NamedTuple):
    """One row of the run."""

    row: Row
    key: str  # The label that it moves.


class Relabel(NamedTuple):
    ref: Ref
    body: Json
    field: str
    before: Labels
    after: Labels
    causes: tuple[Cause, ...] = ()
    warnings: list[str] | None = None  # The server's, if the move was rehearsed.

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


class MatchDiff(NamedTuple):
    """What one selector stops and starts matching."""

    lost: list[Relabel]
    gained: list[Relabel]

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained)


class LabelIndex:
    """Moves, indexed by label, so that many selectors over many objects do not cost their product."""

    def __init__(self, moves: Iterable[Relabel]) -> None:
        self._moves = list(moves)
        self.changed_keys = {
            key for move in self._moves for key, _ in move.before.items() ^ move.after.items()
        }

    def __iter__(self) -> Iterator[Relabel]:
        return iter(self._moves)

    def __len__(self) -> int:
        return len(self._moves)

    def shift(self, selector: Selector) -> MatchDiff:
        shift = MatchDiff([], [])
        if not selector.keys & self.changed_keys:
            return shift
        for move in self.near(selector):
            before, after = selector.matches(move.before), selector.matches(move.after)
            if before != after:
                (shift.lost if before else shift.gained).append(move)
        return shift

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
                return self._moves
            positions.update(*min(narrowed, key=lambda lists: sum(map(len, lists))))
        return [self._moves[position] for position in sorted(positions)]

    @functools.cached_property
    def _index(self) -> dict[tuple[str, str], list[int]]:
        index: dict[tuple[str, str], list[int]] = {}
        for position, move in enumerate(self._moves):
            for label in move.before.items() | move.after.items():
                index.setdefault(label, []).append(position)
        return index


def relabels_of(change: Change) -> Iterator[Relabel]:
    """One for each field that changes. What admission adds is brought about by all the rows."""
    after, rows = change.preview(), change.pending
    for field in dict.fromkeys([*(row.field for row in rows), *(other.field for other in change.also)]):
        causes = [Cause(row, row.key) for row in rows if row.field == field]
        causes += [Cause(row, other.key) for other in change.also if other.field == field for row in rows]
        yield Relabel(
            change.ref,
            change.body,
            field,
            labels_at(change.body, field),
            labels_at(after, field),
            tuple(causes),
            change.warnings,
        )


def of_kind(moves: Iterable[Relabel], kind: Kind, field: str = OWN_LABELS) -> list[Relabel]:
    return [move for move in moves if move.field == field and kind_of(move.ref) is kind]


def names(moves: Iterable[Relabel]) -> str:
    return listed(list(dict.fromkeys(map(str, moves))))


def at_fault(moves: Iterable[Relabel], keys: Iterable[str]) -> frozenset[Cause]:
    """The rows that edit one of these keys. A move that has none acts through its other rows."""
    keys = set(keys)
    return frozenset(
        cause for move in moves for cause in [c for c in move.causes if c.key in keys] or move.causes
    )
