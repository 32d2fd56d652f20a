"""Code that derives the fields missing from an older report from the English text of its reasons.

No other module then has to parse a sentence. The sentences below are part of the saved format, and must stay
as they are even if the messages are reworded.
"""

from kubectl_safelabel.core.objects import Json

_NEVER_REACHED = ("valid, not sent", "not written: the run stopped")
_CHANGED_BY_SOMEONE_ELSE = "has been changed since"


def migrated_row(row: Json, is_undo: bool) -> Json:
    """Return a saved row with the `excused` and `expected` fields that an older release left out."""
    reason = str(row.get("reason") or "")
    filled: Json = {}
    if row["result"] == "skipped":
        filled["excused"] = reason not in _NEVER_REACHED
    # An undo expected the value that it found, unless the reason says that the label had been changed.
    is_left = is_undo and row["result"] not in ("added", "modified", "removed", "not found")
    if row["result"] == "unchanged" or (is_left and _CHANGED_BY_SOMEONE_ELSE not in reason):
        filled["expected"] = row["before"]
    return filled | row
