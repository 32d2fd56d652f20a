"""What each mode returns, beside the rows and findings that every mode puts in the report."""

from collections.abc import Sequence
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.findings import NOWHERE, Place
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Row


class EditedObjects(NamedTuple):
    """The outcome of an edit, a batch, `--undo` or `--apply`."""

    objects: Sequence[Json] = ()  # The objects whose edits went through, as they were stored.
    diff: str = ""  # The change to the files, for `-o diff`.


class Setter(NamedTuple):
    """A field manager that owns a label."""

    manager: str
    time: str | None  # When it last changed any of its fields, which need not be this label.


class LabelGroup(NamedTuple):
    """The labels in one field of one object."""

    object: Ref
    field: str | None  # The field's path, or None if no other field of the object is listed.
    rows: list[Row]
    setters: dict[str, list[Setter]]  # By key.


class ListedLabels(NamedTuple):
    """The outcome of `--list`."""

    groups: Sequence[LabelGroup]


class CheckedObjects(NamedTuple):
    """The outcome of `--check`."""

    number: int = 0


class ComparedObjects(NamedTuple):
    """The outcome of `--diff`."""

    unchanged_overlays: int = 0  # These are not built, because none of their files differs from the base.


class Use(NamedTuple):
    """A field of an object that reads the key which `--uses` asks about."""

    object: Ref
    field: str
    selects: str | None  # The kind that the field selects, if that is known.
    requirement: str  # The part of the selector that concerns the key, as text.
    matches: int | None  # How many objects the whole selector matches, if that is known.
    place: Place = NOWHERE


class Mention(NamedTuple):
    """A field or a line that reads the key, and is not a selector: a relabeling rule or a policy, say."""

    object: Ref | None  # None for a line of a file that holds no object, such as a template.
    field: str | None
    place: Place = NOWHERE
    value: str | None = None  # The one value of the label that it concerns, if that is known.

    def __str__(self) -> str:
        if self.place.file or not self.object:
            return str(self.place._replace(column=None))
        return f"{self.object} in {self.object.namespace}" if self.object.namespace else str(self.object)


class ValueCount(NamedTuple):
    """How many objects have a label."""

    key: str
    value: str
    objects: int


class KeyUses(NamedTuple):
    """The outcome of `--uses`."""

    uses: Sequence[Use]
    mentions: Sequence[Mention] = ()
    values: Sequence[ValueCount] = ()
    is_prefix: bool = False  # Whether the values may be those of several keys.


class RunList(NamedTuple):
    """The outcome of `--history` with no ID: a summary of each run, newest first."""

    runs: Sequence[Json]


class PastRun(NamedTuple):
    """A saved report. It is also the outcome of `--history ID`."""

    file: str
    data: Json  # The report's JSON, as it was saved.
    report: Report


Outcome = EditedObjects | ListedLabels | CheckedObjects | ComparedObjects | KeyUses | RunList | PastRun
