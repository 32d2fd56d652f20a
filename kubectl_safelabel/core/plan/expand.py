"""Expansion of intents into the edits of one object, after the object has been read."""

from collections.abc import Iterator, Sequence

from kubectl_safelabel.core.kinds.propagation import SELECTORS, TEMPLATE_FIELDS, label_maps
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.labels.key_moves import Intent, KeyMove, reconciled
from kubectl_safelabel.core.labels.syntax import key_problem
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Labels, keys_at, labels_at, type_in
from kubectl_safelabel.core.report.rows import MovedKey
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import quoted


def expand(intents: Sequence[Intent], body: Json, on_cluster: bool = True) -> list[Edit]:
    """Return one edit for each label of this object that the edits, copies and renames affect."""
    edits: list[Edit] = []
    for intent in reconciled(intents) if len(intents) > 1 else intents:
        if isinstance(intent, Edit):
            edits.append(intent)
        elif intent.problem:
            edits.append(placeholder_edit(intent))
        elif intent.field != SELECTORS:
            edits += _of_labels(intent, labels_at(body, intent.field)) or [placeholder_edit(intent)]
            edits += _of_other_templates(intent, body, on_cluster)
        elif found := list(_of_selectors(intent, body)):
            edits += found
        elif all(other.field == SELECTORS for other in intents):
            edits.append(placeholder_edit(intent))
    return edits


def placeholder_edit(intent: Intent) -> Edit:
    """Return an edit that writes nothing, to report a copy, rename or prefix removal as one row.

    This is for a request that is invalid or matches no key. A single-label edit is returned unchanged.
    """
    if isinstance(intent, Edit):
        return intent
    return Edit(
        intent.old,
        None,
        intent.problem,
        line=intent.line,
        field=intent.field,
        moved=MovedKey(intent.old, intent.new, intent.removes) if intent.new else None,
        is_placeholder=True,
    )


def _of_labels(move: KeyMove, labels: Labels) -> list[Edit]:
    return [edit for key in move.among(labels) for edit in _edits(move, key, move.new_key(key), labels[key])]


def _of_other_templates(move: KeyMove, body: Json, on_cluster: bool) -> Iterator[Edit]:
    """Yield the edits that carry a pod template's copy or rename over to job and claim templates.

    An immutable template is left alone, except by a rename in a file, which would otherwise be incomplete.
    """
    if not (body and move.new and move.field == TEMPLATE_FIELDS.get(type_in(body))):
        return
    from kubectl_safelabel.core.selection.immutable import is_immutable

    for field in label_maps(body):
        if field not in (OWN_LABELS, move.field) and (
            (move.is_rename and not on_cluster) or not is_immutable(body, field)
        ):
            yield from _of_labels(move._replace(field=field), labels_at(body, field))


def _edits(move: KeyMove, key: str, new: str | None, value: str, written_as: str = "") -> Iterator[Edit]:
    """Yield the edits that move one key: setting the new key, removing the old key, or both.

    `written_as` is a prefix that the selector puts before each key, such as Cilium's `k8s:`.
    """
    moved = MovedKey(key, new, move.removes) if new else None
    shared = Edit("", None, line=move.line, field=move.field, moved=moved)
    if new is not None:
        # A file or a custom resource can hold something that no server would accept as a label.
        reason = key_problem(new) or (
            None if type(value) is str else f"the value of {quoted(key)} is not a string: quote it"
        )
        problem = Problem(reason) if reason else None
        yield shared._replace(
            key=written_as + new, value=str(value), problem=problem, source=written_as + key
        )
    if move.removes:
        yield shared._replace(key=written_as + key)


def _of_selectors(move: KeyMove, body: Json) -> Iterator[Edit]:
    """Yield the edits that rename the move's keys in each of the object's selectors."""
    from kubectl_safelabel.core.selection.key_fields import selections_by_field

    for field, selections in selections_by_field(body).items() if body else ():
        for written, value in keys_at(body, field).items():
            for selection in selections:
                key = (selection.selector_field.dialect or str)(written)
                if key and move.covers(key) and (new := move.new_key(key)):
                    edits = _edits(move._replace(field=field), key, new, value, written.removesuffix(key))
                    problem = _holds_already(selection.selector, key, new)
                    yield from (edit._replace(problem=edit.problem or problem) for edit in edits)
                    break


def _holds_already(selector: Selector, old: str, new: str) -> Problem | None:
    """Return why a selector's key cannot be renamed, if it has the new key with another condition."""
    asks_old, asks_new = ({r[1:] for r in selector.requirements if r.key == key} for key in (old, new))
    if asks_new and asks_new != asks_old:
        return Problem(f"this selector already holds {quoted(new)} with another value: edit it by hand")
    return None
