"""Waiting for rollouts and for objects to go, at the cost of one request a second for each type."""

import math
import threading
import time
from collections.abc import Sequence

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.objects import Json, Ref, dig, labels_at
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import has_ended
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.person import Person
from kubectl_safelabel.migrate.plan.rollouts import is_observed, is_rolled_out
from kubectl_safelabel.stores.store import Store, with_lists

POLL_SECONDS = 1.0
_OBJECTS_PER_REQUEST = 500


def wait_for(
    awaited: Sequence[Json], store: Store, deadline: float, stop: threading.Event, person: Person
) -> None:
    """Return once these workloads have rolled out and these other objects are over, or the run stops.

    Raise if `deadline`, which goes by `time.monotonic`, passes first.
    """
    waiting, pages = {Ref.of(body): body for body in awaited}, 1
    while waiting:
        person.show_progress("Waiting for rollouts", len(awaited) - len(waiting), len(awaited))
        if time.monotonic() >= deadline:
            raise _stuck(waiting)
        if stop.wait(POLL_SECONDS * pages):
            return
        lists = _lists_of(list(waiting), store, stop)
        pages = max(math.ceil(len(bodies) / _OBJECTS_PER_REQUEST) or 1 for bodies in lists)
        fresh = {Ref.of(body): body for bodies in lists for body in bodies}
        waiting = {
            ref: body for ref, body in waiting.items() if ref in fresh and not _is_over(body, fresh[ref])
        }


def _is_over(then: Json, now: Json) -> bool:
    """Return True if a workload has rolled out, or another object has ended or been relabeled.

    A workload that does not replace its pods has only to be observed by its controller.
    """
    if rolls_out(then):
        return is_rolled_out(now) or not rolls_out(now)
    if is_observed(now) and not is_observed(then):
        return True
    return has_ended(now) or dig(now, "spec.replicas") == 0 or labels_at(now) != labels_at(then)


def _lists_of(refs: list[Ref], store: Store, stop: threading.Event) -> list[list[Json]]:
    """Return one fresh list for each type: of the objects' namespace or, if they have several, of all."""
    namespaces = {ref.namespace for ref in refs}
    namespace = namespaces.pop() if len(namespaces) == 1 else None
    requests = {ListRequest.of(ref.type, namespace) for ref in refs}
    cache = ObjectCache(needs_schemas=False)
    return with_lists(cache, store, stop, lambda: list(map(cache.get, requests)))


def _stuck(waiting: dict[Ref, Json]) -> ReportedError:
    is_spread = len({ref.namespace for ref in waiting}) > 1
    names = [
        f"{'the rollout of' if rolls_out(body) else 'the end of'} {ref}" + f" in {ref.namespace}" * is_spread
        for ref, body in waiting.items()
    ]
    message = f"the time ran out while waiting for {listed(names)}"
    return ReportedError("stuck", message, "repair that or raise --timeout, and run the same command again")
