"""Findings: the errors, warnings and notes of a run, and the places that they are about."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.text import listed


class Severity(Enum):
    """How much a finding matters, from most to least."""

    ERROR = "error"
    DISRUPTIVE = "disruptive"
    WARNING = "warning"
    NOTE = "note"


class Place(NamedTuple):
    """A position in a file. Lines and columns count from 1."""

    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None)


NOWHERE = Place()


class Entry(NamedTuple):
    """A position in an object: one key in a label map or a selector, a whole field, or the whole object."""

    object: Ref
    field: str | None = None
    key: str | None = None


class Identity(NamedTuple):
    """What makes two findings the same finding, however they are worded and wherever they are placed."""

    code: str
    object: Ref | None = None  # It has no uid and no version, which change while the object stays the same.
    field: str | None = None
    key: str | None = None

    @classmethod
    def of(cls, code: str, entry: Entry) -> "Identity":
        ref = entry.object
        return cls(code, Ref(f"{ref.group}/", ref.kind, ref.namespace, ref.name), entry.field, entry.key)

    @property
    def of_object(self) -> "Identity":
        """Return the identity that all findings with this code about this object share."""
        return Identity(self.code, self.object)

    @property
    def in_any_namespace(self) -> "Identity":
        return self._replace(object=self.object and self.object._replace(namespace=None))


class Finding(NamedTuple):
    """An error, a warning or a note that a run reports beside the result of each label."""

    severity: Severity
    code: str
    message: str
    suggestion: str | None = None
    entry: Entry | None = None
    place: Place = NOWHERE
    others: tuple[Ref, ...] = ()  # Further objects of which the same is true.
    # Whether the user has allowed its code. If so, even an error does not fail the run.
    allowed: bool = False
    is_annotated: bool = False  # The object's own annotation allows it, so only the JSON report shows it.
    brief: str | None = None  # A short message for the screen, where the whole one is seldom worth reading.
    is_temporary: bool = False  # The change becomes safe by waiting, which the suggestion says.
    asks_first: bool = False  # It is not disruptive, but a person at a terminal is asked before the write.
    # Another finding already warns of its object, so it is printed and counted only if it is asked for.
    is_implied: bool = False
    subject: str | None = None  # If it is about no object, the name or the key that it is about.
    from_server: str | None = None  # For a warning from the server, its own words.

    @property
    def identity(self) -> Identity:
        return Identity.of(self.code, self.entry) if self.entry else Identity(self.code, key=self.subject)

    @property
    def object(self) -> Ref | None:
        return self.entry.object if self.entry else None

    def in_overlay(self, overlay: str) -> "Finding":
        """Return the finding with the name of the overlay whose build it is about, if there is one."""
        return self._replace(message=f"{self.message}, in the build of {overlay}") if overlay else self

    def annotated(self, is_annotated: bool) -> "Finding":
        """Return the finding, marked as allowed by its object's annotation if that is so."""
        return self._replace(allowed=True, is_annotated=True) if is_annotated else self

    def at(self, place: Place) -> "Finding":
        """Return the finding with this place, unless it already has a place."""
        return self if self.place.file else self._replace(place=place)


def about(
    entries: Sequence[Entry],
    home: str | None,
    severity: Severity,
    code: str,
    text: str,
    suggestion: str | None = None,
) -> Finding:
    """Return one finding that says the same of several objects, and is placed at the first entry.

    The message starts with the objects' names, each with its namespace unless that is `home`.
    """
    refs = list(dict.fromkeys(entry.object for entry in entries))
    names = listed(
        [str(ref) if ref.namespace in (None, home) else f"{ref} in {ref.namespace}" for ref in refs]
    )
    message = f"{names}: {text}" if refs else text
    return Finding(severity, code, message, suggestion, next(iter(entries), None), others=tuple(refs[1:]))
