"""`--copy`, `--rename` and `'PREFIX/*-'`: edits whose rows depend on the labels that each object has."""

from collections.abc import Sequence
from typing import NamedTuple

from kubectl_safelabel.core.labels import syntax
from kubectl_safelabel.core.labels.edits import Edit, Problem, merged, parse_edit
from kubectl_safelabel.core.objects import OWN_LABELS, Labels
from kubectl_safelabel.core.report.rows import MovedKey, key_and_value, with_value
from kubectl_safelabel.core.text import quoted, shell_word

_WILDCARD = "/*"


class KeyMove(NamedTuple):
    """A request to copy or rename a key or a prefix, or to remove every key with a prefix."""

    old: str  # The source key, or `PREFIX/*`.
    new: str | None  # The destination key or `PREFIX/*`, or None if the keys are only removed.
    removes: bool  # Whether the old key is removed. It is False for a copy.
    problem: Problem | None = None
    line: int | None = None  # The number of the batch line that the move comes from.
    field: str = OWN_LABELS
    old_value: str | None = None  # The only value that moves, or None for any.
    new_value: str | None = None  # The value that the new key gets, or None for the old key's.
    spared: frozenset[str] = frozenset()  # The keys that a prefix removal leaves, because the run sets them.

    @property
    def has_values(self) -> bool:
        return self.old_value is not None or self.new_value is not None

    @property
    def pair(self) -> str:
        """Return the move as it is typed, such as `OLD=NEW`."""
        return f"{with_value(self.old, self.old_value)}={with_value(str(self.new), self.new_value)}"

    @property
    def is_rename(self) -> bool:
        return self.removes and self.new is not None

    def covers(self, key: str) -> bool:
        """Return True if the move applies to this key."""
        return _overlap(self.old, key) and not key.endswith(_WILDCARD) and key not in self.spared

    def among(self, labels: Labels) -> list[str]:
        """Return the keys of these labels that the move applies to, sorted."""
        return sorted(key for key in filter(self.covers, labels) if self.old_value in (None, labels[key]))

    def removes_key(self, key: str) -> bool:
        return self.removes and self.covers(key) and self.old_value is None

    def new_key(self, key: str) -> str | None:
        """Return the key that this key is copied or renamed to, or None if it is only removed."""
        is_prefix = self.new and self.new.endswith(_WILDCARD)
        return str(self.new)[:-1] + key[len(self.old) - 1 :] if is_prefix else self.new

    def of_key(self, key: str) -> MovedKey:
        """Return the copy or rename of one of the keys that the move applies to."""
        return MovedKey(key, str(self.new_key(key)), self.removes, self.old_value, self.new_value)

    def reversed(self) -> "KeyMove":
        """Return the move from the new key back to the old one."""
        return self._replace(
            old=str(self.new), new=self.old, old_value=self.new_value, new_value=self.old_value
        )

    def is_copied_in(self, labels: Labels) -> bool:
        """Return True if each label that the move applies to is also there under its new key."""
        copies = (self.of_key(key) for key in self.among(labels))
        return all(labels.get(moved.new) == moved.value_for(labels[moved.old]) for moved in copies)

    def __str__(self) -> str:
        if self.new is None:
            return f"{self.old}-"
        return f"--{'rename' if self.removes else 'copy'} {self.pair}"


Intent = Edit | KeyMove  # What an argument asks for. An Edit gives one row, and a KeyMove may give several.


def parse_key_move(text: str, removes: bool) -> KeyMove:
    """Return the KeyMove for `OLD=NEW`, where each side is `KEY[:VALUE]`. An invalid one has a `problem`."""
    source, equals, destination = text.partition("=")
    (old, old_value), (new, new_value) = key_and_value(source), key_and_value(destination)
    move = KeyMove(old, new, removes, old_value=old_value, new_value=new_value)
    if not equals:
        return move._replace(problem=Problem(f'{quoted(text)} has no "=": write OLD=NEW'))
    reasons = [
        f"{side}: {reason}"
        for side, key, value in (("OLD", old, old_value), ("NEW", new, new_value))
        if (reason := _key_problem(key) or syntax.value_problem(value or ""))
    ]
    reasons += filter(None, [_mismatch(move)])
    if not reasons:
        return move
    only_new_is_wrong = len(reasons) == 1 and _key_problem(new) and "*" not in new
    better = syntax.nearest_valid_key(new) if only_new_is_wrong else None
    suggestion = move._replace(new=better).pair if better and better != old else None
    return move._replace(problem=Problem("; ".join(reasons), suggestion))


def parse_migration(text: str) -> KeyMove:
    """Return the rename that `--migrate` makes in steps. An invalid one has a `problem`."""
    move = parse_key_move(text, removes=True)
    if move.problem or move.old != move.new:
        return move
    first, second = map(shell_word, migrations_for(move.of_key(move.old)))
    reason = (
        f"an object holds one value for a key, so go through another: --migrate {first}, and then --migrate"
        f" {second}"
    )
    return move._replace(problem=Problem(reason))


def _mismatch(move: KeyMove) -> str | None:
    """Return why the two sides of a move do not go together, or None."""
    is_prefix = move.old.endswith(_WILDCARD)
    if is_prefix != str(move.new).endswith(_WILDCARD):
        return "a wildcard goes on both sides or on neither, as in 'a.io/*=b.io/*'"
    if is_prefix and move.has_values:
        return "a value needs a whole key, not a wildcard"
    if move.old != move.new:
        return None
    if move.new_value in (None, move.old_value):
        return "OLD and NEW are the same key: name another, or change a value with KEY:OLD=KEY:NEW"
    return None if move.removes else "an object holds one value for a key, so use --rename within one key"


def parse_intent(word: str) -> Intent:
    """Parse an argument that sets a label, removes a label, or removes a whole prefix (`PREFIX/*-`)."""
    if word.endswith(f"{_WILDCARD}-") and "=" not in word:
        reason = _key_problem(word[:-1])
        return KeyMove(word[:-1], new=None, removes=True, problem=Problem(reason) if reason else None)
    return parse_edit(word)


def reconciled(intents: Sequence[Intent]) -> tuple[Intent, ...]:
    """Return the requested edits, copies and renames without repeats, marking conflicts as invalid.

    Two requests conflict if they write to the same key, or if their order would change the result.
    """
    edits = merged(intent for intent in intents if isinstance(intent, Edit))
    given = (_sparing(intent, edits) for intent in intents if isinstance(intent, KeyMove))
    moves = list({move._replace(line=None): move for move in given}.values())
    everything: list[Intent] = [*edits, *moves]

    def checked(move: KeyMove) -> KeyMove:
        others = (other for other in everything if other is not move and other.field == move.field)
        clash = next(filter(None, (_clash(move, other) for other in others)), None)
        return move._replace(problem=Problem(clash)) if clash and not move.problem else move

    def checked_edit(edit: Edit) -> Edit:
        clash = next(
            filter(None, (_clash(t, edit) for t in moves if t.field == edit.field and not t.problem)),
            None,
        )
        return edit._replace(problem=Problem(clash)) if clash and not edit.problem else edit

    return (*map(checked_edit, edits), *map(checked, moves))


def _sparing(move: KeyMove, edits: Sequence[Edit]) -> KeyMove:
    """Return the move which, if it removes a whole prefix, leaves the keys that these edits set."""
    if move.new is not None:
        return move
    keys = (edit.key for edit in edits if edit.value is not None and edit.field == move.field)
    return move._replace(spared=frozenset(key for key in keys if _overlap(move.old, key)))


def _clash(move: KeyMove, other: Intent) -> str | None:
    """Return why a key's copy, rename or removal cannot share a run with the other edit, or None."""
    if isinstance(other, KeyMove) and _move_other_values(move, other):
        return None
    if isinstance(other, Edit) and other.key in move.spared:
        return None
    (reads, writes), (other_reads, other_writes) = _touches(move), _touches(other)
    both = f"{quoted(str(move))} and {quoted(str(other))}"
    if any(_overlap(a, b) for a in reads for b in other_writes) or any(
        _overlap(a, b) for a in writes for b in other_reads
    ):
        return f"{both} give different results in different orders: make them in two runs"
    only_remove = move.new is None and (other.value if isinstance(other, Edit) else other.new) is None
    if not only_remove and any(_overlap(a, b) for a in writes for b in other_writes):
        return f"{both} write to one key: keep only one of them"
    return None


def _move_other_values(a: KeyMove, b: KeyMove) -> bool:
    """Return True if two moves take different values of one key, and neither takes what the other gives."""
    are_apart = a.old == b.old and None not in (a.old_value, b.old_value) and a.old_value != b.old_value
    return are_apart and not any((x.new, x.new_value) == (y.old, y.old_value) for x, y in ((a, b), (b, a)))


def _touches(intent: Intent) -> tuple[list[str], list[str]]:
    """Return the label keys that an edit, copy or rename reads, and the keys that it writes."""
    if isinstance(intent, Edit):
        return [], [intent.key]
    removed = [intent.old] if intent.removes else []
    return ([], removed) if intent.new is None else ([intent.old], [intent.new, *removed])


def _overlap(a: str, b: str) -> bool:
    """Return True if the keys are equal, or if one is a `PREFIX/*` that covers the other."""
    return a == b or any(x.endswith(_WILDCARD) and y.startswith(x[:-1]) for x, y in ((a, b), (b, a)))


def _key_problem(key: str) -> str | None:
    if key.endswith(_WILDCARD):
        problem = syntax.syntax_error(key.removesuffix(_WILDCARD), syntax.DNS_SUBDOMAIN)
        return problem and f"the prefix in {quoted(key)} {problem}"
    reason = syntax.key_problem(key)
    return (
        f"{reason}; the only wildcard is a whole prefix, as in 'a.io/*'" if reason and "*" in key else reason
    )


def migrations_for(moved: MovedKey) -> list[str]:
    """Return the arguments of the migrations that make a rename. Within one key, it takes a temporary key."""
    if moved.old != moved.new:
        return [str(moved)]
    temporary = f"{moved.old.rpartition('/')[2][:50].rstrip('._-')}-migrating"
    return [str(moved._replace(new=temporary)), str(moved._replace(old=temporary, old_value=moved.new_value))]
