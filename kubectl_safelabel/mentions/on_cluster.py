"""Searching a cluster's objects for mentions of a label key."""

from collections.abc import Sequence

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.cluster.lists import each_listed, noting_failure
from kubectl_safelabel.core.kinds.known_kinds import is_record
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Ref, Visit
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.uses import selecting_types
from kubectl_safelabel.mentions.in_objects import mentions_in


class MentionSearch:
    """One search for a key. It keeps no object, so that large ConfigMaps do not add up in memory."""

    def __init__(
        self,
        cluster: Cluster,
        cache: ObjectCache,
        query: Query,
        namespaces: Sequence[str | None],
        visit: Visit,
    ) -> None:
        self._cluster, self._cache, self._query, self._namespaces = cluster, cache, query, namespaces
        self._visit = visit
        self._found: dict[tuple[str, str], list[Mention]] = {}
        self._selecting = set(selecting_types(cache))

    def types(self) -> list[str]:
        """Return the types that people write. The others, such as events and metrics, only record."""
        resources = self._cluster.types.listable()
        return [
            type_
            for type_, resource in resources.items()
            if "patch" in resource.verbs and not is_record(type_)
        ]

    def search(self, type_: str) -> None:
        """Search the objects of one type."""
        resource = self._cluster.types.listable()[type_]
        # In the other built-in kinds, Secrets among them, only an annotation could read a label.
        whole = type_ in self._selecting or type_ in ("ConfigMap", "Namespace") or not resource.built_in
        namespaces = self._namespaces if resource.namespaced else self._namespaces[:1]
        for namespace in namespaces:
            request = ListRequest.of(type_, namespace, whole)
            if request not in self._cache.unread:
                with noting_failure(self._cluster, self._cache, request):
                    self._search_list(request)
                    return
            if whole:
                self._cache.note_unread(request)

    def found(self) -> list[Mention]:
        """Return the mentions, by namespace and object."""
        return [mention for _, mentions in sorted(self._found.items()) for mention in mentions]

    def _search_list(self, request: ListRequest) -> None:
        for body in each_listed(self._cluster, request):
            self._visit(body)
            if mentions := mentions_in(body, self._query, self._cache.types):
                ref = Ref.of(body)
                self._found[ref.namespace or "", str(ref)] = mentions
