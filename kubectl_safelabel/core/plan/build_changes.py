"""Finding where a kustomize build changes in more, or less, than the label edits that were asked for."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from kubectl_safelabel.core.kinds.recognition import is_flat_map, names_a_key, part_named_by
from kubectl_safelabel.core.objects import Json, Labels, Path, field_of, key_named, members_of
from kubectl_safelabel.core.report.rows import MovedKey, Row
from kubectl_safelabel.core.selection.key_fields import selections_by_field


class AskedEdits:
    """The changes to labels and selectors that some rows make in source files, and so may make in a build."""

    def __init__(self, rows: Iterable[Row]) -> None:
        self._moves: dict[str, set[MovedKey]] = {}
        self._values: set[tuple[str, str | None]] = set()
        for row in rows:
            if row.moved:
                self._moves.setdefault(row.key, set()).add(row.moved)
            else:
                self._values.add((row.key, row.requested))
        self.renames = {move for moves in self._moves.values() for move in moves if move.is_rename}

    def rename_of(self, key: str) -> MovedKey | None:
        return next((move for move in self._moves.get(key, ()) if move.is_rename), None)

    def other_changes(self, before: Json, after: Json) -> Iterator[Path]:
        """Yield the path of each difference between two builds of an object that the edits do not explain."""
        if before != after:
            yield from self._differences(before, after, (), selections_by_field(before).keys())

    def unrenamed(self, value: Any, for_parts: Container[str], path: Path = ()) -> Iterator[Path]:
        """Yield the path of each old key that a built object still has in these parts."""
        if is_flat_map(value) and part_named_by(path) in for_parts:
            yield from ((*path, move.old) for move in self.renames if move.is_left_in(value))
        elif isinstance(value, dict | list) and path[-1:] != ("openAPIV3Schema",):
            for step, member in members_of(value):
                yield from self.unrenamed(member, for_parts, (*path, step))
        elif "selectors" in for_parts and names_a_key(path):
            yield from (path for move in self.renames if move.is_left_in({str(value): ""}))

    def _differences(self, old: Any, new: Any, path: Path, key_fields: Container[str]) -> Iterator[Path]:
        if old == new:
            return
        if {type(old), type(new)} <= {dict, type(None)}:
            old, new = old or {}, new or {}
            holds_labels = is_flat_map(old | new) and (part_named_by(path) or field_of(path) in key_fields)
            for key in old | new:
                if not holds_labels:
                    yield from self._differences(old.get(key), new.get(key), (*path, key), key_fields)
                elif old.get(key) != new.get(key) and not self._explains(key, old, new):
                    yield (*path, key)
        elif path[-1:] == ("values",) and self._explains_values(old, new):
            return
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                yield from self._differences(*pair, (*path, index), key_fields)
        elif not (
            (names_a_key(path) or field_of(path) in key_fields)
            and any(
                (key_named(str(old)), key_named(str(new))) == (move.old, move.new) for move in self.renames
            )
        ):
            yield path

    def _explains(self, key: str, old: Labels, new: Labels) -> bool:
        return (key, new.get(key)) in self._values or any(
            move.leads_from(old, new) for move in self._moves.get(key, ())
        )

    def _explains_values(self, old: Any, new: Any) -> bool:
        """Return True if the renames turn the old values of an expression into the new ones."""
        if not (isinstance(old, list) and isinstance(new, list)):
            return False
        moves = [move for move in self.renames if move.new_value is not None]
        becomes = {
            value: to
            for value in map(str, old)
            for move in moves
            if (to := move.value_for(value)) is not None
        }
        return {becomes.get(value, value) for value in map(str, old)} == set(map(str, new))
