"""The edits that a copy, a rename or a prefix removal makes in one map of labels."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.labels.key_moves import KeyMove
from kubectl_safelabel.core.labels.syntax import key_problem
from kubectl_safelabel.core.objects import Labels
from kubectl_safelabel.core.text import quoted


def label_edits(move: KeyMove, labels: Labels) -> list[Edit]:
    """Return the edits that the move makes in these labels."""
    return [edit for key in move.among(labels) for edit in key_edits(move, key, labels[key])]


def key_edits(move: KeyMove, key: str, value: str, written_as: str = "") -> Iterator[Edit]:
    """Yield the edits that move one key: setting the new key, removing the old key, or both.

    `written_as` is a prefix that the selector puts before each key, such as Cilium's `k8s:`.
    """
    moved = move.of_key(key) if move.new else None
    shared = Edit(written_as + key, None, line=move.line, field=move.field, moved=moved)
    if moved:
        # A file or a custom resource can hold something that no server would accept as a label.
        reason = key_problem(moved.new) or (
            None if type(value) is str else f"the value of {quoted(key)} is not a string: quote it"
        )
        problem, new_value = Problem(reason) if reason else None, str(moved.value_for(value))
        yield shared._replace(key=written_as + moved.new, value=new_value, problem=problem, source=shared.key)
    if move.removes and move.new != key:
        # If only one value moves, the removal depends on that value too.
        yield shared._replace(source=None if move.old_value is None else shared.key)
