"""What the flow asks of the place where the objects are kept."""

from collections.abc import Sequence
from typing import Protocol

from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.replay import Edits
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import Entry, Place
from kubectl_safelabel.core.selection.object_cache import ObjectCache


class Store(Protocol):
    @property
    def where(self) -> str:
        """For the question before a disruptive change: `in context "prod" (https://...)`."""

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        """The objects that the requests mean, each with its edits."""

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """Refuse the rows that could not be written as asked, and change nothing."""

    def fill(self, cache: ObjectCache) -> None:
        """Read all that the world wants."""

    def place_of(self, entry: Entry) -> Place:
        """Where a part of an object is written, if that is in a file."""

    def write(self, changes: list[ObjectChange]) -> None:
        """Write the pending rows, and settle each from what was stored."""


class ClusterStore(Store, Protocol):
    """A store whose runs are kept in the history, and can be undone."""

    @property
    def server(self) -> str:
        """Return the address by which the history knows this cluster."""

    @property
    def namespace(self) -> str:
        """Return the namespace that is meant when none is given."""

    def types_called(self, word: str) -> set[str]:
        """Return the types that a word on the command line means, such as `Deployment.apps` for `deploy`."""

    def read_recorded(self, edits: Edits, may_vanish: bool) -> list[TargetObject]:
        """Return the very objects that a saved report names. Another of the same name is not one of them."""
