"""Detection of selectors by their structure, in objects or schemas of kinds that no selector table covers."""

import re
from collections.abc import Iterator
from typing import Any

from kubectl_safelabel.core.kinds.known_kinds import KINDS
from kubectl_safelabel.core.kinds.path_tree import expand_braces
from kubectl_safelabel.core.objects import Json, Path, dig, list_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.builtin import CLAIM, POD_SPEC
from kubectl_safelabel.core.selection.selector_fields import (
    UNKNOWN_KIND,
    MatchMessage,
    SelectorField,
    SelectorForm,
    from_sibling_selector,
)

RULES_VERSION = 1  # Increase this whenever `in_schemas` changes its results, to invalidate cached results.

_NAMED = MatchMessage("selector-match", "selecting")
_KIND_NOT_KNOWN = "though what kind it selects is not known"
_UNNAMED = MatchMessage(
    "selector-match",
    "matching the labels of",
    Severity.NOTE,
    Severity.NOTE,
    _KIND_NOT_KNOWN,
    _KIND_NOT_KNOWN,
)
_BY_NAME = {type_.partition(".")[0].lower(): type_ for type_ in reversed(KINDS)}
# Selectors under these fields select no object that this tool would label.
_NOT_OF_OBJECTS = ("metric", "clusterTrustBundle")
_PARTS = {"matchLabels", "matchExpressions"}
_CLAIMS = [
    CLAIM._replace(immutable=False).under(path) for path in ("volumeClaimTemplate", "volumeClaimTemplates.*")
]
# The fields of a pod spec keep their meaning wherever a custom resource embeds them.
_EMBEDDED = {
    path: selector_field
    for selector_field in (*POD_SPEC, *_CLAIMS)
    for path in expand_braces(selector_field.path)
}
_LAST_STEPS = {path.rpartition(".")[2] for path in _EMBEDDED}


def selector_field_at(path: Path, is_selector: bool) -> SelectorField | None:
    """Return the `SelectorField` that a path's field names suggest, or None if the field selects nothing.

    `is_selector` says whether the value at the path has matchLabels or matchExpressions.
    """
    steps = ["*" if isinstance(step, int) else step for step in path]
    if steps[-1] in _LAST_STEPS:
        for start in range(len(steps)):
            if selector_field := _EMBEDDED.get(".".join(steps[start:])):
                is_other_form = is_selector and selector_field.form is SelectorForm.MAP
                return (
                    selector_field._replace(form=SelectorForm.SELECTOR, message=_NAMED)
                    if is_other_form
                    else selector_field
                )
    names = [step for step in steps if step != "*"]
    if not is_selector or any(name in _NOT_OF_OBJECTS for name in names[-2:]):
        return None
    stem = re.sub("(label)?selectors?$", "", names[-1].lower())
    selects = _BY_NAME.get(stem, UNKNOWN_KIND) if stem != names[-1].lower() else UNKNOWN_KIND
    return SelectorField("", selects, _NAMED if selects else _UNNAMED, scope=from_sibling_selector())


def in_object(
    value: Any, path: Path = (), holder: Json | None = None
) -> Iterator[tuple[SelectorField, Path, Json]]:
    """Yield each selector found in an object, as its `SelectorField`, its path and the map that holds it."""
    is_selector = isinstance(value, dict) and bool(value.keys() & _PARTS)
    if holder is not None and (selector_field := selector_field_at(path, is_selector)):
        yield selector_field, path, holder
    elif isinstance(value, dict):
        for key, member in value.items():
            if key not in ("metadata", "status", "openAPIV3Schema") and "." not in key and "[" not in key:
                yield from in_object(member, (*path, key), value)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from in_object(item, (*path, index), holder)


def in_schemas(document: Json) -> dict[str, list[str] | None]:
    """Return the types that each type in an OpenAPI document can select, or None where a schema is open.

    An open schema preserves unknown fields and declares none, so it does not say what the type selects.
    """
    schemas: Json = dig(document, "components.schemas") or {}
    found: dict[str, list[str] | None] = {}
    for schema in schemas.values():
        for kind in list_at(schema, "x-kubernetes-group-version-kind")[:1]:
            spec = dig(schema, "properties.spec") or schema
            is_open = spec.get("x-kubernetes-preserve-unknown-fields") and not spec.get("properties")
            selects = sorted(set(_in_schema(schema, (), schemas, frozenset())))
            found[f"{kind['kind']}.{kind['group']}"] = None if is_open else selects
    return found


def _in_schema(schema: Json, path: Path, schemas: Json, followed: frozenset[str]) -> Iterator[str]:
    """Yield the type that each selector in a schema selects. `followed` guards against `$ref` cycles."""
    if reference := dig(next(iter(list_at(schema, "allOf")), schema), "$ref") or schema.get("$ref"):
        if reference not in followed:
            yield from _in_schema(
                schemas.get(reference.rpartition("/")[2], {}), path, schemas, followed | {reference}
            )
        return
    properties = schema.get("properties") or {}
    if path and (selector_field := selector_field_at(path, bool(properties.keys() & _PARTS))):
        yield selector_field.selects
        return
    for name, member in properties.items():
        if name not in ("metadata", "status"):
            yield from _in_schema(member, (*path, name), schemas, followed)
    for step, field in ((0, "items"), ("any", "additionalProperties")):
        if isinstance(schema.get(field), dict):
            yield from _in_schema(schema[field], (*path, step), schemas, followed)
