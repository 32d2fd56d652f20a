"""Functions that tell the effects of this run's patch from another writer's concurrent changes.

The server records who set each label before admission runs, so a label that admission changed has no new
owner in managedFields.
"""

from collections.abc import Sequence

from kubectl_safelabel.core.labels.field_managers import other_entries, owners
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, keys_at, labels_at
from kubectl_safelabel.core.report.rows import AlsoChanged, Row


def was_set_by_our_patch(row: Row, fresh: Json, manager: str) -> bool:
    """Return True if this run's patch, whose reply was lost, is what changed the row's label."""
    now, names = keys_at(fresh, row.field).get(row.key), owners(fresh, row.field, row.key)
    if names is None:
        return now is not None or row.requested is None
    return not names if row.requested is None else manager in names


def differences(ref: Ref, old: Json, new: Json, rows: Sequence[Row]) -> list[AlsoChanged]:
    """Return the labels that differ between the old and new object, except those that a row edits."""
    asked, found = {(row.field, row.key) for row in rows}, list[AlsoChanged]()
    for field in dict.fromkeys([OWN_LABELS, *(row.field for row in rows if row.field.endswith(".labels"))]):
        before, after = labels_at(old, field), labels_at(new, field)
        keys = sorted({key for key, _ in before.items() ^ after.items() if (field, key) not in asked})
        found += (AlsoChanged(ref, field, key, before.get(key), after.get(key)) for key in keys)
    return found


def was_changed_by_admission(other: AlsoChanged, old: Json, new: Json, manager: str) -> bool:
    """Return True if admission changed this label during this run's write.

    This is for a label that differs after the write, in a way that no rehearsal predicted.
    """
    names = owners(new, other.field, other.key)
    if names is None or bool(names) == (other.after is not None):
        return False
    # If another manager also wrote, admission may have acted on that write instead.
    return other_entries(new, manager).items() <= other_entries(old, manager).items()


def has_new_owner(other: AlsoChanged, old: Json, new: Json, manager: str) -> bool:
    """Return True if the label gained an owner besides `manager`, which shows that another writer set it."""
    before, after = (owners(body, other.field, other.key) or set() for body in (old, new))
    return bool(after - before - {manager})
