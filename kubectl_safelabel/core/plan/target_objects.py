"""The target objects as they were read, each with the edits requested for it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import Intent
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, labels_at
from kubectl_safelabel.core.report.rows import NotWritten, Result


class TargetObject(NamedTuple):
    """An object that the run is to edit or list, and the edits requested for it."""

    ref: Ref
    body: Json
    intents: tuple[Intent, ...] = ()
    fields: tuple[str, ...] = (OWN_LABELS,)  # The fields that --for means in this object.
    may_vanish: bool = False  # True if the user did not name the object, so its deletion is no failure.
    unread: NotWritten | None = None  # Why the object could not be read, if it could not.
    file: str | None = None  # The file that holds the object, if it is edited in place.

    def with_edits(self, intents: Sequence[Intent], fields: Sequence[str]) -> "TargetObject":
        """Return a copy that requests each of these edits, copies and renames in each of these fields."""
        bound = tuple(intent._replace(field=field) for field in fields for intent in intents)
        return self._replace(intents=bound, fields=tuple(fields))


def gone(excused: bool, recreated: bool) -> NotWritten:
    """Return the reason for not writing to an object that was deleted during the run."""
    reason = "deleted meanwhile" + (", and a new object has its name" if recreated else "")
    return NotWritten(Result.SKIPPED if excused else Result.FAILED, reason, excused=excused)


def merge_duplicates(target_objects: Iterable[TargetObject]) -> list[TargetObject]:
    """Return each object once, with all its edits, so that an object named twice gets one patch."""
    unique: dict[object, TargetObject] = {}
    for target_object in target_objects:
        identity = (target_object.ref.kind, target_object.ref.uid or target_object.ref)
        if first := unique.get(identity):
            # One read may have fetched only the metadata, so the larger body is kept.
            fuller = target_object if len(target_object.body) > len(first.body) else first
            target_object = fuller._replace(
                intents=first.intents + target_object.intents,
                may_vanish=first.may_vanish and target_object.may_vanish,
            )
        unique[identity] = target_object
    return list(unique.values())


def with_stored_keys(target_objects: list[TargetObject]) -> list[TargetObject]:
    """Return the objects, with a request to remove an invalid key accepted if any object has that key.

    The labels of a template can hold an invalid key.
    """
    stored = {
        edit.invalid_key_to_remove
        for target_object in target_objects
        for edit in target_object.intents
        if isinstance(edit, Edit)
        and edit.field != OWN_LABELS
        and edit.invalid_key_to_remove in labels_at(target_object.body, edit.field)
    }

    def allowed(edit: Intent) -> Intent:
        if (
            not isinstance(edit, Edit)
            or edit.invalid_key_to_remove is None
            or edit.invalid_key_to_remove not in stored
        ):
            return edit
        return Edit(edit.invalid_key_to_remove, None, field=edit.field, line=edit.line)

    return (
        [s._replace(intents=tuple(map(allowed, s.intents))) for s in target_objects]
        if stored
        else target_objects
    )
