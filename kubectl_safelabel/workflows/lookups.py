"""From targets to the requests that will find them."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.cluster.discovery import Resource
from kubectl_safelabel.core.kinds.handoff import label_field
from kubectl_safelabel.core.kinds.names import never_a_name
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.targets import Targets
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.workflows.run import Run


class Lookup(NamedTuple):
    """One object by name or, with no name, a list."""

    resource: Resource
    field: str
    namespace: str | None
    name: str | None = None
    selector: str | None = None
    field_selector: str | None = None

    @property
    def ref(self) -> Ref:
        return Ref(self.resource.api_version, self.resource.kind, self.namespace, self.name or "")


def lookups_for(run: Run, targets: Targets, refs: list[Ref]) -> Iterator[Lookup]:
    """`refs` are the objects in the targets' files. A fault is reported, and does not hide the next."""
    for type_, name in (*targets.named, *((type_, None) for type_ in targets.types)):
        with run.reporting_faults(targets.place):
            yield from _for_word(run, targets, type_, name)
    for ref in refs:
        with run.reporting_faults(targets.place):
            yield _for_ref(run, targets, ref)


def _for_word(run: Run, targets: Targets, type_: str, name: str | None) -> Iterator[Lookup]:
    for resource in run.cluster.types.resolve(type_):
        if name and resource.namespaced and targets.all_namespaces:
            raise Fault(
                "bad-target", f"{type_}/{name} cannot be found by name in all namespaces", "use -n, not -A"
            )
        namespace = None if targets.all_namespaces else targets.namespace or run.cluster.namespace
        yield _lookup(run, resource, namespace)._replace(
            name=name, selector=targets.selector, field_selector=targets.field_selector
        )


def _for_ref(run: Run, targets: Targets, ref: Ref) -> Lookup:
    resource = run.cluster.types.of(ref)
    if problem := never_a_name(ref.name) or never_a_name(ref.namespace or "default"):
        raise Fault("invalid-name", f"{ref}: {problem}", "correct the file")
    if resource.namespaced and ref.namespace and targets.namespace not in (None, ref.namespace):
        message = f"{ref} is in namespace {ref.namespace}, but -n says {targets.namespace}"
        raise Fault("bad-target", message, "leave out -n")
    namespace = ref.namespace or targets.namespace or run.cluster.namespace
    return _lookup(run, resource, namespace)._replace(name=ref.name)


def _lookup(run: Run, resource: Resource, namespace: str | None) -> Lookup:
    field = label_field(resource.group, resource.kind, run.options.hand_to)
    return Lookup(resource, field, namespace if resource.namespaced else None)
