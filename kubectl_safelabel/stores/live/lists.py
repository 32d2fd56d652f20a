"""The function that fetches the lists of objects that the rules ask for."""

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.labels.field_managers import label_entries
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.selection.object_cache import NAMESPACE_FIELD, ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import slim_pod


def read_list(cluster: Cluster, cache: ObjectCache, request: ListRequest) -> None:
    """Fetch one list of objects into the cache, or record in the cache why the list could not be read.

    A forbidden list, or a failed list of a custom type, blocks nothing. Any other failure fails the run.
    """
    resource = cluster.types.listable()[request.type]
    is_namespace = request.field == NAMESPACE_FIELD
    narrowed = f"{request.field}={request.value}" if request.field and not is_namespace else None
    bodies = cluster.each(
        resource,
        request.value if is_namespace else None,
        request.whole,
        resource.built_in,
        fieldSelector=narrowed,
    )
    try:
        cache.lists[request] = [_slim(body) for body in bodies]
    except ReportedError as error:
        is_forbidden = isinstance(error, Refusal) and error.status == 403
        if resource.built_in and not is_forbidden:
            raise
        cache.unread[request] = "you may not list them" if is_forbidden else "listing them failed"


def _slim(body: Json) -> Json:
    if body["kind"] == "Pod":
        return slim_pod(body)
    body["metadata"]["managedFields"] = label_entries(body)
    return body
