"""Sending a run's reads together, before the run comes to them, so that it waits for few round trips."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.cluster.lists import list_early
from kubectl_safelabel.cluster.schemas import read_index_early
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.plan.targets import LabelRequest
from kubectl_safelabel.core.selection.object_cache import ListRequest
from kubectl_safelabel.stores.live.lookups import Lookup, likely_lookups
from kubectl_safelabel.stores.workers import in_background

_MOST_TARGETS = 8
_CONNECTIONS_FOR_LISTS = 20  # About as many kinds can select a pod.
# Each list in flight needs a connection. Most lists are empty, so near the server it is quicker to wait.
LISTS_AT_ONCE_NEARBY = 3


class HeadStart(NamedTuple):
    """The part of the live store that guesses which reads come next, and starts them."""

    cluster: Cluster
    options: Options

    def on_targets(self, requests: Sequence[LabelRequest]) -> contextlib.AbstractContextManager[None]:
        """Start discovery and the reads of the targets, which the block is about to ask for."""
        cluster, session = self.cluster, self.cluster.session
        guesses = (lookup for request in requests for lookup in likely_lookups(cluster, request))
        lookups = list(dict.fromkeys(itertools.islice(guesses, _MOST_TARGETS)))
        is_judged = self.options.impact and any(request.intents for request in requests)
        is_core = lookups and not any(lookup.resource.group for lookup in lookups)
        discovery = cluster.types.read_early("/api", *([] if is_core and not is_judged else ["/apis"]))
        if discovery and is_judged:
            discovery += read_index_early(session)
            in_background([self._connect_if_far], self._threads)
        return self._sending(list(map(self._of_lookup, lookups)), self._threads, discovery)

    def on_lists(self, requests: Sequence[ListRequest]) -> contextlib.AbstractContextManager[None]:
        """Start the lists, which the block is about to ask for."""
        reads = [list_early(self.cluster, request) for request in requests]
        most = LISTS_AT_ONCE_NEARBY if self.cluster.session.is_near else self._threads
        return self._sending(reads, min(most, self._threads))

    @property
    def _threads(self) -> int:
        return self.options.concurrency - 1  # The run itself may be sending a request too.

    def _of_lookup(self, lookup: Lookup) -> EarlyRead:
        if lookup.name:
            return self.cluster.get_early(lookup.resource, lookup.namespace, lookup.name, lookup.whole)
        return self.cluster.list_early(lookup.resource, lookup.namespace, lookup.whole, **lookup.selectors)

    def _connect_if_far(self) -> None:
        if self.cluster.session.is_far():
            in_background([self.cluster.session.open_connection] * _CONNECTIONS_FOR_LISTS, self._threads)

    @contextlib.contextmanager
    def _sending(
        self, reads: list[EarlyRead], threads: int, lasting: Sequence[EarlyRead] = ()
    ) -> Iterator[None]:
        """Send the reads. Only the replies of `lasting`, which a run asks for once, outlive the block."""
        in_background([read.send for read in (*lasting, *reads)], threads)
        try:
            yield
        finally:
            self.cluster.session.forget(reads)
