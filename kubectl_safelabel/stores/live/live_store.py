"""The implementation of `ClusterStore` for a live cluster."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.cluster.kubeconfig import load_config
from kubectl_safelabel.cluster.lists import read_list
from kubectl_safelabel.cluster.schemas import available_types
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, Visit
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.changes import ObjectChange, write_stages
from kubectl_safelabel.core.plan.replay import Edits
from kubectl_safelabel.core.plan.target_objects import TargetObject
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Place
from kubectl_safelabel.core.report.outcomes import Mention, Use
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import AvailableTypes, ListRequest, ObjectCache
from kubectl_safelabel.core.text import escaped, quoted
from kubectl_safelabel.stores.live.counterparts import read_counterparts
from kubectl_safelabel.stores.live.existing import with_existing
from kubectl_safelabel.stores.live.fetching import ObjectFetcher
from kubectl_safelabel.stores.live.head_start import LISTS_AT_ONCE_NEARBY, HeadStart
from kubectl_safelabel.stores.live.objects import LiveObjects
from kubectl_safelabel.stores.live.patching import Patcher
from kubectl_safelabel.stores.store import Counterpart, Proved
from kubectl_safelabel.stores.workers import Workers


class LiveStore:
    """The store that reads, rehearses and writes objects through the API server."""

    def __init__(
        self,
        options: Options,
        report: Report,
        workers: Workers,
        log: Callable[[str], None],
        meanwhile: Callable[[], None],
    ) -> None:
        """`meanwhile` is work to do while the first replies are on their way."""
        self._meanwhile = meanwhile
        self._options, self._report, self._workers, self._log = options, report, workers, log

    @functools.cached_property
    def cluster(self) -> Cluster:
        """Return the cluster's client, and record the server, user and context in the report.

        The client is created on first use, so that bad arguments are reported even without a cluster.
        """
        config, report = load_config(self._options.connection), self._report
        run_id = report.run.id if report.run else ""
        cluster = Cluster(
            config, self._options, run_id, self._log, lambda *said: self._report.server_warns(*said)
        )
        report.server = cluster.server
        user = config.user.get("as") or config.user_name
        report.run = report.run and report.run._replace(user=user or None, context=config.context or None)
        return cluster

    def report_to(self, report: Report) -> None:
        self._report = report
        self.cluster.name_run(report.run.id if report.run else "")

    @property
    def server(self) -> str:
        return self.cluster.server

    @property
    def namespace(self) -> str:
        return self.cluster.namespace

    @property
    def whole_objects(self) -> LiveObjects:
        return LiveObjects(self.cluster, self._options.field_manager)

    def types_called(self, word: str) -> set[str]:
        return {resource.type for resource in self.cluster.types.resolve(word)}

    @property
    def where(self) -> str:
        context, server = self.cluster.context, escaped(self.cluster.server)
        return f"in context {quoted(context)} ({server})" if context else f"on {server}"

    @property
    def _fetcher(self) -> ObjectFetcher:
        return ObjectFetcher(self.cluster, self._workers, self._options, self._report)

    def read(self, requests: Sequence[LabelRequest]) -> list[TargetObject]:
        with HeadStart(self.cluster, self._options).on_targets(requests):
            self._meanwhile()
            target_objects = self._fetcher.requested(requests)
        return with_existing(self.cluster, target_objects) if self._options.existing else target_objects

    def read_recorded(self, edits: Edits, may_vanish: bool) -> list[TargetObject]:
        return self._fetcher.recorded(edits, may_vanish)

    def counterparts(self, manifests: Sequence[Json], namespace: str | None) -> list[Counterpart]:
        return read_counterparts(self.cluster, self._workers, manifests, namespace)

    def rehearse(self, changes: list[ObjectChange]) -> None:
        self._workers.each("Rehearsing", self._patchers(changes), Patcher.rehearse)

    def prove(self, changes: list[ObjectChange]) -> Iterable[Proved]:
        return ()

    def other_uses(self, query: Query) -> Iterable[Use]:
        return ()

    def mentions(
        self, query: Query, cache: ObjectCache, namespaces: Sequence[str | None], visit: Visit
    ) -> Iterable[Mention]:
        from kubectl_safelabel.mentions.on_cluster import MentionSearch  # An edit starts faster without it.

        search = MentionSearch(self.cluster, cache, query, namespaces, visit)
        self._workers.each("Searching for mentions", search.types(), search.search)
        return search.found()

    def fill(self, cache: ObjectCache) -> None:
        if not cache.available:
            session, types = self.cluster.session, self.cluster.types
            plain = AvailableTypes(frozenset(types.listable()))
            resources = types.listable().values()
            cache.available = (available_types(session, types) if cache.needs_schemas else plain)._replace(
                cluster_scoped=frozenset(resource.type for resource in resources if not resource.namespaced),
                read_only=frozenset(resource.type for resource in resources if "patch" not in resource.verbs),
            )
        self._workers.each(
            "Reading what could select these objects",
            cache.wanted,
            functools.partial(read_list, self.cluster, cache),
            most=LISTS_AT_ONCE_NEARBY if self.cluster.session.is_near else None,
        )

    def starting_lists(self, requests: Sequence[ListRequest]) -> AbstractContextManager[None]:
        return HeadStart(self.cluster, self._options).on_lists(requests)

    def place_of(self, entry: Entry) -> Place:
        return NOWHERE

    def write(self, changes: list[ObjectChange]) -> None:
        for number, stage in enumerate(write_stages(changes)):
            propagated = number > 0 and not stage[0].goes_last
            self._workers.each("Writing", self._patchers(stage, propagated), Patcher.write)

    def _patchers(self, changes: list[ObjectChange], propagated: bool = False) -> list[Patcher]:
        pending = (change for change in changes if change.pending)
        return [Patcher(self.cluster, self._options, self._report, change, propagated) for change in pending]
