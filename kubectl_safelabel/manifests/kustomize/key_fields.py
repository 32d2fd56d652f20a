"""The fields in which kustomize's configuration names label keys, and how to rename a key in each."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.recognition import (
    is_flat_map,
    is_kustomization,
    is_object,
    names_a_key,
    part_named_by,
)
from kubectl_safelabel.core.objects import (
    NO_VALUE,
    Json,
    Labels,
    Path,
    at,
    dig,
    field_of,
    key_named,
    list_at,
    members_of,
    replaced_at,
)
from kubectl_safelabel.core.report.errors import ReportedError
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.splice import Splice, Splicer, spliced
from kubectl_safelabel.manifests.yaml_reader import all_spans

# The new key and value for each old key. A field that names only a key ignores the value.
Renames = Mapping[str, tuple[str, str]]

_SELF, _SELECTORS = frozenset(["self"]), frozenset(["selectors"])
_INLINE = ("patch", "patches", "jsonOp", "patchesStrategicMerge")
_FIELD_PATH_STEP = re.compile(r"\[[^\]]*\]|(?:\\.|[^.\[])+")
# One requirement of a selector in the syntax of -l: its key and, if it is an equality, its value.
_REQUIREMENT = re.compile(
    r"([\w./-]+)(?:(\s*==?\s*)([\w.-]*)|\s*(?:!=|[<>])\s*[\w.-]*|\s+(?:not)?in\s*\([^)]*\))?"
)


class Syntax(Enum):
    """How a field writes label keys."""

    MAP = auto()
    KEY = auto()
    SELECTOR = auto()  # `team=pay,!debug`
    POINTER = auto()  # `/metadata/labels/example.com~1team`
    FIELD_PATH = auto()  # `metadata.labels.[example.com/team]`


class KeyField(NamedTuple):
    """One field that names label keys."""

    path: Path
    syntax: Syntax
    for_parts: frozenset[str]  # The values of --for under which its keys are renamed.
    labels: Labels  # Its keys, each with its value or with "".
    # If the field is inside an inline patch: the path of that text, and the document's number in the text.
    inline: tuple[Path, int] | None = None
    operation: Json | None = None  # The operation of a JSON patch, if the field is its `path` or `from`.

    @property
    def only_reads(self) -> bool:
        """Return True if kustomize looks the key up here while it builds, and does not set or remove it."""
        if self.operation:
            is_source = self.path[-1] == "from"
            return bool(self.operation["op"] == ("copy" if is_source else "test"))
        is_source = self.syntax is Syntax.FIELD_PATH and isinstance(self.path[-1], str)
        return is_source or self.syntax is Syntax.SELECTOR

    @property
    def field(self) -> str:
        """Return the field's name, such as `patches[0].patch.metadata.labels`."""
        outer, number = self.inline or ((), 0)
        return field_of((*outer, *([number] if number else []), *self.path))


def key_fields_in(data: Any) -> Iterator[KeyField]:
    """Yield the fields that name label keys in a kustomization, a transformer, a patch or a replacement."""
    is_merge_patch = isinstance(data, dict) and {"metadata", "spec"} & data.keys() and not _is_own(data)
    key_fields = _in_patch(data, path=(), in_object=()) if is_merge_patch else _in_config(data, ())
    return (found for found in key_fields if found.labels)


def with_renames(data: Any, renames: Sequence[tuple[KeyField, Renames]]) -> Any:
    """Return a copy of the document with the keys in these fields renamed."""
    inline: dict[Path, list[tuple[int, KeyField, Renames]]] = {}
    for key_field, field_renames in renames:
        if key_field.inline:
            path, number = key_field.inline
            inline.setdefault(path, []).append((number, key_field._replace(inline=None), field_renames))
        else:
            data = replaced_at(
                data, key_field.path, renamed(key_field.syntax, at(data, key_field.path), field_renames)
            )
    for path, inner in inline.items():
        text, splices = at(data, path), list[Splice]()
        for number, document in enumerate(documents(text, "", all_spans)):
            wanted = [
                (key_field, field_renames) for holder, key_field, field_renames in inner if holder == number
            ]
            keys = {old: new for _, field_renames in wanted for old, (new, _) in field_renames.items()}
            new = with_renames(document.data, wanted)
            splices += Splicer(document.layout, keys).changes((), document.data, new) if wanted else ()
        data = replaced_at(data, path, spliced(text, splices))
    return data


def _is_own(data: Json) -> bool:
    """Return True if the document is a kustomization, which may leave out its type, or a transformer."""
    return (
        is_kustomization(data)
        if is_object(data)
        else not data.keys().isdisjoint({"resources", "bases", "patches"})
    )


def _in_config(value: Any, path: Path) -> Iterator[KeyField]:
    name = next((step for step in reversed(path) if isinstance(step, str)), "")
    if isinstance(value, dict) and "op" in value and isinstance(value.get("path"), str):
        yield from _in_operation(value, path)
    elif isinstance(value, dict) and name != "metadata":
        for step, member in value.items():
            if step in ("commonLabels", "pairs", "labels") and is_flat_map(member):
                yield KeyField((*path, step), Syntax.MAP, _parts_reached(step, value), _as_labels(member))
            else:
                yield from _in_config(member, (*path, step))
    elif isinstance(value, list):
        yield from (found for index, item in enumerate(value) for found in _in_config(item, (*path, index)))
    elif isinstance(value, str):
        yield from _in_text(name, value, path)


def _in_text(name: str, text: str, path: Path) -> Iterator[KeyField]:
    if name == "labelSelector":  # It reads the objects' own labels, so it must be renamed along with those.
        yield KeyField(
            path, Syntax.SELECTOR, _SELF, {found[1]: found[3] or "" for found in _REQUIREMENT.finditer(text)}
        )
    elif name.lower() in ("fieldpath", "fieldpaths"):
        yield from _at_end_of(_field_path_steps(text), path, Syntax.FIELD_PATH)
    elif name in (*_INLINE, "transformers", "generators") and ":" in text:
        with contextlib.suppress(ReportedError):  # kustomize reports a patch that does not parse.
            for number, document in enumerate(list(documents(text, ""))):
                inner = key_fields_in(document.data)
                yield from (found._replace(inline=(path, number)) for found in inner if not found.inline)


def _parts_reached(name: str, holder: Json) -> frozenset[str]:
    """Return the parts of an object on which kustomize puts the labels from this field."""
    if name == "commonLabels" or holder.get("includeSelectors"):
        return _SELF | {"pods", "selectors"}
    specs = [*list_at(holder, "fields"), *list_at(holder, "fieldSpecs")]
    paths = (tuple(str(dig(spec, "path")).replace("[]", "").split("/")) for spec in specs)
    implied_parts = (
        [] if "fieldSpecs" in holder else ["self", "pods"] if holder.get("includeTemplates") else ["self"]
    )
    return frozenset([*implied_parts, *(part_named_by(path) or "selectors" for path in paths)])


def _in_operation(operation: Json, path: Path) -> Iterator[KeyField]:
    for name in ("from", "path"):
        pointers = _at_end_of(_pointer_steps(str(operation.get(name, ""))), (*path, name), Syntax.POINTER)
        yield from (pointer._replace(operation=operation) for pointer in pointers)
    yield from _in_patch(operation.get("value"), (*path, "value"), _pointer_steps(operation["path"]))


def _in_patch(value: Any, path: Path, in_object: Path) -> Iterator[KeyField]:
    """Yield the key fields in a piece of an object. `in_object` is where the piece will be in the object."""
    if is_flat_map(value) and (part := part_named_by(in_object)):
        yield KeyField(path, Syntax.MAP, frozenset([part]), _as_labels(value))
    elif isinstance(value, str) and names_a_key(in_object):
        yield KeyField(path, Syntax.KEY, _SELECTORS, {value: ""})
    elif isinstance(value, str) and in_object[-2:] == ("fieldRef", "fieldPath") and key_named(value) != value:
        yield KeyField(path, Syntax.KEY, _SELECTORS, {key_named(value): ""})
    elif isinstance(value, dict | list):
        for step, member in members_of(value):
            yield from _in_patch(member, (*path, step), (*in_object, step))


def _at_end_of(steps: Path, path: Path, syntax: Syntax) -> Iterator[KeyField]:
    """Yield the field at `path` if the steps that it spells out end in a label key."""
    if (part := part_named_by(steps[:-1])) and steps[-1] not in ("matchLabels", "matchExpressions"):
        yield KeyField(path, syntax, frozenset([part]), {str(steps[-1]): ""})


def _pointer_steps(pointer: str) -> Path:
    steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
    return tuple(0 if step == "-" or step.isdecimal() else step for step in steps)


def _field_path_steps(text: str) -> Path:
    return tuple(step.strip("[]'\"").replace("\\.", ".") for step in _FIELD_PATH_STEP.findall(text))


def _as_labels(members: Json) -> Labels:
    return {key: NO_VALUE if value is None else str(value) for key, value in members.items()}


def renamed(syntax: Syntax, value: Any, renames: Renames) -> Any:
    """Return a field's value with these keys renamed."""
    old, (new, _) = next(iter(renames.items()))
    match syntax:
        case Syntax.MAP:
            labels = _as_labels(value)
            kept = {key: member for key, member in value.items() if key not in renames}
            # A value that does not change keeps its type, so that a patch's null stays null.
            return kept | {
                to: value[key] if text == labels[key] else text for key, (to, text) in renames.items()
            }
        case Syntax.SELECTOR:
            return _REQUIREMENT.sub(lambda found: _renamed_requirement(found, renames), value)
        case Syntax.POINTER:
            return f"{value.rpartition('/')[0]}/{new.replace('/', '~1')}"
        case Syntax.FIELD_PATH:
            head = value[: list(_FIELD_PATH_STEP.finditer(value))[-1].start()].rstrip(".")
            return f"{head}.[{new}]" if "." in new or new.isdecimal() else f"{head}.{new}"
    head, _, tail = value.rpartition(old)
    return head + new + tail


def _renamed_requirement(found: re.Match[str], renames: Renames) -> str:
    if found[1] not in renames:
        return found[0]
    key, value = renames[found[1]]
    return key + (found[2] + value if found[2] else found[0].removeprefix(found[1]))
