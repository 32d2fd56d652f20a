"""The edits that `--for selectors` makes in one object."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.move_edits import key_edits
from kubectl_safelabel.core.objects import VALUES, Json, dig, keys_at, list_at
from kubectl_safelabel.core.report.rows import Expected, MovedKey
from kubectl_safelabel.core.selection.key_fields import main_selector_map, selections_by_field
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import quoted


def main_selector_edits(edit: Edit, body: Json) -> Iterator[Edit]:
    """Yield the edit of an equality entry in the object's main selector, if it has such a selector."""
    if field := main_selector_map(body):
        expressions = list_at(body, field.replace(".matchLabels", ".matchExpressions"))
        is_in_expression = any(dig(expression, "key") == edit.key for expression in expressions)
        reason = (
            f"{quoted(edit.key)} is in this selector's matchExpressions: use --rename KEY:OLD=KEY:NEW there"
        )
        yield edit._replace(field=field, problem=Problem(reason) if is_in_expression else None)


def selector_renames(move: KeyMove, body: Json, together: Sequence[KeyMove] = ()) -> Iterator[Edit]:
    """Yield the edits that make a rename in each of the object's selectors.

    The moves in `together` are made in the same run, and may take other values of the same expression.
    """
    for field, selections in selections_by_field(body).items():
        is_values, here = field.endswith(VALUES), move._replace(field=field)
        # A move of values reaches an expression through its values, and any other through its key.
        if is_values != move.has_values and not isinstance(dig(body, field), dict):
            continue
        for written, value in keys_at(body, field).items():
            readings = (
                (candidate, (candidate.selector_field.dialect or str)(written)) for candidate in selections
            )
            selection, key = next(
                ((candidate, key) for candidate, key in readings if key and move.covers(key)), (None, None)
            )
            if not (selection and key):
                continue
            prefix = written.removesuffix(key)
            problem = _holds_already(selection.selector, move.of_key(key))
            if is_values:
                edits = _of_expression(here, together or [move], key, value.split(","), prefix)
            else:
                edits = key_edits(here, key, value, prefix) if move.among({key: value}) else iter(())
            yield from (edit._replace(problem=edit.problem or problem) for edit in edits)


def _of_expression(
    move: KeyMove, together: Sequence[KeyMove], key: str, values: list[str], prefix: str
) -> Iterator[Edit]:
    """Yield the edits that move an expression's values. Its key changes only if all of them go along."""
    moved = move.of_key(key)
    if not any(moved.value_for(value) is not None for value in values):
        return
    alike = [other.of_key(key) for other in together if (other.old, other.new) == (move.old, move.new)]
    new = {value: to for value in values for other in alike if (to := other.value_for(value)) is not None}
    text = ",".join(dict.fromkeys(new.get(value, value) for value in values))
    is_split = moved.new != key and len(new) < len(set(values))
    problem = Problem(f"this expression also lists values that stay under {quoted(key)}: edit it by hand")
    edit = Edit(
        prefix + key, None, problem if is_split else None, line=move.line, field=move.field, moved=moved
    )
    if moved.new == key:
        yield edit._replace(value=text, expected=Expected(",".join(values)))
    else:
        yield edit._replace(key=prefix + moved.new, value=text)
        yield edit._replace(expected=Expected(",".join(values)))


def _holds_already(selector: Selector, moved: MovedKey) -> Problem | None:
    """Return why a selector's key cannot be renamed, if it has the new key with another condition."""
    asks_old, asks_new = (
        {(r.operator, tuple(map(convert, r.values))) for r in selector.requirements if r.key == key}
        for key, convert in ((moved.old, moved.value_for), (moved.new, str))
    )
    if moved.old != moved.new and asks_new and asks_new != asks_old:
        return Problem(f"this selector already holds {quoted(moved.new)} with another value: edit it by hand")
    return None
