"""The edits to one object, tracked from the plan to what the server stored."""

from collections.abc import Iterable, Sequence

from kubectl_safelabel.core.kinds.propagation import is_selector_field, propagation_at
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.objects import Json, Ref, can_hold_labels, dig, keys_at
from kubectl_safelabel.core.plan.authorship import (
    differences,
    has_new_owner,
    was_changed_by_admission,
    was_set_by_our_patch,
)
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.plan.expand import expand
from kubectl_safelabel.core.plan.patch import build_patch, passes, patched
from kubectl_safelabel.core.plan.target_objects import TargetObject, gone
from kubectl_safelabel.core.plan.validation import EditValidator
from kubectl_safelabel.core.report.rows import (
    AS_ASKED,
    REFUSED,
    AlsoChanged,
    MovedKey,
    NotWritten,
    Result,
    Row,
    State,
)
from kubectl_safelabel.core.text import quoted, quoted_or_absent


class ObjectChange:
    """The edits to one object, with a row for each. They are all sent in one patch."""

    __slots__ = (
        "_edits",
        "also",
        "body",
        "goes_last",
        "ref",
        "rehearsed",
        "rows",
        "rules",
        "target_object",
        "warnings",
    )

    def __init__(self, target_object: TargetObject, rules: EditRules) -> None:
        self.target_object, self.rules, self.ref, self.body = (
            target_object,
            rules,
            target_object.ref,
            target_object.body,
        )
        # The other labels that admission changes: first as rehearsed, and then as stored.
        self.also: list[AlsoChanged] = []
        self.rehearsed: Json | None = None  # The rehearsed object, if a dry run needs it.
        self.warnings: list[str] | None = None  # The server's warnings, or None if nothing was rehearsed.
        self.goes_last = False
        self._edits = {
            new_row(self.ref, edit, target_object.file): edit
            for edit in expand(target_object.intents, self.body, rules.on_cluster)
        }
        self.rows = list(self._edits)
        self._decide(self.rows)
        if target_object.unread:
            self.refuse(target_object.unread, [row for row in self.rows if not row.not_written])
        self._check_version()

    @property
    def fields(self) -> list[str]:
        """Return the fields that the rows edit, each once."""
        return list(dict.fromkeys(row.field for row in self.rows))

    @property
    def accepted(self) -> list[Row]:
        """Return the rows that the patch covers. The patch tests the old value of each.

        That leaves out refused rows, and rows that only report a copy, rename or prefix removal that is
        invalid or matches no key.
        """
        return [row for row, edit in self._edits.items() if not (row.not_written or edit.is_placeholder)]

    @property
    def pending(self) -> list[Row]:
        """Return the rows that are still to be written."""
        return [row for row in self.rows if row.pending]

    @property
    def renames(self) -> dict[str, str]:
        """Return the new key for each renamed key, both spelled as they are in the object."""
        return {
            edit.source: edit.key
            for edit in self._edits.values()
            if edit.source and edit.source != edit.key and edit.moved and edit.moved.is_rename
        }

    @property
    def in_doubt(self) -> bool:
        """Return True if a patch was sent, and it is not known whether the server applied it."""
        return any(row.state is State.SENT for row in self.rows)

    @property
    def refused(self) -> bool:
        """Return True if any row has ended with one of the `REFUSED` results."""
        return any(row.result in REFUSED and not row.pending for row in self.rows)

    @property
    def went_through(self) -> bool:
        """Return True if no row is pending, and at least one row ended as requested."""
        return any(row.result in AS_ASKED for row in self.rows) and not self.pending

    def patch(self, rows: Sequence[Row] | None = None) -> list[Json]:
        """Return the JSON Patch for these rows, or by default for all the accepted rows."""
        rows = self.accepted if rows is None else rows
        # The patch also tests the labels that admission will change, so their old values are certain.
        wanted = {(other.field, other.key): other.before for other in self.also}
        sources = ((row.field, source) for row in rows if (source := self._edits[row].source))
        wanted |= {(field, key): keys_at(self.body, field).get(key) for field, key in sources}
        wanted |= {(row.field, row.key): row.requested if row.pending else row.stored for row in rows}
        return build_patch(self.body, wanted, self.rules.resource_version)

    def preview(self) -> Json:
        """Return the object as it should be after the patch."""
        wanted = {(other.field, other.key): other.after for other in self.also}
        return patched(self.body, wanted | {(row.field, row.key): row.requested for row in self.pending})

    def refuse(self, not_written: NotWritten, rows: Iterable[Row] | None = None) -> None:
        """Refuse these rows, or by default all pending rows, and the rest of any copy or rename among them.

        An optional row that is rejected or overridden counts as skipped, and does not fail the run.
        """
        refused_moves: dict[MovedKey, Row] = {}
        if rows is None:
            rows = self.pending
        for row in rows:
            is_optional = self._edits[row].optional and not_written.result in (
                Result.REJECTED,
                Result.OVERRIDDEN,
            )
            row.refuse(
                not_written._replace(result=Result.SKIPPED, excused=True) if is_optional else not_written
            )
            self.rehearsed = None  # The rehearsal was of a patch that included this row.
            if row.moved:
                refused_moves.setdefault(row.moved, row)
        for row in self.pending:
            if row.moved and (refused := refused_moves.get(row.moved)):
                row.refuse(
                    NotWritten(
                        Result.REJECTED,
                        f"{quoted(refused.key)} in {refused.field} was refused, and is part of the same move",
                    )
                )
            elif self.rules.is_partial_like_kubectl and not_written.result is Result.REJECTED:
                row.refuse(NotWritten(Result.SKIPPED, "another label of this object was refused"))

    def advance(self, state: State) -> None:
        """Put every pending row in this state."""
        for row in self.pending:
            row.state = state

    def mark_deleted(self, recreated: bool) -> None:
        """Refuse the unwritten rows, because the object has been deleted and perhaps recreated."""
        self.advance(State.PLANNED)  # No patch that was sent can pass its tests any more.
        self.also = []
        self.refuse(
            gone(self.target_object.may_vanish, recreated), [row for row in self.accepted if not row.changed]
        )

    def replan(self, fresh: Json, manager: str, propagated: bool = False) -> None:
        """Take a fresh copy of the object, and plan again each label that someone else has changed.

        With `propagated`, a controller may already have copied this run's labels to the object, and those
        count as written by this run.
        """
        if dig(fresh, "metadata.uid") != self.ref.uid:
            self.mark_deleted(recreated=True)
            return
        old, guard, self.body = self.body, self.patch(), fresh
        moved = [row for row in self.accepted if self._now(row) != row.stored]
        ours = [row for row in moved if row.state is State.SENT and was_set_by_our_patch(row, fresh, manager)]
        # A patch is atomic, so a removed label does not prove that the patch was applied while a label that
        # the patch sets still has its old value.
        if all(row.requested is None for row in ours) and any(
            r.requested is not None and r not in moved for r in self.pending
        ):
            ours = []
        if ours:
            self._note_also(old, manager)
        elif not self._has_landed:
            self.also = [other._replace(before=self._now(other)) for other in self.also]
        for row in moved:
            if row in ours or (propagated and row.pending and self._now(row) == row.requested):
                row.settle(self._now(row))
        self._decide(
            [row for row in self.accepted if (row.pending or not row.changed) and self._is_outdated(row, old)]
        )
        if not passes(guard, fresh):  # A patch that is still in flight would fail its tests.
            self.advance(State.PLANNED)
        if self.pending:
            self._check_version()

    def is_stored_as_asked(self, rehearsal: Json) -> bool:
        """Return True if the rehearsed object has each label as requested. Refuse the rows that differ."""
        holds = True
        for row in self.accepted:
            if (stored := keys_at(rehearsal, row.field).get(row.key)) != row.requested:
                self.refuse(
                    NotWritten(
                        Result.OVERRIDDEN, f"the server would store {quoted_or_absent(stored)} instead"
                    ),
                    [row],
                )
                holds = False
        return holds

    def settle(self, reply: Json, manager: str | None = None) -> None:
        """Record each accepted row's stored value from the server's reply.

        Pass `manager` after a real write, in which admission may change more than the rehearsal showed.
        """
        old, self.body = self.body, reply
        if manager:
            self._note_also(old, manager)
        for row in self.accepted:
            row.settle(self._now(row))
            if self._edits[row].optional and row.result is Result.OVERRIDDEN and not row.changed:
                self.refuse(NotWritten(Result.OVERRIDDEN, "admission does not let this label change"), [row])

    def _note_also(self, old: Json, manager: str) -> None:
        """Record in `self.also` the labels that the patch changed although the user did not edit them."""
        others = differences(self.ref, old, self.body, self.accepted)
        found = {
            (other.field, other.key): other for other in others if self._came_with_patch(other, old, manager)
        }
        earlier = {(other.field, other.key): other for other in self.also if self._has_landed}
        for at, other in found.items():
            earlier[at] = other._replace(before=earlier.get(at, other).before)
        self.also = [other for other in earlier.values() if other.before != other.after]

    def _came_with_patch(self, other: AlsoChanged, old: Json, manager: str) -> bool:
        """Return True if a label that the user did not edit was changed by this patch, not another write."""
        # A patch that creates the map first tests that there is none, so nobody else wrote in between.
        if not self.in_doubt and any(
            r.field == other.field and dig(old, r.field) is None for r in self.pending
        ):
            return True
        was_guarded = any((other.field, other.key) == (known.field, known.key) for known in self.also)
        if was_guarded and not (self.in_doubt and has_new_owner(other, old, self.body, manager)):
            return True
        return was_changed_by_admission(other, old, self.body, manager)

    @property
    def _has_landed(self) -> bool:
        return any(row.changed for row in self.rows if row.state is State.SETTLED)

    def _now(self, label: Row | AlsoChanged) -> str | None:
        return keys_at(self.body, label.field).get(label.key)

    def _is_outdated(self, row: Row, old: Json) -> bool:
        """Return True if the row's label, or the label that it copies, has changed since it was planned."""
        source = self._edits[row].source or row.key
        then, now = (keys_at(body, row.field).get(source) for body in (old, self.body))
        return self._now(row) != row.stored or then != now

    def _decide(self, rows: list[Row]) -> None:
        """Plan these rows against the current object, and refuse those that may not be written."""
        for row in rows:
            edit, held = self._edits[row], keys_at(self.body, row.field)
            row.requested = edit.value_given(held)
            row.plan(None if edit.is_placeholder else held.get(row.key))
            if edit.is_placeholder and edit.moved and edit.moved.old_value not in (None, held.get(row.key)):
                row.before = row.stored = held.get(row.key)
        validator = EditValidator(self.ref, self.body, self.rules, self.preview)
        # Every refusal is found before any is applied, because refusing one row can refuse others.
        refusals = [
            (row, not_written) for row in rows if (not_written := self._why_not_written(row, validator))
        ]
        for row, not_written in refusals:
            self.refuse(not_written, [row])

    def _why_not_written(self, row: Row, validator: EditValidator) -> NotWritten | None:
        edit = self._edits[row]
        if (
            row.pending
            and self.body
            and not edit.problem
            and not is_selector_field(row.field)
            and not can_hold_labels(self.body, row.field)
        ):
            return NotWritten(Result.FAILED, f"{row.field} is not a map; --check shows where")
        problem = edit.problem if self.target_object.unread else validator.problem(edit, row)
        return NotWritten(Result.REJECTED, *problem) if problem else None

    def _check_version(self) -> None:
        """Refuse the rows if the object does not have the version that --resource-version names."""
        wanted, actual = self.rules.resource_version, dig(self.body, "metadata.resourceVersion")
        if wanted and actual and wanted != actual:
            reason = f"the object has changed: its resourceVersion is {actual}, not {wanted}"
            self.refuse(NotWritten(Result.FAILED, reason), self.pending or self.accepted)


def new_row(ref: Ref | None, edit: Edit, file: str | None = None) -> Row:
    """Return an unplanned row for this edit of this object."""
    return Row(
        ref,
        edit.field,
        edit.key,
        edit.value,
        expected=edit.expected,
        line=edit.line,
        moved=edit.moved,
        file=file,
    )


def also_changed(changes: Iterable[ObjectChange]) -> list[AlsoChanged]:
    """Return the other labels that admission changed in the patches that were, or may have been, written."""
    return [
        other
        for change in changes
        if change.also and any(row.changed for row in change.rows)
        for other in change.also
    ]


def write_stages(changes: Iterable[ObjectChange]) -> list[list[ObjectChange]]:
    """Return the changes in groups, in the order in which the groups must be written.

    An object that propagates labels comes before those that receive them, or its controller would undo the
    edit. At equal depth, changes marked `goes_last` come after the others.
    """
    by_turn: dict[tuple[int, bool], list[ObjectChange]] = {}
    for change in changes:
        hops = [
            propagation.hops for field in change.fields if (propagation := propagation_at(change.ref, field))
        ]
        by_turn.setdefault((-max(hops, default=0), change.goes_last), []).append(change)
    return [by_turn[turn] for turn in sorted(by_turn)]
