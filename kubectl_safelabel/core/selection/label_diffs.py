"""Labels before and after a run, and how the difference changes what a selector matches."""

import functools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, Ref, labels_at
from kubectl_safelabel.core.report.findings import Entry
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import listed


class Cause(NamedTuple):
    """A requested edit (a row of the report), and the key of a label that changes because of that edit."""

    row: Row
    key: str  # The label's key, or "" if the row edits a selector in a pod template.


class LabelDiff(NamedTuple):
    """One label map of one object, before and after the run."""

    ref: Ref
    body: Json
    field: str
    before: Labels
    after: Labels
    causes: tuple[Cause, ...] = ()
    warnings: list[str] | None = None  # The server's warnings, if the change was rehearsed.

    @classmethod
    def unchanged(cls, body: Json, field: str = OWN_LABELS) -> "LabelDiff":
        """Return a diff with no change, for an object that the run does not edit."""
        return cls(Ref.of(body), body, field, labels := labels_at(body, field), labels)

    @property
    def edits(self) -> dict[str, str | None]:
        """Return the new value of each edited key, which is None for a removed key."""
        return {cause.key: self.after.get(cause.key) for cause in self.causes}

    @property
    def is_template(self) -> bool:
        """Return True if these are labels that the object propagates, and not its own."""
        return self.field != OWN_LABELS

    @property
    def until_rollout(self) -> Labels:
        """Return the labels just after the change, when the pods of a template have not been replaced yet."""
        return self.before if self.is_template else self.after

    def entry(self, keys: Container[str] | None = None) -> Entry:
        """Return the position of the first edited label among these keys, or of any, for a finding."""
        key = next((key for key in self.edits if keys is None or key in keys), None)
        return Entry(self.ref, self.field, key or None)

    def __str__(self) -> str:
        return f"the new pods of {self.ref}" if self.is_template else str(self.ref)


# The label maps that a run edits, by the uid of their object and their field.
EditedLabels = Mapping[tuple[str | None, str], LabelDiff]


class MatchDiff:
    """The objects that one selector stops and starts matching. Equal selectors share a MatchDiff."""

    def __init__(self, lost: Iterable[LabelDiff] = (), gained: Iterable[LabelDiff] = ()) -> None:
        self.lost, self.gained = list(lost), list(gained)
        self._blamed: dict[frozenset[str], frozenset[Cause]] = {}

    def __bool__(self) -> bool:
        return bool(self.lost or self.gained)

    @functools.cached_property
    def lost_names(self) -> set[str]:
        return {label_diff.ref.name for label_diff in self.lost}

    def causes_of_loss(self, keys: frozenset[str]) -> frozenset[Cause]:
        """Return the edits to blame for the lost objects, worked out once for all the equal selectors."""
        if keys not in self._blamed:
            self._blamed[keys] = causes_to_blame(self.lost, keys)
        return self._blamed[keys]

    def where(self, keep: Callable[[LabelDiff], object]) -> "MatchDiff":
        """Return a copy with only the objects that pass this test."""
        return MatchDiff(filter(keep, self.lost), filter(keep, self.gained))

    @functools.cached_property
    def names(self) -> tuple[str, str]:
        """Return the names of the lost objects and of the gained objects, for a message."""
        return names(self.lost), names(self.gained)


class LabelIndex:
    """An index of objects by their labels before and after the run.

    With the index, each selector need not be tested against every object.
    """

    def __init__(self, label_diffs: Iterable[LabelDiff]) -> None:
        self._label_diffs = list(label_diffs)
        self._diffs: dict[Selector, MatchDiff] = {}

    def __iter__(self) -> Iterator[LabelDiff]:
        return iter(self._label_diffs)

    def __len__(self) -> int:
        return len(self._label_diffs)

    @functools.cached_property
    def changed_keys(self) -> set[str]:
        """Return the keys that the run adds, changes or removes on any of the objects."""
        return {
            key
            for label_diff in self
            if label_diff.causes
            for key, _ in label_diff.before.items() ^ label_diff.after.items()
        }

    @functools.cached_property
    def differing_keys(self) -> set[str]:
        """Return the keys that differ between before and after on any of the objects, whatever the cause."""
        return {key for label_diff in self for key, _ in label_diff.before.items() ^ label_diff.after.items()}

    def diff(self, selector: Selector) -> MatchDiff:
        """Return the objects that this selector stops and starts matching."""
        if selector not in self._diffs:
            diff = self._diffs[selector] = MatchDiff()
            if selector.reads(self.changed_keys):
                for label_diff in self.near(selector):
                    before, after = selector.matches(label_diff.before), selector.matches(label_diff.after)
                    if before != after:
                        (diff.lost if before else diff.gained).append(label_diff)
        return self._diffs[selector]

    def near(self, selector: Selector) -> list[LabelDiff]:
        """Return candidates that include every object which the selector matches, before or after."""
        positions: set[int] = set()
        for term in selector.terms:
            narrowed = [
                [self._index.get((requirement.key, value), []) for value in requirement.values]
                for requirement in term
                if requirement.operator == "In"
            ]
            if not narrowed:
                return self._label_diffs
            positions.update(*min(narrowed, key=lambda lists: sum(map(len, lists))))
        return [self._label_diffs[position] for position in sorted(positions)]

    @functools.cached_property
    def _index(self) -> dict[tuple[str, str], list[int]]:
        index: dict[tuple[str, str], list[int]] = {}
        for position, label_diff in enumerate(self._label_diffs):
            for label in label_diff.before.items() | label_diff.after.items():
                index.setdefault(label, []).append(position)
        return index


def of_type(label_diffs: Iterable[LabelDiff], type_: str, field: str = OWN_LABELS) -> list[LabelDiff]:
    """Return the diffs of this field in objects of this type."""
    return [
        label_diff for label_diff in label_diffs if label_diff.field == field and label_diff.ref.type == type_
    ]


def names(label_diffs: Iterable[LabelDiff]) -> str:
    """Return the objects' names as a list in words, for a message."""
    return listed(list(dict.fromkeys(map(str, label_diffs))))


def causes_to_blame(label_diffs: Iterable[LabelDiff], keys: Iterable[str]) -> frozenset[Cause]:
    """Return each object's edits to these keys or, if it has no such edit, all of the object's edits."""
    keys = set(keys)
    return frozenset(
        cause for r in label_diffs for cause in [c for c in r.causes if c.key in keys] or r.causes
    )


def pods_name(target: LabelDiff) -> str:
    """Return an object's name for a message or, for a pod template, a phrase for its pods."""
    return f"the pods of {target.ref}" if target.is_template else str(target.ref)
