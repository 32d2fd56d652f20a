"""Functions that find and parse the selectors in an object."""

import functools
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in
from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.objects import Json, Path, Ref, at, dig, field_of, type_in
from kubectl_safelabel.core.report.findings import Entry
from kubectl_safelabel.core.selection import shapes
from kubectl_safelabel.core.selection.addons import ADD_ONS
from kubectl_safelabel.core.selection.builtin import BUILT_IN, REPLICA_SETS
from kubectl_safelabel.core.selection.selector_fields import (
    UNKNOWN_KIND,
    MatchRule,
    Scope,
    SelectorField,
    SelectorForm,
    SelectorTable,
    SelectsAll,
)
from kubectl_safelabel.core.selection.selectors import (
    EVERYTHING,
    NOTHING,
    Requirement,
    Selector,
    any_of,
    label_selector,
)

_KEY_IN_PATH = re.compile(r"metadata\.labels\[['\"](.*)['\"]\]")
_WORD = re.compile(r"(?:[\w.?]*labels\.\??)?([\w./-]+)")
_PLACEMENT_FIELDS = ("nodeSelector", "affinity", "nodeAffinity", "topologySpreadConstraints")


def _by_type(rows: SelectorTable) -> dict[str, list[SelectorField]]:
    selector_fields: dict[str, list[SelectorField]] = {}
    for types, row in rows:
        for type_ in expand_braces(types):
            selector_fields.setdefault(type_, []).extend(row)
    return selector_fields


SELECTOR_FIELDS = _by_type([*BUILT_IN, *ADD_ONS])


class Selection(NamedTuple):
    """One selector in one object, with its path and a description of what that field selects."""

    ref: Ref
    body: Json
    selector_field: SelectorField
    path: Path
    holder: Json  # The map that holds the selector's field.
    selector: Selector

    @property
    def field(self) -> str:
        """Return the selector's path as text."""
        return field_of(self.path)

    @property
    def scope(self) -> Scope:
        """Return the namespaces in which the selector looks."""
        holder = at(self.body, self.path) if self.selector_field.names_namespaces else self.holder
        return self.selector_field.scope(self.body, holder)

    @property
    def is_parsed(self) -> bool:
        """Return False if the selector is text in another language, whose keys are only guessed."""
        return not isinstance(at(self.body, self.path), str) or self.selector_field.form in (
            SelectorForm.KEY,
            SelectorForm.FIELD_PATH,
        )

    @property
    def alternatives(self) -> Hashable:
        """Return a key that is equal for selections that are ORed, such as the items of one list."""
        selector_field = self.selector_field
        steps = selector_field.alternative_depth or (
            isinstance(self.path[-1], int) and selector_field.form is not SelectorForm.KEY
        )
        # Peers that select namespaces are alternatives only if they select the same pods in them.
        peer = at(self.body, self.path) if selector_field.dialect else self.holder.get("podSelector")
        pods = str(peer or "") if selector_field.selects == "Namespace" else ""
        return self.ref, self.path[: len(self.path) - steps], selector_field.selects, pods

    def entry(self, key: str | None = None) -> Entry:
        """Return the position of this selector, or of one key in it, for a finding."""
        return Entry(self.ref, self.field, key)

    def for_type(self, type_: str) -> "Selection":
        """Return the selection as it applies to this type, which matters if what it selects is not known."""
        if self.selector_field.selects != UNKNOWN_KIND:
            return self
        return self._replace(
            selector_field=shapes.narrowed(self.selector_field, self.path, self.ref.type, type_)
        )

    def may_select(self, target: Json) -> bool:
        """Return True if nothing but its labels and namespace could keep the target from being selected."""
        return not self.selector_field.target_condition or bool(
            self.selector_field.target_condition(self.body, self.holder, target)
        )


def selector_fields_of(type_: str) -> list[SelectorField]:
    """Return the selector fields that the tables list for this type."""
    return SELECTOR_FIELDS.get(type_) or SELECTOR_FIELDS.get("*." + type_.partition(".")[2], [])


@functools.cache
def types_selected_by(rule: MatchRule) -> dict[str, list[str]]:
    """Return each type that selectors with this rule select, with the types that have such a selector."""
    types: dict[str, list[str]] = {}
    for type_, selector_fields in SELECTOR_FIELDS.items():
        for selects in {field.selects for field in selector_fields if field.rule is rule}:
            types.setdefault(selects, []).append(type_)
    return types


@functools.cache
def selector_paths(type_: str) -> PathTree[SelectorField]:
    """Return the type's selector fields as a tree of paths, with the braces expanded."""
    return PathTree(
        (path, selector_field)
        for selector_field in selector_fields_of(type_)
        for path in expand_braces(selector_field.path)
    )


def selections(
    body: Json, types: frozenset[str] = frozenset(), only: Callable[[SelectorField], bool] | None = None
) -> list[Selection]:
    """Return the object's selectors, or those in the fields that `only` accepts.

    These are the fields that the tables list for its type and, in a custom resource, any other field that has
    the shape of a selector. The name of such a field may refer to one of `types`.
    """
    ref = Ref.of(body)
    found = selector_paths(ref.type).find(body)
    if not is_built_in(ref.group):
        known = {path[:length] for _, path, _ in found for length in range(1, len(path) + 1)}
        found += (shaped for shaped in shapes.in_object(body, types) if shaped[1] not in known)
    return [
        Selection(ref, body, selector_field, path, holder, _selector(selector_field, value))
        for selector_field, path, holder in found
        if (not only or only(selector_field))
        and (
            (value := at(body, path)) is not None
            or selector_field.selects_all is SelectsAll.IF_EMPTY_OR_MISSING
        )
        and (not selector_field.when or selector_field.when(body, holder))
    ]


def selected_type(selection: Selection) -> str:
    """Return the type to show as selected.

    For a Deployment this is Pod: its selector matches ReplicaSets, but users count the pods behind them.
    """
    return (
        "Pod"
        if selection.selector_field.is_main and selection.selector_field.selects == REPLICA_SETS.selects
        else selection.selector_field.selects
    )


def namespaces_to_list(selection: Selection, type_: str) -> Iterable[str | None]:
    """Return the namespaces to list to find the selector's matches of this type. None means all."""
    scope, kind = selection.for_type(type_).scope, KINDS.get(type_)
    return scope.names if scope.selector == NOTHING and (not kind or kind.namespaced) else [None]


@functools.cache
def main_selector_field(type_: str) -> SelectorField | None:
    """Return the field of the type's main selector, or None if the type has none."""
    return next(
        (selector_field for selector_field in selector_fields_of(type_) if selector_field.is_main), None
    )


def main_selector(body: Json) -> Selector:
    """Return the object's main selector, which selects what the object runs, serves or configures."""
    selector_field = main_selector_field(type_in(body))
    return _selector(selector_field, dig(body, selector_field.path)) if selector_field else NOTHING


def main_selector_entry(body: Json) -> Entry:
    """Return the position of the object's main selector, for a finding."""
    ref = Ref.of(body)
    selector_field = main_selector_field(ref.type)
    return Entry(ref, selector_field.path if selector_field else None)


def node_selector(placement: Iterable[Selection]) -> Selector:
    """Return a selector of the nodes that fit a pod's nodeSelector and any one required affinity term."""
    always, terms = list[Requirement](), list[Selector]()
    for selection in placement:
        if (
            selection.selector_field.rule is MatchRule.PLACEMENT
            and selection.selector_field.form is SelectorForm.MAP
        ):
            always += selection.selector.requirements
        elif selection.selector_field.rule is MatchRule.PLACEMENT:
            terms.append(selection.selector)
    return Selector(tuple((*always, *term) for term in any_of(terms or [EVERYTHING]).terms))


def pod_spec_path(selection: Selection) -> Path:
    """Return the path to the pod spec that holds a selector of nodes. A custom resource may have several."""
    path = selection.path
    return next((path[:length] for length, step in enumerate(path) if step in _PLACEMENT_FIELDS), path[:-1])


def nodes_of_pod_spec(body: Json, path: Path) -> Selector:
    """Return a selector of the nodes that fit the pod spec at this path of the object."""
    return node_selector(selection for selection in selections(body) if pod_spec_path(selection) == path)


def _selector(selector_field: SelectorField, value: Any) -> Selector:
    """Parse a field's value as a selector, by that field's syntax and its rule for an empty value."""
    if value is None:
        is_all = selector_field.selects_all is SelectsAll.IF_EMPTY_OR_MISSING
        return selector_field.implied if is_all else NOTHING
    if isinstance(value, str):
        return _from_text(selector_field.form, value)
    match selector_field.form:
        case SelectorForm.MAP:
            selector = label_selector({"matchLabels": value})
        case SelectorForm.REQUIREMENTS:
            selector = label_selector({"matchExpressions": value})
        case _:
            selector = label_selector(value)
    if selector == EVERYTHING and selector_field.selects_all is SelectsAll.NEVER:
        return NOTHING
    if implied := selector_field.implied.requirements:
        selector = Selector(tuple((*term, *implied) for term in selector.terms))
    selector = selector.with_wildcards() if selector_field.wildcards else selector
    return selector.rekeyed(selector_field.dialect) if selector_field.dialect else selector


def _from_text(form: SelectorForm, text: str) -> Selector:
    """Return a selector that requires each key in the text. In unparsed text, any word may be a key."""
    keys = (
        [text]
        if form is SelectorForm.KEY
        else (_KEY_IN_PATH if form is SelectorForm.FIELD_PATH else _WORD).findall(text)
    )
    return Selector((tuple(Requirement(key, "Exists") for key in dict.fromkeys(keys)),)) if keys else NOTHING
