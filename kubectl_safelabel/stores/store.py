"""The protocols through which the workflows use a cluster or files."""

import threading
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, Ref, Visit
from kubectl_safelabel.core.plan.changes import ObjectChange
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.findings import Entry, Finding, Place
from kubectl_safelabel.core.report.outcomes import Mention, Use
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Row

if TYPE_CHECKING:  # --local does without these modules.
    from kubectl_safelabel.core.plan.replay import Edits
    from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
    from kubectl_safelabel.manifests.compared import ComparedManifests

Result = TypeVar("Result")


class Proved(NamedTuple):
    """What a store has found out about the effect of an edit on something that is made from its objects."""

    findings: Sequence[Finding]
    rows: Sequence[Row] = ()  # The rows that the findings and the builds result from.
    builds: "ComparedManifests | None" = None  # An overlay before and after the edit, for the judge.
    files: Container[str] = ()  # The absolute paths of the files that the overlay reads.


class Counterpart(NamedTuple):
    """A manifest, with its namespace filled in, and the object in the cluster that it would be applied to."""

    manifest: Json
    live: Json | None = None  # None if the object is new, or could not be read.
    error: ReportedError | None = None


class Store(Protocol):
    """A place where objects are kept: a cluster, or files."""

    @property
    def where(self) -> str:
        """Return a phrase for the confirmation prompt, such as `in context "prod" (https://...)`."""

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        """Return the objects that the requests select, each with its edits."""

    def rehearse(self, changes: list[ObjectChange]) -> None:
        """Refuse the rows that could not be written as asked, and change nothing."""

    def prove(self, changes: list[ObjectChange]) -> Iterable[Proved]:
        """Return what the rehearsed rows do to the overlays and charts that are made from the objects."""

    def other_uses(self, query: Query) -> Iterable[Use]:
        """Return the uses of a key that are in no object, such as those in a kustomization."""

    def mentions(
        self, query: Query, cache: "ObjectCache", namespaces: Sequence[str | None], visit: Visit
    ) -> Iterable[Mention]:
        """Return the mentions of a key, and note in the filled cache what could not be searched.

        Each type is searched in the first of `namespaces` in which it may be listed. None means all.
        `visit` is called with each object that is searched, perhaps from several threads.
        """

    def fill(self, cache: "ObjectCache") -> None:
        """Read the lists of objects that the cache has been asked for."""

    def starting_lists(self, requests: Sequence["ListRequest"]) -> AbstractContextManager[None]:
        """Start reading these lists in the background, for a `fill` inside the block."""

    def place_of(self, entry: Entry) -> Place:
        """Return the file position of a part of an object, or NOWHERE if none is known."""

    def write(self, changes: list[ObjectChange]) -> None:
        """Write the pending rows, and set the result of each from what was stored."""


class WholeObjects(Protocol):
    """The requests that `--recreate` needs. Each raises `Refusal` if the server refuses it."""

    def get(self, ref: Ref, whole: bool = True) -> Json | None:
        """Return the object of this name as it is stored, whatever its uid, or None."""

    def create(self, body: Json, manager: str, dry_run: bool = False) -> Json:
        """Create the object, and return it as stored."""

    def delete_leaving_dependents(self, body: Json, dry_run: bool = False) -> None:
        """Delete the object if it is still at this version, and leave what it owns without an owner."""

    def patch(self, ref: Ref, patch: Json | list[Json], dry_run: bool = False) -> Json:
        """Send a merge patch or a JSON patch, and return the object as stored."""


class ClusterStore(Store, Protocol):
    """A store whose runs are kept in the history, and can be undone."""

    @property
    def server(self) -> str:
        """Return the address by which the history knows this cluster."""

    @property
    def namespace(self) -> str:
        """Return the namespace that is meant when none is given."""

    @property
    def whole_objects(self) -> WholeObjects:
        """Return the means to delete and create objects."""

    def types_called(self, word: str) -> set[str]:
        """Return the types that a word on the command line means, such as `Deployment.apps` for `deploy`."""

    def read_recorded(self, edits: "Edits", may_vanish: bool) -> list[TargetObject]:
        """Return the objects that a saved report names. An object with another uid counts as gone."""

    def counterparts(self, manifests: Sequence[Json], namespace: str | None) -> list[Counterpart]:
        """Return what the cluster has for each manifest. `namespace` is for the manifests that name none."""

    def report_to(self, report: Report) -> None:
        """Make what follows part of another run, as each step of a migration is."""


def with_lists(
    cache: "ObjectCache", store: Store, stop: threading.Event, work: Callable[[], Result]
) -> Result:
    """Return the result of `work`, which is run again until the cache has every list that it asks for."""
    while True:
        if not cache.is_complete:
            store.fill(cache)
        result = work()
        if cache.is_complete or stop.is_set():
            return result
