"""Comparing two versions of some objects, to find the labels and selector entries that differ."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS, label_maps
from kubectl_safelabel.core.objects import Json, Labels, Ref, at, dig, labels_at, replaced, type_in
from kubectl_safelabel.core.report.rows import Row, State
from kubectl_safelabel.core.selection.object_diffs import Comparison, ObjectDiff
from kubectl_safelabel.core.selection.selections import Selection, selections
from kubectl_safelabel.core.selection.selector_fields import SelectorForm
from kubectl_safelabel.core.selection.selectors import label_selector

Pair = tuple[Json, Json]
SelectionPair = tuple[Selection | None, Selection | None]
Item = TypeVar("Item")


def compare(pairs: Sequence[Pair], new: Sequence[Json] = (), deleted: Sequence[Json] = ()) -> Comparison:
    """Return the comparison of objects that are given as they were before, and as they are after."""
    diffs = (diff_of(before, after) for before, after in pairs if before != after)
    return Comparison([diff for diff in diffs if diff.rows], new, deleted)


def match_up(
    before: Sequence[Json], after: Sequence[Json], file_of: Callable[[Json], object] = lambda _: None
) -> tuple[list[Pair], list[Json], list[Json]]:
    """Return the objects that are in both lists, as pairs, and then the new objects and the deleted objects.

    The earlier object of a pair gets the identity of the later one. If several files have one object, as
    folders for different clusters do, each is paired with the object from the same file.
    """

    def by_name(body: Json) -> Hashable:
        return type_in(body), body["metadata"].get("name") or body["metadata"].get("generateName")

    def in_namespace(body: Json) -> Hashable:
        return by_name(body), body["metadata"].get("namespace")

    pairs, deleted, new = _paired(
        before, after, lambda body: (in_namespace(body), file_of(body)), in_namespace
    )
    # A chart may start or stop naming the namespace that it is installed in.
    for old, young in _paired(deleted, new, by_name)[0]:
        if not (dig(old, "metadata.namespace") and dig(young, "metadata.namespace")):
            pairs.append((old, young))
    taken = {id(body) for pair in pairs for body in pair}
    new, deleted = ([body for body in bodies if id(body) not in taken] for bodies in (new, deleted))
    return [(_with_identity(old, young), young) for old, young in pairs], new, deleted


def diff_of(before: Json, after: Json) -> ObjectDiff:
    """Return the object's diff, with a row for each label or selector entry that differs."""
    ref = Ref.of(after)
    maps = [
        (field, labels_at(before, field), labels_at(after, field))
        for field in dict.fromkeys([*label_maps(after), *label_maps(before)])
    ]
    relabeled = before | {"metadata": after["metadata"]}
    if (template := TEMPLATE_FIELDS.get(ref.type)) and labels_at(before, template):
        relabeled = replaced(relabeled, template, dig(after, template))
    # Finding the selectors is slow, and needless if only labels differ.
    if relabeled != after:
        for old, new in paired_selections(before, after):
            then, now, field = _entries(old), _entries(new), next(side.field for side in (new, old) if side)
            maps += ((field + part, then.get(part, {}), now.get(part, {})) for part in then | now)
    rows = {
        (field, key): Row(
            ref, field, key, requested=value, before=old_value, stored=value, state=State.SETTLED
        )
        for field, old_labels, new_labels in maps
        if old_labels != new_labels
        for key in old_labels | new_labels
        if (old_value := _text(old_labels.get(key))) != (value := _text(new_labels.get(key)))
    }
    return ObjectDiff(ref, before, after, list(rows.values()))


def paired_selections(before: Json, after: Json, types: frozenset[str] = frozenset()) -> list[SelectionPair]:
    """Return each selector of an object with its later version. One that is new or gone is paired with None.

    A selector that only moves within a list, because an item is inserted above it, is paired with itself.
    """

    def role(selection: Selection) -> Hashable:
        return tuple(
            step for step in selection.path if isinstance(step, str)
        ), selection.selector_field.selects

    pairs, gone, new = _paired(
        selections(before, types),
        selections(after, types),
        lambda selection: (role(selection), frozenset(selection.selector.requirements)),
        role,
    )
    return [*pairs, *((old, None) for old in gone), *((None, young) for young in new)]


def _paired(
    old: Iterable[Item], new: Iterable[Item], *keys: Callable[[Item], Hashable]
) -> tuple[list[tuple[Item, Item]], list[Item], list[Item]]:
    """Return the items that are equal in one of these keys, tried in order, and the rest of each list."""
    pairs, old, new = [], list(old), list(new)
    for key in keys:
        waiting: dict[Hashable, deque[Item]] = {}
        for item in old:
            waiting.setdefault(key(item), deque()).append(item)
        unpaired = []
        for item in new:
            if partners := waiting.get(key(item)):
                pairs.append((partners.popleft(), item))
            else:
                unpaired.append(item)
        old, new = [item for items in waiting.values() for item in items], unpaired
    return pairs, old, new


def _with_identity(old: Json, young: Json) -> Json:
    identity = {name: young["metadata"][name] for name in ("uid", "namespace") if name in young["metadata"]}
    metadata = {name: value for name, value in old["metadata"].items() if name != "namespace"}
    return old | {"apiVersion": young["apiVersion"], "metadata": metadata | identity}


def _entries(selection: Selection | None) -> dict[str, Labels]:
    """Return a selector's keys with what it asks of each, by the part of the selector that holds them."""
    if not (selection and selection.is_parsed):
        return {}
    value, form = at(selection.body, selection.path), selection.selector_field.form
    if form is SelectorForm.MAP:
        return {"": labels_at(selection.body, selection.field)}
    if isinstance(value, str):
        return {"": dict.fromkeys(selection.selector.keys, "")}
    if form is SelectorForm.REQUIREMENTS:
        return {"": _conditions({"matchExpressions": value})}
    return {".matchLabels": labels_at(value, "matchLabels"), ".matchExpressions": _conditions(value)}


def _conditions(selector: Any) -> Labels:
    """Return what a selector's expressions ask of each key, such as `In (a,b)`."""
    conditions: dict[str, list[str]] = {}
    expressions = label_selector({"matchExpressions": dig(selector, "matchExpressions")})
    for key, operator, values in expressions.requirements:
        conditions.setdefault(key, []).append(
            f"{operator} ({','.join(sorted(values))})" if values else operator
        )
    return {key: " and ".join(sorted(key_conditions)) for key, key_conditions in conditions.items()}


def _text(value: object) -> str | None:
    return None if value is None else str(value)
