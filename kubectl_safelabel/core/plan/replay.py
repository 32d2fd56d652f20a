"""The edits that apply or undo a saved report. Each edit expects its label to have a certain value."""

from collections.abc import Iterable

from kubectl_safelabel.core.kinds.known_kinds import NAMESPACE, is_built_in
from kubectl_safelabel.core.kinds.names import name_problem, unusable_name_problem
from kubectl_safelabel.core.kinds.propagation import SELECTORS, is_selector_field
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.plan.past_runs import damaged
from kubectl_safelabel.core.report.outcomes import PastRun
from kubectl_safelabel.core.report.rows import REFUSED, Expected, MovedKey, Result, State
from kubectl_safelabel.core.selection.selections import selector_fields_of

Edits = dict[Ref, dict[tuple[str, str], Edit]]  # The edits of each object, by field and key.


def planned(past: PastRun) -> Edits:
    """Return the edits that a saved dry run would have made. A row that it refused stays refused."""
    edits: Edits = {}
    for number, row in enumerate(past.report.rows, 1):
        if not (row.object and row.object.uid) or (row.result is Result.SKIPPED and row.as_asked):
            continue
        edit = Edit(row.key, row.requested, field=row.field, expected=Expected(row.before), moved=row.moved)
        if row.result in REFUSED:
            edit = edit._replace(problem=Problem(f"refused in the plan: {row.reason}"))
        elif row.result is Result.NOT_FOUND and (row.moved or row.key.endswith("*")):
            edit = edit._replace(is_placeholder=True, expected=None)
        elif row.requested is not None and row.moved and not row.moved.is_rename:
            edit = edit._replace(source=row.moved.old)
        _add(edits, row.object, edit, past, f"result {number}")
    return edits


def reversals(runs: Iterable[PastRun]) -> Edits:
    """Return the edits that restore the labels as they were before these runs, given newest first."""
    edits: Edits = {}
    for past in runs:
        for number, row in enumerate(past.report.rows, 1):
            # A write with an unknown result, which is all that a killed run records, either stored the
            # requested value or changed nothing.
            left = row.requested if row.state is State.SENT else row.stored
            if row.before != left:
                edit = Edit(
                    row.key,
                    row.before,
                    field=row.field,
                    expected=Expected(left),
                    moved=_reversed(row.moved),
                )
                _add(edits, row.object, edit, past, f"result {number}")
        for ref, field, key, before, after in past.report.also_changed:
            edit = Edit(key, before, field=field, expected=Expected(after), optional=True)
            _add(edits, ref, edit, past, "alsoChanged")
    return edits


def leftovers(past: PastRun) -> Edits:
    """Return the edits that an unfinished undo did not make."""
    edits: Edits = {}
    for number, row in enumerate(past.report.rows, 1):
        if not row.as_asked and (expected := row.expected):
            if row.state is State.SETTLED and row.changed:  # Admission stored another value.
                expected = Expected(row.stored)
            edit = Edit(row.key, row.requested, field=row.field, expected=expected, moved=row.moved)
            _add(edits, row.object, edit, past, f"result {number}")
    return edits


def _reversed(moved: MovedKey | None) -> MovedKey | None:
    """Return the rename that undoes this one. Undoing a copy only removes the new key."""
    if not (moved and moved.is_rename):
        return None
    return MovedKey(
        old=moved.new, new=moved.old, is_rename=True, old_value=moved.new_value, new_value=moved.old_value
    )


def _add(edits: Edits, ref: Ref | None, edit: Edit, past: PastRun, where: str) -> None:
    """Add the edit. If a newer run edited the same label, keep that edit and change only its value."""
    if not (ref and _is_label_of(ref, edit.field)):
        raise damaged(past.file, f"{where} is malformed")
    object_edits = edits.setdefault(ref, {})
    newer = object_edits.get((edit.field, edit.key))
    object_edits[edit.field, edit.key] = newer._replace(value=edit.value) if newer else edit


def _is_label_of(ref: Ref, field: str) -> bool:
    """Return True if the reference is valid and the field can hold labels or a selector.

    This keeps a saved report from making the run write any other field.
    """
    is_object = (
        ref.uid
        and not unusable_name_problem(ref.name)
        and not (ref.namespace is not None and name_problem(NAMESPACE, ref.namespace))
    )
    # Whether the field really is a selector is checked after the object has been read.
    may_select = selector_fields_of(ref.type) or not is_built_in(ref.group)
    return bool(is_object and (may_select or field == SELECTORS or not is_selector_field(field)))
