"""From an object to all that it selects."""

import functools
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.path_tree import PathTree, expand_braces
from kubectl_safelabel.core.kinds.table import KINDS, is_built_in
from kubectl_safelabel.core.objects import Json, Path, Ref, at, dig, field_of
from kubectl_safelabel.core.selection import shapes
from kubectl_safelabel.core.selection.addons import ADD_ONS
from kubectl_safelabel.core.selection.builtin import BUILT_IN, PLACEMENT, REPLICA_SETS
from kubectl_safelabel.core.selection.readers import Blank, Form, Reader, Rows, Scope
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


def _by_type(rows: Rows) -> dict[str, list[Reader]]:
    readers: dict[str, list[Reader]] = {}
    for types, row in rows:
        for type_ in expand_braces(types):
            readers.setdefault(type_, []).extend(row)
    return readers


READERS = _by_type([*BUILT_IN, *ADD_ONS])


class Selection(NamedTuple):
    ref: Ref
    body: Json
    reader: Reader
    path: Path
    holder: Json  # The map that holds it.
    selector: Selector

    @property
    def field(self) -> str:
        return field_of(self.path)

    @property
    def scope(self) -> Scope:
        return self.reader.scope(self.body, self.holder)

    @property
    def is_parsed(self) -> bool:
        return not isinstance(at(self.body, self.path), str) or self.reader.form in (
            Form.KEY,
            Form.FIELD_PATH,
        )

    @property
    def alternatives(self) -> Hashable:
        """The same for selections that stand in for each other. A list of selectors is ORed."""
        reader = self.reader
        steps = reader.either or (isinstance(self.path[-1], int) and reader.form is not Form.KEY)
        # Peers that pick namespaces do so only if they pick the same pods in them.
        pods = str(self.holder.get("podSelector") or "") if reader.picks == "Namespace" else ""
        return self.ref, self.path[: len(self.path) - steps], reader.picks, pods

    def may_pick(self, target: Json) -> bool:
        return not self.reader.only or bool(self.reader.only(self.body, self.holder, target))


def readers_of(type_: str) -> list[Reader]:
    return READERS.get(type_) or READERS.get("*." + type_.partition(".")[2], [])


@functools.cache
def selector_paths(type_: str) -> PathTree[Reader]:
    return PathTree((path, reader) for reader in readers_of(type_) for path in expand_braces(reader.path))


def selections(body: Json) -> list[Selection]:
    """What the tables know of its kind and, in a custom resource, all else that has a selector's shape."""
    ref = Ref.of(body)
    found = list(selector_paths(ref.type).find(body))
    if not is_built_in(ref.group):
        known = {path[:length] for _, path, _ in found for length in range(1, len(path) + 1)}
        found += (
            (_of_template(reader, path, body), path, holder)
            for reader, path, holder in shapes.in_object(body)
            if path not in known
        )
    return [
        Selection(ref, body, reader, path, holder, _selector(reader, value))
        for reader, path, holder in found
        if ((value := at(body, path)) is not None or reader.blank is Blank.IF_EMPTY_OR_MISSING)
        and (not reader.when or reader.when(body, holder))
    ]


def picked_type(selection: Selection) -> str:
    """A Deployment's selector reaches its pods through its ReplicaSets, and pods are what people count."""
    return (
        "Pod"
        if selection.reader.own and selection.reader.picks == REPLICA_SETS.picks
        else selection.reader.picks
    )


def namespaces_to_list(selection: Selection, type_: str) -> Iterable[str | None]:
    scope, kind = selection.scope, KINDS.get(type_)
    return scope.names if scope.selector == NOTHING and (not kind or kind.namespaced) else [None]


def own_reader(type_: str) -> Reader | None:
    return next((reader for reader in readers_of(type_) if reader.own), None)


def own_selector(body: Json) -> Selector:
    """What the object runs, serves or configures."""
    reader = own_reader(Ref.of(body).type)
    return _selector(reader, dig(body, reader.path)) if reader else NOTHING


def node_selector(placement: Iterable[Selection]) -> Selector:
    """Where a pod may run: the node selector, and any one required affinity term."""
    always, terms = list[Requirement](), list[Selector]()
    for selection in placement:
        if selection.reader.meaning is PLACEMENT and selection.reader.form is Form.MAP:
            always += selection.selector.requirements
        elif selection.reader.meaning is PLACEMENT:
            terms.append(selection.selector)
    return Selector(tuple((*always, *term) for term in any_of(terms or [EVERYTHING]).terms))


def _of_template(reader: Reader, path: Path, body: Json) -> Reader:
    """A `selector` beside a pod template picks pods."""
    runs_pods = path == ("spec", "selector") and dig(body, "spec.template.spec.containers")
    return shapes.reader_at(("podSelector",), True) or reader if runs_pods else reader


def _selector(reader: Reader, value: Any) -> Selector:
    if value is None:
        return EVERYTHING if reader.blank is Blank.IF_EMPTY_OR_MISSING else NOTHING
    if isinstance(value, str):
        return _from_text(reader.form, value)
    match reader.form:
        case Form.MAP:
            selector = label_selector({"matchLabels": value})
        case Form.REQUIREMENTS:
            selector = label_selector({"matchExpressions": value})
        case _:
            selector = label_selector(value)
    if selector == EVERYTHING and reader.blank is Blank.NEVER:
        return NOTHING
    selector = selector.with_wildcards() if reader.wildcards else selector
    return selector.rekeyed(reader.dialect) if reader.dialect else selector


def _from_text(form: Form, text: str) -> Selector:
    """Of a language that we do not parse, any word may be a key."""
    keys = [text] if form is Form.KEY else (_KEY_IN_PATH if form is Form.FIELD_PATH else _WORD).findall(text)
    return Selector((tuple(Requirement(key, "Exists") for key in dict.fromkeys(keys)),)) if keys else NOTHING
