"""What the OpenAPI schema of a custom kind says: which selectors it has, and which fields cannot change."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import is_built_in
from kubectl_safelabel.core.kinds.path_tree import expand_braces
from kubectl_safelabel.core.objects import Json, Path, dig, labels_at, list_at
from kubectl_safelabel.core.selection import shapes
from kubectl_safelabel.core.selection.selections import selector_fields_of
from kubectl_safelabel.core.selection.selector_fields import UNKNOWN_KIND

RULES_VERSION = 2  # Increase this whenever `in_document` changes its results, to invalidate cached results.

_DEFINITION = "CustomResourceDefinition.apiextensions.k8s.io"
_UNCHANGED = re.compile(r"self((?:\.\w+)*)==oldSelf\1|oldSelf((?:\.\w+)*)==self\2")


class KindSchema(NamedTuple):
    """The selectors that a custom kind has beside those in the tables, and its immutable fields."""

    embedded: Sequence[str] = ()  # The types that the fields of its pod specs and claims select.
    selector_names: Sequence[str] = ()  # The names of its other selectors' fields.
    has_namespace_selector: bool = False  # Whether one of those may say that it looks in other namespaces.
    is_open: bool = False  # Whether it declares no fields, so that its objects may hold any selector.
    immutable: Sequence[str] = ()  # Dotted paths, in which "*" means every item of a list.

    @property
    def may_select(self) -> bool:
        return bool(self.is_open or self.embedded or self.selector_names)

    def reach(self, group: str, picked: str, types: frozenset[str]) -> tuple[bool, bool]:
        """Return whether the kind can select the type `picked`, and whether in other namespaces too."""
        named = {shapes.type_named_by(name, group, types) for name in self.selector_names}
        by_name = bool(named & {picked, UNKNOWN_KIND})
        is_custom = picked in named and not is_built_in(picked.partition(".")[2])
        is_far = self.has_namespace_selector or is_custom or shapes.is_related(group, picked)
        return by_name or picked in self.embedded, by_name and is_far


ANY_SELECTOR = KindSchema(selector_names=("selector",), has_namespace_selector=True)


def in_document(document: Json) -> dict[str, KindSchema]:
    """Return the schema of each type in an OpenAPI document from the server."""
    schemas: Json = dig(document, "components.schemas") or {}
    return {
        type_: _summary(type_, schema, schemas)
        for schema in schemas.values()
        for kind in list_at(schema, "x-kubernetes-group-version-kind")[:1]
        if (type_ := f"{kind['kind']}.{kind['group']}")
    }


def in_files(by_type: Mapping[str, list[Json]]) -> dict[str, KindSchema]:
    """Return a schema for each custom type among these objects, with what a CRD among them holds fixed."""
    found = {type_: ANY_SELECTOR for type_ in by_type if not is_built_in(type_.partition(".")[2])}
    for body in by_type.get(_DEFINITION, ()):
        type_ = f"{dig(body, 'spec.names.kind')}.{dig(body, 'spec.group')}"
        if type_ in found:
            for version in list_at(body, "spec.versions"):
                fixed = _summary(type_, labels_at(version, "schema.openAPIV3Schema"), {}).immutable
                found[type_] = ANY_SELECTOR._replace(immutable=(*found[type_].immutable, *fixed))
    return found


def _summary(type_: str, schema: Json, schemas: Json) -> KindSchema:
    known = {path for listed_field in selector_fields_of(type_) for path in expand_braces(listed_field.path)}
    embedded, names, immutable, is_far = set[str](), set[str](), list[str](), False
    for path, field, holder in _fields(schema, (), {}, schemas, frozenset()):
        dotted = ".".join("*" if step == 0 else str(step) for step in path)
        for validation in list_at(field, "x-kubernetes-validations"):
            if found := _UNCHANGED.fullmatch(re.sub(r"\s", "", str(dig(validation, "rule")))):
                immutable.append((dotted + (found[1] or found[2] or "")).lstrip("."))
        if not path or dotted in known:
            continue
        is_selector = bool(labels_at(field, "properties").keys() & shapes.SELECTOR_PARTS)
        if selector_field := shapes.embedded_field(path, is_selector):
            embedded.add(selector_field.selects)
        elif is_selector and (name := shapes.selector_name(path, _has_pod_template(holder))):
            names.add(name)
            is_far |= any(sibling in holder for sibling in shapes.namespace_fields(name))
    spec: Json = labels_at(schema, "properties.spec") or schema
    is_open = bool(spec.get("x-kubernetes-preserve-unknown-fields") and not spec.get("properties"))
    return KindSchema(sorted(embedded), sorted(names), is_far, is_open, immutable)


def _has_pod_template(properties: Json) -> bool:
    return bool(dig(properties, "template.properties.spec.properties.containers"))


def _fields(
    schema: Json, path: Path, holder: Json, schemas: Json, followed: frozenset[str]
) -> Iterator[tuple[Path, Json, Json]]:
    """Yield each field's path, its schema and its siblings' schemas. `followed` guards against cycles."""
    if reference := dig(next(iter(list_at(schema, "allOf")), schema), "$ref") or schema.get("$ref"):
        if reference not in followed:
            target = schemas.get(str(reference).rpartition("/")[2], {})
            yield from _fields(target, path, holder, schemas, followed | {str(reference)})
        return
    yield path, schema, holder
    properties: Json = labels_at(schema, "properties")
    for name, member in properties.items():
        if name not in ("metadata", "status") and isinstance(member, dict):
            yield from _fields(member, (*path, name), properties, schemas, followed)
    for step, keyword in ((0, "items"), ("any", "additionalProperties")):
        if isinstance(schema.get(keyword), dict):
            yield from _fields(schema[keyword], (*path, step), holder, schemas, followed)
