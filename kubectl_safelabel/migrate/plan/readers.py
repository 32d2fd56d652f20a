"""The selectors that a migration has to move from the old key to the new."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.objects import Labels, is_within
from kubectl_safelabel.core.plan.expand_selectors import selector_renames
from kubectl_safelabel.core.plan.patch import edited, patched
from kubectl_safelabel.core.selection.immutable import is_held_by, is_immutable
from kubectl_safelabel.core.selection.key_fields import key_fields
from kubectl_safelabel.core.selection.label_diffs import LabelIndex
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.selections import Selection, selected_type, selections
from kubectl_safelabel.migrate.plan.holders import Holders
from kubectl_safelabel.migrate.plan.selectable import Selectable, is_meant_for


class Reader(NamedTuple):
    """A selector that reads the old key."""

    selection: Selection
    edits: list[Edit]  # The edits that would move it to the new key.
    is_immutable: bool
    # It depends on no label in the scope, and may be meant for another namespace's. It moves only if it can.
    is_optional: bool = False

    def moved(self, types: frozenset[str]) -> Selection:
        """Return the selector as its edits would leave it."""
        old = self.selection
        body = patched(old.body, {(edit.field, edit.key): edit.value for edit in self.edits})
        later = selections(body, types)
        return next(new for new in later if new.path == old.path and selected_type(new) == selected_type(old))


def readers_of(
    move: KeyMove, holders: Holders, selectable: Selectable, cache: ObjectCache
) -> Iterator[Reader]:
    """Yield each selector that depends on a label which moves, or that could only match such labels."""
    # Labels that have already lost the old key count too, so that a selector which was put back is found.
    index = LabelIndex(
        labels._replace(
            before=(both := with_old_key(move, labels.before)),
            after=edited(both, dict.fromkeys(move.among(both))),
        )
        for labels in holders.with_either_key
    )

    def depends(selection: Selection) -> bool:
        return any(
            selectable.selects(selection, labels, labels.before)
            != selectable.selects(selection, labels, labels.after)
            for labels in index.near(selection.selector)
            if is_meant_for(selection, labels)
        )

    for equal in selectable.selectors:
        if not any(map(move.covers, equal[0].selector.keys)):
            continue
        is_needed = selectable.is_confined(equal[0]) or depends(equal[0])
        for selection in equal:
            if is_needed or selectable.looks_beyond(selection):
                renames = selector_renames(move, selection.body)
                if edits := [edit for edit in renames if is_within(edit.field, selection.field)]:
                    yield Reader(selection, edits, _is_fixed(selection, cache), is_optional=not is_needed)


def with_old_key(move: KeyMove, labels: Labels) -> Labels:
    """Return the labels as they were between the first and the last step, when they had both keys."""
    back = move.reversed()
    restored = {
        str(back.new_key(key)): str(back.of_key(key).value_for(labels[key])) for key in back.among(labels)
    }
    return restored | labels


def _is_fixed(selection: Selection, cache: ObjectCache) -> bool:
    schema, fields = cache.schema_of(selection.ref.type), (selection.field, *key_fields(selection))
    return is_immutable(selection.body, selection.field) or any(is_held_by(schema, field) for field in fields)
