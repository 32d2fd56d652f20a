"""Objects as they were read, with what is asked of them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.key_moves import Intent
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, labels_at
from kubectl_safelabel.core.report.rows import NotWritten, Result


class TargetObject(NamedTuple):
    ref: Ref
    body: Json
    intents: tuple[Intent, ...] = ()
    fields: tuple[str, ...] = (OWN_LABELS,)  # What --for means in this object.
    may_vanish: bool = False  # Nobody asked for it by name.
    unread: NotWritten | None = None  # Why it could not be read.
    file: str | None = None  # Where it is edited in place.

    def asked(self, intents: Sequence[Intent], fields: Sequence[str]) -> "TargetObject":
        bound = tuple(intent._replace(field=field) for field in fields for intent in intents)
        return self._replace(intents=bound, fields=tuple(fields))


def gone(excused: bool, recreated: bool) -> NotWritten:
    reason = "deleted meanwhile" + (", and another has its name" if recreated else "")
    return NotWritten(Result.SKIPPED if excused else Result.FAILED, reason, excused=excused)


def merge_duplicates(target_objects: Iterable[TargetObject]) -> list[TargetObject]:
    """An object that is named twice gets one patch, with all its edits."""
    unique: dict[object, TargetObject] = {}
    for target_object in target_objects:
        identity = (target_object.ref.kind, target_object.ref.uid or target_object.ref)
        if first := unique.get(identity):
            # If one read took the metadata alone, the other has what both need.
            fuller = target_object if len(target_object.body) > len(first.body) else first
            target_object = fuller._replace(
                intents=first.intents + target_object.intents,
                may_vanish=first.may_vanish and target_object.may_vanish,
            )
        unique[identity] = target_object
    return list(unique.values())


def with_stored_keys(target_objects: list[TargetObject]) -> list[TargetObject]:
    """An invalid key may be removed if one of the objects has stored it, as a template's labels can."""
    stored = {
        edit.if_stored
        for target_object in target_objects
        for edit in target_object.intents
        if isinstance(edit, Edit)
        and edit.field != OWN_LABELS
        and edit.if_stored in labels_at(target_object.body, edit.field)
    }

    def allowed(edit: Intent) -> Intent:
        if not isinstance(edit, Edit) or edit.if_stored is None or edit.if_stored not in stored:
            return edit
        return Edit(edit.if_stored, None, field=edit.field, line=edit.line)

    return (
        [s._replace(intents=tuple(map(allowed, s.intents))) for s in target_objects]
        if stored
        else target_objects
    )
