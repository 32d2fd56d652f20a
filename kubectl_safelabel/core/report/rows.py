"""Rows: the progress and the result of each label of each object."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kubectl_safelabel.core.objects import Labels, Ref
from kubectl_safelabel.core.text import quoted_or_absent


class State(Enum):
    """How far the writing of a row has come."""

    PLANNED = auto()  # The row has not been sent, or its patch is known not to have been applied.
    REHEARSED = auto()  # The row has passed a rehearsal.
    SENT = auto()  # The row is in a patch that may have been applied, or may yet be.
    SETTLED = auto()  # The result is final: the row was written, was refused, or needed no write.


class Result(Enum):
    """What happened to a row, in the words of the table and the JSON report."""

    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"
    UNCHANGED = "unchanged"
    NOT_FOUND = "not found"
    REJECTED = "rejected"
    OVERRIDDEN = "overridden"
    FAILED = "failed"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"


STORED = (Result.ADDED, Result.MODIFIED, Result.REMOVED)
AS_ASKED = (*STORED, Result.UNCHANGED, Result.NOT_FOUND)
REFUSED = (Result.REJECTED, Result.OVERRIDDEN, Result.FAILED, Result.UNKNOWN)


class NotWritten(NamedTuple):
    """The reason that a label is not written, and the result to report for its row."""

    result: Result
    reason: str
    suggestion: str | None = None
    excused: bool = False  # True if skipping the label does not count as a failure.
    is_unconfirmed: bool = False  # The label causes a finding that needs confirming, and nobody confirmed it.


class Expected(NamedTuple):
    """The value that a label should have, according to a saved report. None means that it is absent."""

    value: str | None


class MovedKey(NamedTuple):
    """A key that is copied or renamed. Rows with the same MovedKey are written together or not at all."""

    old: str
    new: str
    is_rename: bool  # False for a copy, which keeps the old key.
    old_value: str | None = None  # The only value that moves, or None for any.
    new_value: str | None = None  # The value that the new key gets, or None for the old key's.

    def value_for(self, value: str | None) -> str | None:
        """Return the new key's value where the old key has this one, or None if that value does not move."""
        if value is None or self.old_value not in (None, value):
            return None
        return value if self.new_value is None else self.new_value

    def is_left_in(self, labels: Labels) -> bool:
        """Return True if the labels still have the old key, with a value that moves."""
        return self.old in labels and self.old_value in (None, labels[self.old])

    def applied_to(self, labels: Labels) -> Labels:
        """Return the labels as this move leaves them."""
        if not self.is_left_in(labels):
            return labels
        kept = {key: value for key, value in labels.items() if key != self.old or not self.is_rename}
        return kept | {self.new: labels[self.old] if self.new_value is None else self.new_value}

    def leads_from(self, before: Labels, after: Labels) -> bool:
        """Return True if two versions of some labels differ in both keys just as this move makes them."""
        expected = self.applied_to(before)
        return self.is_left_in(before) and all(
            after.get(key) == expected.get(key) for key in (self.old, self.new)
        )

    def __str__(self) -> str:
        return f"{with_value(self.old, self.old_value)}={with_value(self.new, self.new_value)}"


def with_value(key: str, value: str | None) -> str:
    """Return one side of a move, as `KEY` or `KEY:VALUE`."""
    return key if value is None else f"{key}:{value}"


def key_and_value(side: str) -> tuple[str, str | None]:
    """Split one side of a move. This is the reverse of `with_value`."""
    key, colon, value = side.partition(":")
    return key, value if colon else None


class AlsoChanged(NamedTuple):
    """A label that the user did not edit, but that admission changed along with the edited labels."""

    object: Ref
    field: str
    key: str
    before: str | None
    after: str | None


@dataclass(slots=True, eq=False)
class Row:
    """One label of one object in the report. A value of None means that the label is absent."""

    object: Ref | None  # The object, or None if the run ended before reading it. See `target`.
    field: str  # The dotted path of the label map or selector, such as "metadata.labels".
    key: str  # The label's key.
    requested: str | None  # The value that the user asked for, or None for a removal.
    before: str | None = None  # The value that the label had when the row was planned.
    # The value that the label had when last seen. It equals `before` until a write.
    stored: str | None = None
    state: State = State.PLANNED  # How far the write has come.
    not_written: NotWritten | None = None  # Why the row was refused or skipped, if it was.
    expected: Expected | None = None  # For --undo and --apply, the value that `before` should be.
    target: str | None = None  # The target as the user typed it, if no object was read.
    line: int | None = None  # The number of the batch line that the row comes from.
    moved: MovedKey | None = None  # The copy or rename that the row is part of.
    file: str | None = None  # The file that holds the object, if it is edited in place.
    step: int | None = None  # The step of a migration that the row belongs to.

    @property
    def result(self) -> Result:
        """Return the result, which follows from the row's state and values."""
        if self.state is not State.SETTLED:
            return Result.UNKNOWN if self.state is State.SENT else Result.SKIPPED
        if self.not_written:
            return self.not_written.result
        if self.stored != self.requested:
            return Result.NOT_FOUND if self._has_other_value else Result.OVERRIDDEN
        if self.stored == self.before:
            return Result.NOT_FOUND if self.stored is None and not self.expected else Result.UNCHANGED
        if self.before is None:
            return Result.ADDED
        return Result.REMOVED if self.stored is None else Result.MODIFIED

    @property
    def _has_other_value(self) -> bool:
        """Return True if the row is for a move of one value, and the label has another, which stays."""
        is_source = self.moved and self.moved.old == self.key and self.requested is None and not self.expected
        return bool(is_source and self.moved and self.moved.old_value not in (None, self.before))

    @property
    def after(self) -> str | None:
        """Return the label's value after the run. It is also None if the result is unknown."""
        return None if self.state is State.SENT else self.stored

    @property
    def reason(self) -> str | None:
        """Return why the row did not end as requested, or None if it did."""
        result = self.result
        if result is Result.UNKNOWN:
            reason = "it may have been written, or may yet be"
            reason += f": {self.not_written.reason}" if self.not_written else ""
        elif self.not_written:
            reason = self.not_written.reason
        elif result is Result.OVERRIDDEN:
            reason = f"the server stored {quoted_or_absent(self.stored)} instead"
        else:
            return "valid, not sent" if result is Result.SKIPPED else None
        return f"line {self.line}: {reason}" if self.line and result in REFUSED else reason

    @property
    def suggestion(self) -> str | None:
        return self.not_written.suggestion if self.not_written else None

    @property
    def pending(self) -> bool:
        """Return True if the row is still to be written."""
        return self.state is not State.SETTLED and not self.not_written

    @property
    def is_held_back(self) -> bool:
        """Return True if nothing is wrong with this label, but the run ended before sending it."""
        return self.result is Result.SKIPPED and not self.not_written

    @property
    def as_asked(self) -> bool:
        """Return True if the label ended as requested, or skipping it is not a failure."""
        result = self.result
        return result in AS_ASKED or bool(
            result is Result.SKIPPED and self.not_written and self.not_written.excused
        )

    @property
    def changed(self) -> bool:
        """Return True if the label was changed, or may have been."""
        return self.before != self.stored or self.state is State.SENT

    def plan(self, now: str | None) -> None:
        """Start over from the label's current value. If that is the requested value, settle the row."""
        self.before = self.stored = now
        self.state, self.not_written = State.SETTLED if now == self.requested else State.PLANNED, None

    def settle(self, stored: str | None) -> None:
        """Record the stored value, and make the result final."""
        self.stored, self.state = stored, State.SETTLED

    def refuse(self, not_written: NotWritten) -> None:
        """Record why the row is not written.

        A patch cannot be called back, so the result of a row that was already sent stays unknown.
        """
        self.not_written = not_written
        if self.state is not State.SENT:
            self.state = State.SETTLED
