"""Parsing of `KEY=VALUE` and `KEY-` arguments, and the checks on them that need no cluster."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_safelabel.core.labels import syntax
from kubectl_safelabel.core.objects import OWN_LABELS, Labels
from kubectl_safelabel.core.report.rows import Expected, MovedKey
from kubectl_safelabel.core.text import quoted, shell_word


class Problem(NamedTuple):
    """The reason that an edit is rejected."""

    reason: str
    suggestion: str | None = None  # A complete, valid argument to use instead.


class Edit(NamedTuple):
    """A request to set or remove one label in one field. It becomes a row for each target object."""

    key: str  # The label's key.
    value: str | None  # The value to set, or None to remove the label.
    problem: Problem | None = None  # Why the edit is invalid, if it is. Such an edit is never written.
    # For an invalid argument that ends in "-", the key before the "-". Removing that key is allowed after all
    # if a target has it stored, as a pod template can.
    invalid_key_to_remove: str | None = None
    line: int | None = None  # The number of the batch line that the edit comes from.
    field: str = OWN_LABELS  # The dotted path of the label map or selector to edit.
    # For --undo and --apply, the value that the label should have before the edit.
    expected: Expected | None = None
    source: str | None = None  # In a copy or rename, the key whose value this label takes.
    moved: MovedKey | None = None  # The copy or rename that this edit is part of.
    # True if the edit writes nothing, and only gives a row to a KeyMove that is invalid or matches no key.
    is_placeholder: bool = False
    # True if the user did not ask for the edit, so its rejection does not stop the run. An undo of a label
    # that admission changed is optional.
    optional: bool = False

    def removes_key(self, key: str) -> bool:
        return self.value is None and key == self.key

    def value_given(self, labels: Labels) -> str | None:
        """Return the value to write where the labels are these, which for a move depends on its source."""
        if self.expected or not (self.source and self.moved):
            return self.value
        # If the source label is gone, or has a value that does not move, there is nothing to do.
        if not self.moved.is_left_in({self.moved.old: labels[self.source]} if self.source in labels else {}):
            return labels.get(self.key)
        return None if self.value is None else self.moved.value_for(labels[self.source])

    def __str__(self) -> str:
        return f"{self.key}-" if self.value is None else f"{self.key}={self.value}"


def looks_like_edit(word: str) -> bool:
    """Return True if the argument has the form `KEY=VALUE` or `KEY-`, whether or not it is valid."""
    return "=" in word or (word.endswith("-") and word != "-")


def parse_edit(word: str) -> Edit:
    """Return the Edit for an argument. An invalid argument gives an Edit with a `problem`."""
    key, equals, value = word.partition("=")
    if equals:
        edit = Edit(key, value, _assignment_problem(key, value))
    elif looks_like_edit(word):
        edit = Edit(word[:-1], None, _removal_problem(word[:-1]))
    else:
        return Edit(word, None, _bare_word_problem(word))
    return edit._replace(invalid_key_to_remove=word[:-1]) if edit.problem and word.endswith("-") else edit


def merged(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """Return one edit for each key of each field. Repeats are dropped, and a contradiction is a problem."""
    by_key: dict[tuple[str, str], list[Edit]] = {}
    for edit in edits:
        by_key.setdefault((edit.field, edit.invalid_key_to_remove or edit.key), []).append(edit)
    return tuple(_one_of(rivals) for rivals in by_key.values())


def _one_of(rivals: list[Edit]) -> Edit:
    """Return a single edit for several edits of one key, with a problem if their values differ."""
    first = next((edit for edit in rivals if edit.problem), rivals[0])
    other = next((edit for edit in rivals if edit.value != first.value), None)
    if other is None:
        return first
    reason = f"key {quoted(first.key)} is given twice, as {quoted(str(first))} and {quoted(str(other))}"
    reason += f" on line {other.line}" if other.line != first.line else ""
    also = f"; {first.problem.reason}" if first.problem else ""
    return first._replace(problem=Problem(f"{reason}: keep one{also}"), invalid_key_to_remove=None)


def _assignment_problem(key: str, value: str) -> Problem | None:
    reasons = [reason for reason in (syntax.key_problem(key), syntax.value_problem(value)) if reason]
    if not reasons:
        return None
    good_key, good_value = syntax.nearest_valid_key(key), syntax.nearest_valid_value(value)
    if good_key and value == "-":
        return Problem("; ".join([*reasons, 'to remove a label, leave out the "="']), f"{good_key}-")
    words = f"{key}={value}".split(",")
    if len(words) > 1 and all(map(looks_like_edit, words)):
        apart = " ".join(shell_word(word.strip()) for word in words)
        return Problem(f"labels are separated by spaces, not commas: write {apart}")
    if syntax.belongs_in_annotation(value):
        reasons.append("an annotation can hold it as it is (kubectl annotate)")
    suggestion = f"{good_key}={good_value}" if good_key and good_value is not None else None
    return Problem("; ".join(reasons), suggestion)


def _removal_problem(key: str) -> Problem | None:
    reason = syntax.key_problem(key)
    if not reason:
        return None
    if "*" in key or "?" in key:
        return Problem(f"{reason}; there are no wildcards but a whole prefix, as in 'a.io/*-'")
    good_key = syntax.nearest_valid_key(key)
    return Problem(reason, good_key and f"{good_key}-")


def _bare_word_problem(word: str) -> Problem:
    """Return the problem with an argument that has neither "=" nor a final "-"."""
    key, colon, value = word.partition(":")
    meant = _assignment_problem(key, value)
    suggestion = meant.suggestion if meant else f"{key}={value}"
    if colon:
        return Problem(
            f'{quoted(word)} has ":" at position {len(key) + 1}, where a label takes "="', suggestion
        )
    return Problem(
        f'{quoted(word)} has no "=": write KEY=VALUE, KEY= for an empty value, or KEY-', suggestion
    )
