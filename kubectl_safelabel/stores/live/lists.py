"""Reading the lists that the rules ask for."""

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.selection.pods import slim_pod
from kubectl_safelabel.core.selection.world import NAMESPACE_FIELD, Need, World


def read_list(cluster: Cluster, world: World, need: Need) -> None:
    """An add-on's list that fails is noted, and blocks nothing. If a built-in one fails, so does the run."""
    resource = cluster.types.listable()[need.type]
    is_namespace = need.field == NAMESPACE_FIELD
    narrowed = f"{need.field}={need.value}" if need.field and not is_namespace else None
    bodies = cluster.each(
        resource, need.value if is_namespace else None, need.whole, resource.built_in, fieldSelector=narrowed
    )
    try:
        world.lists[need] = [_slim(body) for body in bodies]
    except ReportedError as error:
        is_forbidden = isinstance(error, Refusal) and error.status == 403
        if resource.built_in and not is_forbidden:
            raise
        world.unread[need] = "you may not list them" if is_forbidden else "listing them failed"


def _slim(body: Json) -> Json:
    if body["kind"] == "Pod":
        return slim_pod(body)
    body.get("metadata", {}).pop("managedFields", None)
    return body
