"""What a run has to say beyond the fate of each label."""

from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref


class Severity(Enum):
    ERROR = "error"
    DISRUPTIVE = "disruptive"
    WARNING = "warning"
    NOTE = "note"


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)


NOWHERE = Place()


class Finding(NamedTuple):
    severity: Severity
    code: str
    message: str
    suggestion: str | None = None
    object: Ref | None = None
    place: Place = NOWHERE
    others: tuple[Ref, ...] = ()  # Further objects of which the same is true.

    def at(self, place: Place) -> "Finding":
        """Placed there, unless it knows a place of its own."""
        return self if self.place.file else self._replace(place=place)
