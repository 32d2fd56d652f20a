"""One label of one object: how far it has come, and the result that follows from that."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.text import quoted_or_absent


class State(Enum):
    PLANNED = auto()
    REHEARSED = auto()
    SENT = auto()  # In a patch that may have been applied, or may yet be.
    SETTLED = auto()


class Result(Enum):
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
    """Why a label is not written."""

    result: Result
    reason: str
    suggestion: str | None = None
    excused: bool = False  # It is nobody's failure.


class Expected(NamedTuple):
    """What a saved report says that a label holds."""

    value: str | None


class MovedKey(NamedTuple):
    """One key that is copied or renamed. The rows that share one are written together or not at all."""

    old: str
    new: str
    is_rename: bool  # A copy keeps the old key.


class AlsoChanged(NamedTuple):
    """A label that nobody asked for, which admission changed along with the others."""

    object: Ref
    field: str
    key: str
    before: str | None
    after: str | None


@dataclass(slots=True, eq=False)
class Row:
    object: Ref | None
    field: str
    key: str
    requested: str | None
    before: str | None = None
    stored: str | None = None  # As last seen.
    state: State = State.PLANNED
    not_written: NotWritten | None = None
    expected: Expected | None = None
    target: str | None = None  # As typed, where no object was read.
    line: int | None = None  # Of the batch.
    moved: MovedKey | None = None  # The copy or rename that it is part of.
    file: str | None = None  # Where it is edited in place.

    @property
    def result(self) -> Result:
        if self.state is not State.SETTLED:
            return Result.UNKNOWN if self.state is State.SENT else Result.SKIPPED
        if self.not_written:
            return self.not_written.result
        if self.stored != self.requested:
            return Result.OVERRIDDEN
        if self.stored == self.before:
            return Result.NOT_FOUND if self.stored is None and not self.expected else Result.UNCHANGED
        if self.before is None:
            return Result.ADDED
        return Result.REMOVED if self.stored is None else Result.MODIFIED

    @property
    def after(self) -> str | None:
        return None if self.state is State.SENT else self.stored

    @property
    def reason(self) -> str | None:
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
        """Still to be written."""
        return self.state is not State.SETTLED and not self.not_written

    @property
    def is_held_back(self) -> bool:
        """Return True if nothing is wrong with this label, but the run ended before sending it."""
        return self.result is Result.SKIPPED and not self.not_written

    @property
    def as_asked(self) -> bool:
        result = self.result
        return result in AS_ASKED or bool(
            result is Result.SKIPPED and self.not_written and self.not_written.excused
        )

    @property
    def changed(self) -> bool:
        """Written, or possibly so."""
        return self.before != self.stored or self.state is State.SENT

    def plan(self, now: str | None) -> None:
        self.before = self.stored = now
        self.state, self.not_written = State.SETTLED if now == self.requested else State.PLANNED, None

    def settle(self, stored: str | None) -> None:
        self.stored, self.state = stored, State.SETTLED

    def refuse(self, not_written: NotWritten) -> None:
        """A patch cannot be called back, so a row that was sent stays unknown, whatever is decided later."""
        self.not_written = not_written
        if self.state is not State.SENT:
            self.state = State.SETTLED
