"""What a run has to say beyond the fate of each label."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.text import listed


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
    allowed: bool = False  # The user has accepted it, so it fails nothing even if it is an error.

    def at(self, place: Place) -> "Finding":
        """Placed there, unless it knows a place of its own."""
        return self if self.place.file else self._replace(place=place)


def about(
    refs: Sequence[Ref],
    home: str | None,
    severity: Severity,
    code: str,
    text: str,
    suggestion: str | None = None,
) -> Finding:
    """One finding for several objects. An object's namespace is named, unless it is `home`."""
    names = listed(
        [str(ref) if ref.namespace in (None, home) else f"{ref} in {ref.namespace}" for ref in refs]
    )
    message = f"{names}: {text}" if refs else text
    return Finding(severity, code, message, suggestion, next(iter(refs), None), others=tuple(refs[1:]))
