"""`--uses`: list what reads a key, and change nothing."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.labels.special_labels import SPECIAL_LABELS
from kubectl_safelabel.core.labels.value_counts import ValueCounter
from kubectl_safelabel.core.report.findings import Finding, Severity, about
from kubectl_safelabel.core.report.outcomes import KeyUses
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.uses import find_uses
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.stores.store import Store


def list_uses(
    query: Query, namespace: str | None, fallback: str | None, store: Store, report: Report
) -> KeyUses:
    """Return what reads the key and which values it has, and report anything that could not be checked.

    A type that may not be listed across all namespaces is searched in the namespace `fallback` instead.
    """
    cache = ObjectCache()
    itself = ListRequest.of_namespace(namespace or "")
    while not cache.is_complete:
        store.fill(cache)
        if namespace:
            cache.get(itself)
        found = find_uses(query, cache, namespace, fallback)
    values, namespaces = ValueCounter(query), [namespace, fallback] if fallback else [namespace]
    mentions = list(store.mentions(query, cache, namespaces, values.count))
    if narrowed := _narrowed(cache, fallback):
        message = f"you may not list objects in all namespaces, so the search was in namespace {fallback}"
        report.add([Finding(Severity.NOTE, "not-checked", message, "add -n to search another")])
    report.add(cache.gaps(explained=narrowed))
    if cache.lists.get(itself) == []:
        report.add([Finding(Severity.WARNING, "no-match", f"there is no namespace {namespace}", "check -n")])
    for selection, _ in found:
        if not selection.is_parsed:
            text = f"{selection.field} is an expression that this plugin cannot evaluate"
            report.add([about([selection.entry()], None, Severity.NOTE, "not-checked", text)])
    report.add(_effects_without_selectors(query))
    uses = [use._replace(place=store.place_of(selection.entry())) for selection, use in found]
    return KeyUses([*uses, *store.other_uses(query)], mentions, values.counts(), query.is_prefix)


def _narrowed(cache: ObjectCache, fallback: str | None) -> set[ListRequest]:
    """Return the lists that were refused across all namespaces, and not in the namespace `fallback`."""
    cluster_scoped = cache.available.cluster_scoped if cache.available else ()
    return {
        request
        for request in cache.unread
        if fallback
        and request == request.wide
        and request.type not in cluster_scoped
        and ListRequest.of(request.type, fallback, request.whole) not in cache.unread
    }


def _effects_without_selectors(query: Query) -> Iterator[Finding]:
    """Yield a note if a controller acts on the key itself."""
    if active := [key for key in SPECIAL_LABELS if query.covers(key)]:
        types = [special.on for key in active for special in SPECIAL_LABELS[key]]
        kinds = sorted({type_.partition(".")[0] for group in types for type_ in group})
        where = f"an object of kind {listed(kinds)}" if all(types) else "an object"
        message = (
            f"{listed(active)} can also have an effect just by being set on {where}, without any selector"
        )
        yield Finding(Severity.NOTE, "active-label", message)
