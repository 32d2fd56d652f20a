"""The places in an object that hold labels or selectors."""

import functools
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from kubectl_safelabel.core.objects import Json, Path


class Form(Enum):
    LABELS = auto()
    MAP_SELECTOR = auto()  # A plain map, all of which must match.
    SELECTOR = auto()  # matchLabels and matchExpressions.
    NODE_TERM = auto()  # A term of a node affinity.
    REQUIREMENT = auto()  # One key, operator and values.


class Blank(Enum):
    """When a selector that asks for nothing selects everything. Otherwise it selects nothing."""

    NEVER = auto()
    IF_EMPTY = auto()
    IF_EMPTY_OR_MISSING = auto()


class Site(NamedTuple):
    path: str  # Dotted, with "*" for each item of a list.
    form: Form = Form.LABELS
    picks: str = ""  # The kind of object that it selects.
    blank: Blank = Blank.IF_EMPTY

    def under(self, prefix: str) -> "Site":
        return self._replace(path=f"{prefix}.{self.path}")


Tree = dict[str | None, Any]  # The sites' steps, merged. Under None is the site that ends there.


class Sites:
    """Finds many sites in one walk, which follows only the keys that an object has."""

    def __init__(self, *sites: Site) -> None:
        self.all = sites

    def find(self, body: Json, path: Path = ()) -> Iterator[tuple[Site, Path, Any]]:
        return _walk(self._tree, body, path)

    @functools.cached_property
    def _tree(self) -> Tree:
        tree: Tree = {}
        for site in self.all:
            branch = tree
            for step in site.path.split("."):
                branch = branch.setdefault(step, {})
            branch[None] = site
        return tree


def _walk(tree: Tree, value: Any, path: Path) -> Iterator[tuple[Site, Path, Any]]:
    for step, branch in tree.items():
        if step is None:
            yield branch, path, value
        elif step == "*":
            for index, item in enumerate(value if isinstance(value, list) else ()):
                yield from _walk(branch, item, (*path, index))
        elif isinstance(value, dict) and step in value:
            yield from _walk(branch, value[step], (*path, step))
