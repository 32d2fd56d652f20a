"""The translation of command-line targets into the requests that find their objects."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.cluster.client import Cluster
from kubectl_safelabel.cluster.discovery import Resource
from kubectl_safelabel.core.kinds.known_kinds import is_built_in, kind_called, kind_of
from kubectl_safelabel.core.kinds.names import unusable_name_problem
from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.objects import Ref, needs_whole
from kubectl_safelabel.core.plan.targets import LabelRequest, Targets
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import plural


class Lookup(NamedTuple):
    """A request for one object by name or, if `name` is None, for a list."""

    resource: Resource
    fields: tuple[str, ...]  # The label fields to edit, such as `metadata.labels`.
    namespace: str | None
    name: str | None = None
    selector: str | None = None
    field_selector: str | None = None
    whole: bool = False  # Whether the whole object is needed, and not just its metadata.

    @property
    def selectors(self) -> dict[str, str | None]:
        """Return the selectors by the names that they have in a URL."""
        return {"labelSelector": self.selector, "fieldSelector": self.field_selector}

    @property
    def ref(self) -> Ref:
        return Ref(self.resource.api_version, self.resource.kind, self.namespace, self.name or "")


def lookups_for(
    cluster: Cluster, targets: Targets, refs: list[Ref], for_parts: tuple[str, ...], report: Report
) -> Iterator[Lookup]:
    """Yield the lookups for the targets and for `refs`, which are the objects in the targets' files.

    A bad target is added to the report, and the remaining targets are still checked.
    """
    for type_, name in (*targets.named, *((type_, None) for type_ in targets.types)):
        with report.catching(targets.place):
            yield from (
                _with_fields(lookup, for_parts) for lookup in _for_word(cluster, targets, type_, name)
            )
    for ref in refs:
        with report.catching(targets.place):
            yield _with_fields(_for_ref(cluster, targets, ref), for_parts)


def likely_lookups(cluster: Cluster, request: LabelRequest) -> Iterator[Lookup]:
    """Yield the lookups of built-in kinds that discovery is likely to confirm, without waiting for it."""
    targets = request.targets
    namespace = None if targets.all_namespaces else targets.namespace or cluster.namespace
    for word, name in (*targets.named, *((word, None) for word in targets.types)):
        kind = kind_called(word)
        if kind and is_built_in(kind.group) and not targets.in_files and (namespace or not name):
            resource = Resource(kind.group, "v1", plural(kind.name), kind.name, kind.namespaced)
            lookup = _lookup(resource, namespace)._replace(
                name=name, selector=targets.selector, field_selector=targets.field_selector
            )
            with contextlib.suppress(ReportedError):
                yield _with_fields(lookup, request.for_parts)


def _for_word(cluster: Cluster, targets: Targets, type_: str, name: str | None) -> Iterator[Lookup]:
    """Yield a lookup for each resource that a type or category on the command line names."""
    for resource in cluster.types.resolve(type_):
        if name and resource.namespaced and targets.all_namespaces:
            raise ReportedError(
                "bad-target", f"{type_}/{name} cannot be found by name in all namespaces", "use -n, not -A"
            )
        namespace = None if targets.all_namespaces else targets.namespace or cluster.namespace
        yield _lookup(resource, namespace)._replace(
            name=name, selector=targets.selector, field_selector=targets.field_selector
        )


def _for_ref(cluster: Cluster, targets: Targets, ref: Ref) -> Lookup:
    """Return the lookup for an object that a file names."""
    resource = cluster.types.of(ref)
    if problem := unusable_name_problem(ref.name) or unusable_name_problem(ref.namespace or "default"):
        raise ReportedError("invalid-name", f"{ref}: {problem}", "correct the file")
    if resource.namespaced and ref.namespace and targets.namespace not in (None, ref.namespace):
        message = f"{ref} is in namespace {ref.namespace}, but -n says {targets.namespace}"
        raise ReportedError("bad-target", message, "leave out -n")
    namespace = ref.namespace or targets.namespace or cluster.namespace
    return _lookup(resource, namespace)._replace(name=ref.name)


def _lookup(resource: Resource, namespace: str | None) -> Lookup:
    return Lookup(resource, (), namespace if resource.namespaced else None)


def _with_fields(lookup: Lookup, for_parts: tuple[str, ...]) -> Lookup:
    fields = label_fields(lookup.resource.type, for_parts)
    # A custom resource may hold its pods' labels in a field that is not edited, which is then named.
    may_label_pods = "pods" in for_parts and not lookup.resource.built_in
    # The note that a workload's pods do not get an edit depends on what its template has.
    has_template = bool((kind := kind_of(lookup.ref)) and kind.propagation)
    return lookup._replace(fields=fields, whole=needs_whole(fields) or may_label_pods or has_template)
