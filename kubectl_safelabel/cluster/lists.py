"""Fetching the lists of objects that the rules ask for."""

import contextlib
from collections.abc import Iterator

from kubectl_safelabel.cluster.client import Cluster, slim
from kubectl_safelabel.cluster.discovery import Resource
from kubectl_safelabel.cluster.early_reads import EarlyRead
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.selection.object_cache import NAMESPACE_FIELD, ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import slim_pod


def read_list(cluster: Cluster, cache: ObjectCache, request: ListRequest) -> None:
    """Fetch one list of objects into the cache, or record in the cache why the list could not be read."""
    with noting_failure(cluster, cache, request):
        cache.lists[request] = [_slim(body) for body in each_listed(cluster, request)]


def each_listed(cluster: Cluster, request: ListRequest) -> Iterator[Json]:
    """Yield the requested objects as the server has them, a page at a time."""
    resource, namespace, narrowed = _resolved(cluster, request)
    return cluster.each_as_context(
        resource, namespace, request.whole, resource.built_in, fieldSelector=narrowed
    )


def list_early(cluster: Cluster, request: ListRequest) -> EarlyRead:
    """Return the first read that `each_listed` would make."""
    resource, namespace, narrowed = _resolved(cluster, request)
    return cluster.list_early(resource, namespace, request.whole, fieldSelector=narrowed)


def _resolved(cluster: Cluster, request: ListRequest) -> tuple[Resource, str | None, str | None]:
    """Return the request's resource, its namespace and its field selector."""
    resource = cluster.types.listable()[request.type]
    if request.field == NAMESPACE_FIELD:
        return resource, request.value, None
    return resource, None, f"{request.field}={request.value}" if request.field else None


@contextlib.contextmanager
def noting_failure(cluster: Cluster, cache: ObjectCache, request: ListRequest) -> Iterator[None]:
    """Record a forbidden list, or a failed list of a custom type. Any other failure fails the run."""
    try:
        yield
    except ReportedError as error:
        is_forbidden = isinstance(error, Refusal) and error.status == 403
        if cluster.types.listable()[request.type].built_in and not is_forbidden:
            raise
        cache.unread[request] = "you may not list them" if is_forbidden else "listing them failed"


def _slim(body: Json) -> Json:
    slim(body, whole=False)
    if body["kind"] == "Node":
        body.pop("status", None)  # It lists every image on the node.
    return slim_pod(body) if body["kind"] == "Pod" else body
