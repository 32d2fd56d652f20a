"""The search behind `--uses`, which finds the fields that read a label key."""

import fnmatch

from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.objects import Json, at, controller_of
from kubectl_safelabel.core.report.outcomes import Use
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, LabelIndex
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.pods import is_current, is_live, source_uid
from kubectl_safelabel.core.selection.selections import (
    Selection,
    namespaces_to_list,
    selected_type,
    selections,
    selector_fields_of,
)
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, MatchRule
from kubectl_safelabel.core.selection.selectors import Requirement


def find_uses(
    query: Query, cache: ObjectCache, namespace: str | None, fallback: str | None
) -> list[tuple[Selection, Use]]:
    """Return each selector that reads the label, with its line for `--uses`, by namespace and object."""
    by_type = (
        cache.all(type_, namespace) if namespace else all_or_in(type_, cache, fallback)
        for type_ in selecting_types(cache)
    )
    found = [
        (selection, requirements)
        for bodies in by_type
        for body in bodies
        if is_current(body)
        for selection in selections(body, cache.types)
        if (requirements := tuple(r for r in selection.selector.requirements if concerns(query, r)))
    ]
    said = {(selection.ref.uid, requirements) for selection, requirements in found}
    counter = MatchCounter(cache)
    uses = [
        (selection, _use(selection, requirements, counter))
        for selection, requirements in found
        # An object repeats the selectors of its controller, so it is listed only where the two differ.
        if not ((owner := controller_of(selection.body)) and (owner.get("uid"), requirements) in said)
    ]
    distinct = {use: (selection, use) for selection, use in uses}  # One expression may select two kinds.
    return sorted(distinct.values(), key=lambda found: (found[0].ref.namespace or "", str(found[0].ref)))


def selecting_types(cache: ObjectCache) -> list[str]:
    """Return the available types that have a selector, according to the tables or to their schemas."""
    return sorted(
        type_ for type_ in cache.types if selector_fields_of(type_) or cache.schema_of(type_).may_select
    )


def all_or_in(type_: str, cache: ObjectCache, namespace: str | None) -> list[Json]:
    """Return a type's objects in all namespaces or, if that list could not be read, in this one."""
    is_namespaced = not (cache.available and type_ in cache.available.cluster_scoped)
    return cache.all(type_, namespace if is_namespaced and ListRequest(type_) in cache.unread else None)


def _use(selection: Selection, requirements: tuple[Requirement, ...], counter: "MatchCounter") -> Use:
    if not selection.is_parsed:
        return Use(
            selection.ref,
            selection.field,
            selects=None,
            requirement=str(at(selection.body, selection.path)),
            matches=None,
        )
    selects = selected_type(selection)
    is_known = selects not in (ANY_KIND, UNKNOWN_KIND)
    matches = (
        counter.matches(selection, selects)
        if is_known and selection.selector_field.rule is not MatchRule.OWN_LABEL
        else None
    )
    return Use(
        selection.ref,
        selection.field,
        selects.partition(".")[0] if is_known else None,
        ",".join(map(str, requirements)),
        matches,
    )


class MatchCounter:
    """A counter of the objects that selections match, which indexes each list only once."""

    def __init__(self, cache: ObjectCache) -> None:
        self._cache = cache
        self._indexes: dict[tuple[str, str | None], LabelIndex] = {}

    def matches(self, selection: Selection, selects: str) -> int | None:
        """Return how many objects of type `selects` match, or None if none do and some may be unseen."""
        matching = {
            source_uid(target.ref)
            for namespace in namespaces_to_list(selection, selects)
            for target in self.index(selects, namespace).near(selection.selector)
            if self._cache.selects(selection, target, target.before)
        }
        is_certain = self._cache.could_list(selects) and not self._cache.may_gain_labels
        return len(matching) if matching or is_certain else None

    def index(self, type_: str, namespace: str | None) -> LabelIndex:
        """Return the label index of a type in a namespace, leaving out pods that are not live."""
        if (type_, namespace) not in self._indexes:
            bodies = self._cache.all(type_, namespace, whole=type_ == "Pod")
            self._indexes[type_, namespace] = LabelIndex(
                map(LabelDiff.unchanged, filter(is_live, bodies) if type_ == "Pod" else bodies)
            )
        return self._indexes[type_, namespace]


def concerns(query: Query, requirement: Requirement) -> bool:
    """Return True if the requirement reads the query's key, and does not list only other values."""
    if requirement.operator == "Like":
        return query.covers(requirement.key) or fnmatch.fnmatchcase(query.key, requirement.key)
    names_others = (
        requirement.operator in ("In", "NotIn")
        and bool(query.values)
        and not any(map(query.allows, requirement.values))
    )
    return query.covers(requirement.key) and not names_others
