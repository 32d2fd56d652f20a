"""Reading the objects that some manifests would be applied to."""

from collections.abc import Sequence

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.core.kinds.known_kinds import is_built_in
from kubectl_safelabel.core.kinds.names import unusable_name_problem
from kubectl_safelabel.core.objects import Json, Ref, dig, replaced, type_in
from kubectl_safelabel.core.report.errors import Refusal, ReportedError
from kubectl_safelabel.core.selection.selections import selector_fields_of
from kubectl_safelabel.stores.store import Counterpart
from kubectl_safelabel.stores.workers import Workers

_CRD = "CustomResourceDefinition.apiextensions.k8s.io"


def read_counterparts(
    cluster: Cluster, workers: Workers, manifests: Sequence[Json], namespace: str | None
) -> list[Counterpart]:
    """Return what the cluster has for each manifest. `namespace` is for the manifests that name none."""
    defined = {
        f"{dig(body, 'spec.names.kind')}.{dig(body, 'spec.group')}": dig(body, "spec.scope") != "Cluster"
        for body in manifests
        if type_in(body) == _CRD
    }
    counterparts: list[Counterpart] = []
    to_read: dict[int, Ref] = {}
    for manifest in manifests:
        ref = Ref.of(manifest)
        try:
            # A CRD in the same change may bring the kind, or this version of it.
            resource = (
                cluster.types.find(ref.group, ref.kind) if ref.type in defined else cluster.types.of(ref)
            )
        except ReportedError as error:
            counterparts.append(Counterpart(manifest, error=error))
            continue
        is_namespaced = resource.namespaced if resource else defined[ref.type]
        live_namespace = ref.namespace or namespace or cluster.namespace if is_namespaced else None
        if resource and not any(map(unusable_name_problem, [ref.name, live_namespace or "-"])):
            to_read[len(counterparts)] = ref._replace(
                api_version=resource.api_version, namespace=live_namespace
            )
        counterparts.append(Counterpart(replaced(manifest, "metadata.namespace", live_namespace)))

    def read(number: int) -> None:
        ref, counterpart = to_read[number], counterparts[number]
        whole = bool(selector_fields_of(ref.type)) or not is_built_in(ref.group)
        try:
            counterparts[number] = counterpart._replace(live=cluster.get_as_stored(ref, whole))
        except Refusal as refusal:
            counterparts[number] = counterpart._replace(error=refusal)

    workers.each("Reading", to_read, read)
    return counterparts
