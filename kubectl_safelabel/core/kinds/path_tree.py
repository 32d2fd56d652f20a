"""A tree of field paths, for finding many fields in an object in one walk."""

import re
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from kubectl_safelabel.core.objects import Json, Path

Value = TypeVar("Value")
# Each key is a step of a path. The key None holds the values of the paths that end at that node.
Tree = dict[str | None, Any]
_CHOICE = re.compile(r"\{([^{}]*)\}")


def expand_braces(pattern: str) -> list[str]:
    """Return the strings that a pattern expands to as in a shell: `a.{b,c}` gives `a.b` and `a.c`."""
    if not (choice := _CHOICE.search(pattern)):
        return [pattern]
    head, tail = pattern[: choice.start()], pattern[choice.end() :]
    return list(
        dict.fromkeys(path for word in choice[1].split(",") for path in expand_braces(head + word + tail))
    )


class PathTree(Generic[Value]):
    """A set of paths, each with a value. A path is dotted, and "*" means every item of a list."""

    def __init__(self, filed: Iterable[tuple[str, Value]]) -> None:
        self._tree: Tree = {}
        for path, value in filed:
            branch = self._tree
            for step in path.split("."):
                branch = branch.setdefault(step, {})
            branch.setdefault(None, []).append(value)

    def find(self, body: Json, or_missing: bool = True) -> list[tuple[Value, Path, Json]]:
        """Return each match in the object as the path's value, the concrete path, and the enclosing map.

        With `or_missing`, a path matches even if its last key is missing from the enclosing map.
        """
        found: list[tuple[Value, Path, Json]] = []
        _walk(self._tree, body, (), body, found, or_missing)
        return found

    def pruned(self, body: Json) -> Json:
        """Return a copy of the object that holds only the fields at the tree's paths."""
        return _prune(self._tree, body) or {}


def _walk(
    tree: Tree, value: Any, path: Path, holder: Json, found: list[tuple[Any, Path, Json]], or_missing: bool
) -> None:
    # This runs for every object of a large run, where nested generators would take three times as long.
    is_map = isinstance(value, dict)
    for step, branch in tree.items():
        if step is None:
            for filed in branch:
                found.append((filed, path, holder))
        elif is_map and step in value and step != "*":
            _walk(branch, value[step], (*path, step), value, found, or_missing)
        elif step == "*":
            if isinstance(value, list):
                for index, item in enumerate(value):
                    _walk(branch, item, (*path, index), holder, found, or_missing)
        elif or_missing and is_map and None in branch:
            for filed in branch[None]:
                found.append((filed, (*path, step), value))


def _prune(tree: Tree, value: Any) -> Any:
    if None in tree:
        return value
    if "*" in tree and isinstance(value, list):
        items = [_prune(tree["*"], item) for item in value]
        return items if any(items) else None
    if not isinstance(value, dict):
        return None
    parts = ((step, _prune(branch, value[step])) for step, branch in tree.items() if step in value)
    return {step: part for step, part in parts if part is not None} or None
