"""Waiting for rollouts, at the cost of one request a second for each kind of workload."""

import math
import threading
import time
from collections.abc import Callable

from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.migrate.plan.rollouts import is_rolled_out
from kubectl_safelabel.stores.store import Store

ShowProgress = Callable[[str, int, int], None]  # Takes what is being done, and how much of how much is.

POLL_SECONDS = 1.0
_OBJECTS_PER_REQUEST = 500


def wait_for_rollouts(
    workloads: list[Ref], store: Store, timeout: float, stop: threading.Event, progress: ShowProgress
) -> None:
    """Return once these workloads have rolled out or the run stops. Raise if the timeout passes first."""
    deadline, waiting, pages = time.monotonic() + timeout, workloads, 1
    while waiting:
        progress("Waiting for rollouts", len(workloads) - len(waiting), len(workloads))
        if time.monotonic() >= deadline:
            message = (
                f"the rollout of {listed([_name(ref, waiting) for ref in waiting])} did not finish in time"
            )
            raise ReportedError("stuck", message, "repair it or raise --timeout, and run --migrate again")
        if stop.wait(POLL_SECONDS * pages):
            return
        lists = _lists_of(waiting, store)
        pages = max(math.ceil(len(bodies) / _OBJECTS_PER_REQUEST) or 1 for bodies in lists)
        unfinished = {
            Ref.of(body) for bodies in lists for body in bodies if rolls_out(body) and not is_rolled_out(body)
        }
        waiting = [ref for ref in waiting if ref in unfinished]


def _lists_of(workloads: list[Ref], store: Store) -> list[list[Json]]:
    """Return one fresh list for each type: of the workloads' namespace or, if they have several, of all."""
    namespaces = {ref.namespace for ref in workloads}
    namespace = namespaces.pop() if len(namespaces) == 1 else None
    requests = {ListRequest.of(ref.type, namespace) for ref in workloads}
    cache = ObjectCache(needs_schemas=False)
    while not cache.is_complete:
        store.fill(cache)
        lists = list(map(cache.get, requests))
    return lists


def _name(ref: Ref, among: list[Ref]) -> str:
    return (
        f"{ref} in {ref.namespace}" if any(other.namespace != ref.namespace for other in among) else str(ref)
    )
