"""The note for an edit to a workload's own labels, when the key is one by which its pods are selected."""

import functools
from collections.abc import Iterator

from kubectl_safelabel.core.kinds.known_kinds import kind_of
from kubectl_safelabel.core.objects import OWN_LABELS, labels_at
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.selections import selector_fields_of
from kubectl_safelabel.impact.context import ImpactContext

# These repeat the selectors of the workloads that make them, and there can be very many of them.
_MADE_BY_WORKLOADS = ("Pod", "ReplicaSet.apps", "Job.batch")


def unpropagated_labels(context: ImpactContext) -> Iterator[Effect]:
    """Yield a note for each object that gets a label which its pods or nodes lack and are selected by."""
    diffs, cache = context.comparison.changed, context.cache
    selects_by = functools.cache(functools.partial(_selects_by, cache))
    for diff in diffs:
        kind = kind_of(diff.ref)
        if not (kind and kind.propagation and all(row.field == OWN_LABELS for row in diff.rows)):
            continue
        theirs = labels_at(diff.after, kind.propagation.field)
        # A key that the template has, with another value, gets the same note without any look at selectors.
        if any(theirs.get(row.key) not in (None, row.requested) for row in diff.rows):
            continue
        selected, namespace = ("Pod", diff.ref.namespace) if kind.propagation.to == "pods" else ("Node", None)
        for row in diff.rows:
            if (
                row.requested is not None
                and row.key not in theirs
                and selects_by(row.key, selected, namespace)
            ):
                entry = Entry(diff.ref, OWN_LABELS, row.key)
                yield Effect(Severity.NOTE, "not-handed-on", [entry], kind.propagation.not_reached)


def _selects_by(cache: ObjectCache, key: str, selected: str, namespace: str | None) -> bool:
    """Return True if an object in the namespace, or of the cluster, selects this type by the key."""
    if not cache.available:
        return False
    types = [
        type_
        for type_ in cache.available.types
        if type_ not in _MADE_BY_WORKLOADS
        and any(field.selects == selected for field in selector_fields_of(type_))
    ]
    with cache.optionally():
        indexes = [cache.index(ListRequest.of(type_, namespace)) for type_ in sorted(types)]
    selections = (selection for index in indexes for group in index.reading([key]) for selection in group)
    return any(
        reader.selector_field.selects == selected and reader.selector.reads([key]) for reader in selections
    )
