"""Copying, renaming and removing a label key in kustomize's configuration, as a migration's steps do.

A copy makes kustomize do to the new key whatever it does to the old one. In a map that is one more entry.
In a JSON patch it is one more operation, and in a replacement one more field path.

`commonLabels` and its like write labels and selectors at once, which a migration must keep apart. So the new
key goes into a *companion*: a further `labels` entry, or `LabelTransformer`, that writes labels alone. To
move the selectors, the two swap their keys. Removing the old key then removes the companion.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Json, Path, at, dig, labels_at, list_at, replaced_at
from kubectl_safelabel.manifests.kustomize.key_fields import KeyField, Renames, Syntax, renamed
from kubectl_safelabel.manifests.parsing import documents
from kubectl_safelabel.manifests.splice import document_changes, spliced
from kubectl_safelabel.manifests.yaml_reader import all_spans


class Action(Enum):
    """What to do to the old keys in a field."""

    COPY = auto()
    RENAME = auto()
    REMOVE = auto()
    MARK = auto()  # Write the new key wherever the field writes, so that a trial build shows where that is.


class Rewrite(NamedTuple):
    """A change to one field."""

    document: Path  # The document's number in its file and, for an item of a List, the item's path.
    key_field: KeyField
    action: Action
    renames: Renames
    companion: Json | None = None  # If the field needs a companion, that entry's settings apart from `pairs`.


def rewritten(data: list[Any], rewrites: Iterable[Rewrite]) -> list[Any]:
    """Return a copy of a file's documents with these changes."""
    by_path: dict[Path, list[Rewrite]] = {}
    for rewrite in rewrites:
        inline = rewrite.key_field.inline
        path = (*rewrite.document, *(inline[0] if inline else rewrite.key_field.path))
        by_path.setdefault(path, []).append(rewrite)
    # Later items go first, because adding or removing an item shifts those after it.
    for path in sorted(by_path, key=lambda path: [(isinstance(s, str), s) for s in path], reverse=True):
        if by_path[path][0].key_field.inline:
            data = replaced_at(data, path, _rewritten_text(at(data, path), by_path[path]))
        else:
            data = _rewritten_field(data, path, by_path[path][0])
    return data


def swapped_keys(rewrites: Iterable[Rewrite]) -> dict[str, str]:
    """Return the keys that take each other's place in the text, in both directions."""
    keys = {old: new for rewrite in rewrites for old, (new, _) in rewrite.renames.items()}
    return {new: old for old, new in keys.items()} | keys


def _rewritten_text(text: str, rewrites: list[Rewrite]) -> str:
    """Return the text of an inline patch or transformer with these changes."""
    parsed = list(documents(text, "", all_spans))
    inner = [
        rewrite._replace(document=inline[1:], key_field=rewrite.key_field._replace(inline=None))
        for rewrite in rewrites
        if (inline := rewrite.key_field.inline)
    ]
    planned = rewritten([document.data for document in parsed], inner)
    return spliced(text, document_changes(text, parsed, planned, swapped_keys(inner)))


def _rewritten_field(data: Any, path: Path, rewrite: Rewrite) -> Any:
    syntax, action = rewrite.key_field.syntax, rewrite.action
    if syntax is Syntax.MAP:
        return _in_map(data, path, rewrite)
    if syntax is Syntax.POINTER:
        return _in_operation(data, path, rewrite)
    new = renamed(syntax, at(data, path), rewrite.renames)
    if syntax is not Syntax.FIELD_PATH or action is Action.RENAME:
        return replaced_at(data, path, new)
    if action is Action.MARK:  # A replacement fails on a field that is missing, unless it may create it.
        target = at(data, path[:-2]) | {"fieldPaths": [new], "options": {"create": True}}
        return _with_item_after(data, path[:-2], target)
    return _with_item_after(data, path, new) if action is Action.COPY else _without(data, path)


def _in_operation(data: Any, path: Path, rewrite: Rewrite) -> Any:
    operation, name = at(data, path[:-1]), str(path[-1])
    if rewrite.action is Action.REMOVE:
        return _without(data, path[:-1])
    pointer = renamed(Syntax.POINTER, operation[name], rewrite.renames)
    if rewrite.action is Action.MARK:
        return _with_item_after(data, path[:-1], {"op": "add", "path": pointer, "value": "x"})
    new = operation | {name: pointer}
    if isinstance(operation.get("value"), str):
        ((_, new["value"]),) = rewrite.renames.values()
    if rewrite.action is Action.RENAME:
        return replaced_at(data, path[:-1], new)
    return _with_item_after(data, path[:-1], new)


def _in_map(data: Any, path: Path, rewrite: Rewrite) -> Any:
    held = at(data, path)
    old = {key: held[key] for key in rewrite.renames}
    new = renamed(Syntax.MAP, old, rewrite.renames)
    rest = {key: value for key, value in held.items() if key not in old}
    match rewrite.action:
        case Action.MARK:
            return replaced_at(data, path, held | dict.fromkeys(new, "x"))
        case Action.COPY if rewrite.companion is None or new.keys() <= held.keys():
            return replaced_at(data, path, held | new)
        case Action.COPY:
            return _with_companion(data, path, rewrite, new, instead_of=new)
        case Action.RENAME if rewrite.companion is None:
            return replaced_at(data, path, rest | new)
        case Action.RENAME:
            return _with_companion(replaced_at(data, path, rest | new), path, rewrite, old, instead_of=new)
    is_later_transformer = len(path) == 2 and path[0] != 0 and _is_transformer(at(data, path[:-1]))
    if not rest and (path[-1] == "pairs" or is_later_transformer):
        return _without(data, path[:-1])
    return replaced_at(data, path, rest)


def _with_companion(data: Any, path: Path, rewrite: Rewrite, labels: Json, instead_of: Json) -> Any:
    """Return the documents with these labels in the companion of the map at the path.

    A companion that holds `instead_of` is used, and otherwise one is added. It stands where kustomize applies
    it next to the map, so that both win over the same other entries.
    """
    holder, settings = at(data, path[:-1]), rewrite.companion or {}
    if path[-1] == "commonLabels":  # kustomize applies these after every entry of `labels`.
        siblings, name, index = (*path[:-1], "labels"), "pairs", len(list_at(holder, "labels")) - 1
        companion = {name: labels} | settings
    elif path[-1] == "pairs":
        siblings, name, index = path[:-2], "pairs", int(path[-2])
        companion = {name: labels} | settings
    elif _is_transformer(holder) and isinstance(path[-2], int):
        siblings, name, index = path[:-2], "labels", path[-2]
        companion = _companion_transformer(holder, labels, list_at(settings, "fields"))
    else:
        return data  # The build will show that the step has not reached this field.
    entries = at(data, siblings) or []
    if (existing := companion | {name: instead_of}) in entries:
        return replaced_at(data, (*siblings, entries.index(existing), name), labels)
    return replaced_at(data, siblings, [*entries[: index + 1], companion, *entries[index + 1 :]])


def _companion_transformer(transformer: Json, labels: Json, templates: list[Json]) -> Json:
    """Return a transformer that puts these labels on the same objects, and on these templates."""
    on_objects = [
        spec for spec in list_at(transformer, "fieldSpecs") if dig(spec, "path") == "metadata/labels"
    ]
    name = f"{labels_at(transformer, 'metadata').get('name')}-migrating"
    return transformer | {"metadata": {"name": name}, "labels": labels, "fieldSpecs": on_objects + templates}


def _is_transformer(data: Any) -> bool:
    return bool(dig(data, "kind") == "LabelTransformer")


def _with_item_after(data: Any, path: Path, item: Any) -> Any:
    """Return the documents with an item after the one at the path, unless the list has it further on."""
    items, index = at(data, path[:-1]), int(path[-1]) + 1
    if item in items[index:]:
        return data
    return replaced_at(data, path[:-1], [*items[:index], item, *items[index:]])


def _without(data: Any, path: Path) -> Any:
    """Return the documents without the item at the path, and without a named list that this empties."""
    items = [item for index, item in enumerate(at(data, path[:-1])) if index != path[-1]]
    if items or len(path) < 2 or isinstance(path[-2], int):
        return replaced_at(data, path[:-1], items)
    rest = {key: value for key, value in at(data, path[:-2]).items() if key != path[-2]}
    return replaced_at(data, path[:-2], rest)
