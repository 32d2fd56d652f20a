"""Detection of selectors by their structure and their names, in fields that no selector table covers."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.kinds.known_kinds import KINDS, is_built_in
from kubectl_safelabel.core.kinds.path_tree import expand_braces
from kubectl_safelabel.core.objects import Json, Path, Ref, dig
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.addons import ADD_ONS
from kubectl_safelabel.core.selection.builtin import CLAIM, POD_SPEC
from kubectl_safelabel.core.selection.dialects import monitored_namespaces
from kubectl_safelabel.core.selection.selector_fields import (
    UNKNOWN_KIND,
    MatchMessage,
    Scope,
    ScopeRule,
    SelectorField,
    SelectorForm,
    everywhere,
    own_namespace,
)
from kubectl_safelabel.core.selection.selectors import label_selector

SELECTOR_PARTS = {"matchLabels", "matchExpressions"}

_NAMED = MatchMessage("selector-match", "selecting")
_KIND_NOT_KNOWN = "though what kind it selects is not known"
_UNNAMED = MatchMessage(
    "selector-match",
    "matching the labels of",
    lost=Severity.NOTE,
    gained=Severity.NOTE,
    then_lost=_KIND_NOT_KNOWN,
    then_gained=_KIND_NOT_KNOWN,
)
_MAY_SELECT = MatchMessage(
    "selector-match", "matching", then_lost="which it may select", then_gained="which it may select"
)
_WELL_KNOWN = [*KINDS, *(field.selects for _, fields in ADD_ONS for field in fields if "." in field.selects)]
_ALWAYS_CORE = ("Pod", "Node", "Namespace")  # Some add-ons have a kind of their own with such a name.
# Selectors under these fields select no object that this tool would label.
_NOT_OF_OBJECTS = ("metric", "clusterTrustBundle")
_CLAIMS = [
    CLAIM._replace(immutable=False).under(path) for path in ("volumeClaimTemplate", "volumeClaimTemplates.*")
]
# The fields of a pod spec keep their meaning wherever a custom resource embeds them.
_EMBEDDED = {
    path.removeprefix("affinity."): selector_field
    for selector_field in (*POD_SPEC, *_CLAIMS)
    for path in expand_braces(selector_field.path)
}
_LAST_STEPS = {path.rpartition(".")[2] for path in _EMBEDDED}


def in_object(body: Json, types: frozenset[str]) -> Iterator[tuple[SelectorField, Path, Json]]:
    """Yield each selector found in an object, as its `SelectorField`, its path and the map that holds it.

    `types` are those that exist, to which the name of a selector's field may refer.
    """

    def walk(value: Any, path: Path, holder: Json) -> Iterator[tuple[SelectorField, Path, Json]]:
        is_selector = isinstance(value, dict) and bool(value.keys() & SELECTOR_PARTS)
        if path and (selector_field := embedded_field(path, is_selector)):
            yield selector_field, path, holder
        elif path and is_selector:
            if name := selector_name(path, bool(dig(holder, "template.spec.containers"))):
                yield _named_field(name, Ref.of(body).group, types), path, holder
        elif isinstance(value, dict):
            for key, member in value.items():
                if key not in ("metadata", "status", "openAPIV3Schema") and "." not in key and "[" not in key:
                    yield from walk(member, (*path, key), value)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from walk(item, (*path, index), holder)

    return walk(body, (), body)


def embedded_field(path: Path, is_selector: bool) -> SelectorField | None:
    """Return the selector field of a pod spec or a claim in which this path ends, or None.

    `is_selector` says whether the value at the path has matchLabels or matchExpressions.
    """
    steps = ["*" if isinstance(step, int) else step for step in path]
    if steps[-1] not in _LAST_STEPS:
        return None
    for start in range(len(steps)):
        if selector_field := _EMBEDDED.get(".".join(steps[start:])):
            is_other_form = is_selector and selector_field.form is SelectorForm.MAP
            return (
                selector_field._replace(form=SelectorForm.SELECTOR, message=_NAMED)
                if is_other_form
                else selector_field
            )
    return None


def selector_name(path: Path, is_beside_pod_template: bool = False) -> str | None:
    """Return the name that tells what the selector at this path selects, or None if it selects no objects."""
    names = [step for step in path if isinstance(step, str)]
    if any(name in _NOT_OF_OBJECTS for name in names[-2:]):
        return None
    return "podSelector" if is_beside_pod_template and names[-1] == "selector" else names[-1]


@functools.cache
def type_named_by(name: str, group: str, types: frozenset[str]) -> str:
    """Return the type that a field such as `sourceNamespaceSelector` selects, or UNKNOWN_KIND.

    A kind in the selector's own group comes first, and then a kind of the same add-on.
    """
    words = re.findall("[A-Za-z][a-z0-9]*", _stem(name))
    related = sorted(
        (t for t in types if is_related(group, t)), key=lambda t: (t.partition(".")[2] != group, t)
    )
    for start in range(len(words)):
        kind = "".join(words[start:]).lower()
        candidates = (*_ALWAYS_CORE, *related, *_WELL_KNOWN)
        if found := next((t for t in candidates if t.partition(".")[0].lower() == kind), None):
            return found
    return UNKNOWN_KIND


def is_related(group: str, type_: str) -> bool:
    """Return True if a custom type's group has the same domain as this group, as one add-on's groups do."""
    other = type_.partition(".")[2]
    return not is_built_in(other) and group.split(".")[-2:] == other.split(".")[-2:]


def narrowed(selector_field: SelectorField, path: Path, holder_type: str, type_: str) -> SelectorField:
    """Return the description of a selector of no known kind, as it applies to objects of this type.

    A field such as `instanceSelector` probably selects another kind of its own add-on, in any namespace.
    """
    name = selector_name(path) or ""
    if type_ != holder_type and is_related(holder_type.partition(".")[2], type_) and _stem(name):
        return selector_field._replace(message=_MAY_SELECT, scope=_scope(name, everywhere))
    return selector_field


def namespace_fields(name: str) -> tuple[str, str]:
    """Return the names of the fields that may say in which namespaces the selector of this name looks."""
    return f"{_stem(name)}NamespaceSelector", "namespaceSelector"


def _stem(name: str) -> str:
    """Return what a field's name has before "Selector", or "" if it has nothing or does not end so."""
    found = re.fullmatch("(?i)(.*?)(label)?selectors?", name)
    return found[1] if found else ""


def _named_field(name: str, group: str, types: frozenset[str]) -> SelectorField:
    selects = type_named_by(name, group, types)
    # An add-on's own objects often serve the whole cluster, and pods and Services only their namespace.
    otherwise = own_namespace if is_built_in(selects.partition(".")[2]) else everywhere
    return SelectorField("", selects, _NAMED if selects else _UNNAMED, scope=_scope(name, otherwise))


@functools.cache
def _scope(name: str, otherwise: ScopeRule) -> ScopeRule:
    """Return a rule that takes the scope from a field beside the selector, or else from `otherwise`."""

    def scope(body: Json, holder: Json) -> Scope:
        siblings = map(holder.get, namespace_fields(name))
        value = next((sibling for sibling in siblings if isinstance(sibling, dict)), None)
        if value is None:
            return otherwise(body, holder)
        if value.keys() & {"any", "matchNames"}:
            return monitored_namespaces(body, {"namespaceSelector": value})
        return Scope(selector=label_selector(value))

    return scope
