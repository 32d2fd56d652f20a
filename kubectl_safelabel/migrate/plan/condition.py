"""The one condition that guards every step of a migration.

    No write changes whether a selector matches an object that exists, or a pod that could be made now.

A step writes either labels or selectors. So if the condition holds for each of its writes alone, it also
holds for any part of the step, in any order.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.selections import Selection
from kubectl_safelabel.migrate.plan.selectable import Selectable, is_meant_for


class Writes(NamedTuple):
    """What a step would write."""

    labels: Sequence[LabelDiff] = ()
    selectors: Sequence[tuple[Selection, Selection]] = ()  # Each as it is, and as it would be.


class ChangedMatch(NamedTuple):
    """One way in which a write would break the condition, or in which it cannot be told that it would not."""

    selectors: Sequence[Selection]  # One selector, or several that are equal.
    target: LabelDiff | None  # None if it is not known what the selector could match.
    matched: bool = True  # Whether the selector matches the target before the write.


def changed_matches(writes: Writes, selectable: Selectable) -> Iterator[ChangedMatch]:
    """Yield each match that the writes would change or may change. With none, they are safe to make."""
    selects, edited = selectable.selects, LabelIndex(writes.labels)

    # Edited labels, under every selector that is in force.
    for equal in selectable.selectors:
        selection = equal[0]
        if not selection.selector.reads(edited.differing_keys):
            continue
        for target in edited.near(selection.selector):
            if not (is_meant_for(selection, target) and selectable.looks_at(selection, target)):
                continue
            matched = selects(selection, target, target.before)
            if matched != selects(selection, target, target.after) or not selection.is_parsed:
                yield ChangedMatch(equal, target, matched)

    # Edited selectors, on every object that exists and every pod that could be made.
    for before, after in writes.selectors:
        near_before, near_after = selectable.near(before), selectable.near(after)
        if near_before is None or near_after is None:
            yield ChangedMatch([before], None)
            continue
        for target in {id(target): target for target in (*near_before, *near_after)}.values():
            matched = selects(before, target, target.before)
            if matched != selects(after, target, target.before):
                yield ChangedMatch([before], target, matched)
