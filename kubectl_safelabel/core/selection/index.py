"""An index of selections by label key, so that the cost of a check depends on the size of the change."""

from collections.abc import Hashable, Iterable, Iterator

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.selection.selections import Selection, selections
from kubectl_safelabel.core.selection.selectors import is_pattern


class SelectionIndex:
    """The selectors in some objects, indexed by label key. Selectors that are ORed form one group."""

    def __init__(self, bodies: Iterable[Json], types: frozenset[str] = frozenset()) -> None:
        self._groups: dict[Hashable, list[Selection]] = {}
        self._by_key: dict[str, dict[Hashable, None]] = {}
        for body in bodies:
            for selection in selections(body, types):
                self._groups.setdefault(group := selection.alternatives, []).append(selection)
                for key in selection.selector.keys:
                    self._by_key.setdefault("*" if is_pattern(key) else key, {})[group] = None

    def __iter__(self) -> Iterator[list[Selection]]:
        return iter(self._groups.values())

    def reading(self, keys: Iterable[str]) -> list[list[Selection]]:
        """Return each group of ORed selectors that uses any of these label keys, or a wildcard key."""
        groups = {group: None for key in (*sorted(keys), "*") for group in self._by_key.get(key, ())}
        return [self._groups[group] for group in groups]
