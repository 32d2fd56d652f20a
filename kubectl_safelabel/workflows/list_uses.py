"""`--uses`: list what reads a key, and change nothing."""

from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.labels.special_labels import SPECIAL_LABELS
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
    """Return the selectors that use the key, and report anything that could not be checked.

    A type that may not be listed across all namespaces is searched in the namespace `fallback` instead.
    """
    cache = ObjectCache()
    itself = ListRequest.of_namespace(namespace or "")
    while not cache.is_complete:
        store.fill(cache)
        if namespace:
            cache.get(itself)
        found = find_uses(query, cache, namespace, fallback)
    narrowed = {
        request.wide
        for request in cache.lists
        if fallback and request == ListRequest.of(request.type, fallback)
    }
    if narrowed := narrowed & cache.unread.keys():
        message = f"you may not list objects in all namespaces, so the search was in namespace {fallback}"
        report.add([Finding(Severity.NOTE, "not-checked", message, "add -n to search another")])
    report.add(cache.gaps(explained=narrowed))
    if cache.lists.get(itself) == []:
        report.add([Finding(Severity.WARNING, "no-match", f"there is no namespace {namespace}", "check -n")])
    for selection, _ in found:
        if not selection.is_parsed:
            text = f"{selection.field} is an expression that this plugin cannot evaluate"
            report.add([about([selection.entry()], None, Severity.NOTE, "not-checked", text)])
    if active := [key for key in SPECIAL_LABELS if query.covers(key)]:
        message = f"{listed(active)} also has an effect just by being set on an object, without any selector"
        report.add([Finding(Severity.NOTE, "active-label", message)])
    uses = [use._replace(place=store.place_of(selection.entry())) for selection, use in found]
    return KeyUses([*uses, *store.other_uses(query)])
