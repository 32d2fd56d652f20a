"""The edits to one object, from the plan to what was stored."""

from collections.abc import Iterable, Sequence

from kubectl_safelabel.core.kinds.handoff import handoff_at
from kubectl_safelabel.core.labels.edits import Edit
from kubectl_safelabel.core.labels.field_managers import owners
from kubectl_safelabel.core.objects import OWN_LABELS, Json, Ref, can_hold_labels, dig, labels_at
from kubectl_safelabel.core.plan.authorship import differences, is_admissions, is_our_doing
from kubectl_safelabel.core.plan.objections import Policy, objection
from kubectl_safelabel.core.plan.patch import build_patch, passes, patched
from kubectl_safelabel.core.plan.subjects import Subject, gone
from kubectl_safelabel.core.report.rows import AS_ASKED, REFUSED, AlsoChanged, Result, Row, State, Verdict
from kubectl_safelabel.core.text import shown


class Change:
    """A row for each edit. All of them travel in one patch."""

    __slots__ = (
        "_edits",
        "also",
        "body",
        "goes_last",
        "policy",
        "ref",
        "rehearsed",
        "rows",
        "subject",
        "warnings",
    )

    def __init__(self, subject: Subject, policy: Policy) -> None:
        self.subject, self.policy, self.ref, self.body = subject, policy, subject.ref, subject.body
        self.also: list[AlsoChanged] = []  # As the rehearsal foretold it, and then as it was stored.
        self.rehearsed: Json | None = None  # The server's answer, where a dry run needs it.
        self.warnings: list[str] | None = None  # Those of the rehearsal, if there was one.
        self.goes_last = False
        self._edits = {new_row(self.ref, edit): edit for edit in subject.edits}
        self.rows = list(self._edits)
        for row in self.rows:
            self._decide(row)
        if subject.unread:
            self.refuse(subject.unread, self.accepted)
        self._check_version()

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(row.field for row in self.rows))

    @property
    def accepted(self) -> list[Row]:
        """The rows that the patch guards."""
        return [row for row in self.rows if not row.verdict]

    @property
    def pending(self) -> list[Row]:
        return [row for row in self.rows if row.pending]

    @property
    def in_doubt(self) -> bool:
        return any(row.state is State.SENT for row in self.rows)

    @property
    def refused(self) -> bool:
        return any(row.result in REFUSED and not row.pending for row in self.rows)

    @property
    def went_through(self) -> bool:
        return any(row.result in AS_ASKED for row in self.rows) and not self.pending

    def patch(self, rows: Sequence[Row] | None = None) -> list[Json]:
        rows = self.accepted if rows is None else rows
        # What admission will change is guarded too, so that its old value is known for certain.
        wanted = {(other.field, other.key): other.before for other in self.also}
        wanted |= {(row.field, row.key): row.requested if row.pending else row.stored for row in rows}
        return build_patch(self.body, wanted, self.policy.resource_version)

    def preview(self) -> Json:
        """The object as the patch should leave it."""
        wanted = {(other.field, other.key): other.after for other in self.also}
        return patched(self.body, wanted | {(row.field, row.key): row.requested for row in self.pending})

    def refuse(self, verdict: Verdict, rows: Iterable[Row] | None = None) -> None:
        for row in self.pending if rows is None else rows:
            is_optional = self._edits[row].optional and verdict.result in (Result.REJECTED, Result.OVERRIDDEN)
            row.refuse(verdict._replace(result=Result.SKIPPED, excused=True) if is_optional else verdict)
            self.rehearsed = None  # It was of another patch.

    def advance(self, state: State) -> None:
        for row in self.pending:
            row.state = state

    def vanish(self, recreated: bool) -> None:
        self.advance(State.PLANNED)  # No patch passes its guard any more.
        self.also = []
        self.refuse(
            gone(self.subject.may_vanish, recreated), [row for row in self.accepted if not row.changed]
        )

    def replan(self, fresh: Json, manager: str, handed_on: bool = False) -> None:
        """Take in the object as it is now, and decide again for each label that someone else has moved.

        With `handed_on`, a controller may have passed this run's labels on already, which counts as our
        doing.
        """
        if dig(fresh, "metadata.uid") != self.ref.uid:
            self.vanish(recreated=True)
            return
        old, guard, self.body = self.body, self.patch(), fresh
        moved = [row for row in self.accepted if self._now(row) != row.stored]
        ours = [row for row in moved if row.state is State.SENT and is_our_doing(row, fresh, manager)]
        # A patch lands whole, so a removal alone proves nothing while a label that it sets is as before.
        if all(row.requested is None for row in ours) and any(
            r.requested is not None and r not in moved for r in self.pending
        ):
            ours = []
        if ours:
            self._note_also(old, manager)
        elif not any(row.changed for row in self.rows if row.state is State.SETTLED):
            self.also = [other._replace(before=self._now(other)) for other in self.also]
        for row in moved:
            if row in ours or (handed_on and row.pending and self._now(row) == row.requested):
                row.settle(self._now(row))
            elif row.pending or not row.changed:
                self._decide(row)
        if not passes(guard, fresh):  # Then no patch that is still on its way can land.
            self.advance(State.PLANNED)
        if self.pending:
            self._check_version()

    def holds_in(self, rehearsal: Json) -> bool:
        """Whether the server would store each label as asked. Those that it would not are refused."""
        holds = True
        for row in self.accepted:
            if (stored := labels_at(rehearsal, row.field).get(row.key)) != row.requested:
                self.refuse(
                    Verdict(Result.OVERRIDDEN, f"the server would store {shown(stored)} instead"), [row]
                )
                holds = False
        return holds

    def settle(self, reply: Json, manager: str | None = None) -> None:
        """`manager` is given after a real write, where admission may do more than the rehearsal showed."""
        old, self.body = self.body, reply
        if manager:
            self._note_also(old, manager)
        for row in self.accepted:
            row.settle(self._now(row))
            if self._edits[row].optional and row.result is Result.OVERRIDDEN and not row.changed:
                self.refuse(Verdict(Result.OVERRIDDEN, "admission keeps it as it is"), [row])

    def _note_also(self, old: Json, manager: str) -> None:
        # Where the patch made the map, it tested that there was none: nobody else came between.
        certain = {(other.field, other.key) for other in self.also}
        made = {row.field for row in self.pending if dig(old, row.field) is None and not self.in_doubt}
        found = {
            (other.field, other.key): other
            for other in differences(self.ref, old, self.body, self.accepted)
            if other.field in made
            or (
                (other.field, other.key) in certain
                and not (self.in_doubt and self._is_theirs(other, old, manager))
            )
            or is_admissions(other, old, self.body, manager)
        }
        landed_before = any(row.changed for row in self.rows if row.state is State.SETTLED)
        earlier = {(other.field, other.key): other for other in self.also if landed_before}
        for at, other in found.items():
            earlier[at] = other._replace(before=earlier.get(at, other).before)
        self.also = [other for other in earlier.values() if other.before != other.after]

    def _is_theirs(self, other: AlsoChanged, old: Json, manager: str) -> bool:
        return bool(
            (owners(self.body, other.field, other.key) or set())
            - (owners(old, other.field, other.key) or set())
            - {manager}
        )

    def _now(self, label: Row | AlsoChanged) -> str | None:
        return labels_at(self.body, label.field).get(label.key)

    def _decide(self, row: Row) -> None:
        edit = self._edits[row]
        row.plan(self._now(row))
        if (
            problem := edit.problem
            if self.subject.unread
            else objection(self.ref, self.body, edit, row.before, self.policy)
        ):
            self.refuse(Verdict(Result.REJECTED, *problem), [row])
        elif row.pending and row.field != OWN_LABELS and not can_hold_labels(self.body, row.field):
            self.refuse(Verdict(Result.FAILED, f"{row.field} is not a map; --check shows where"), [row])

    def _check_version(self) -> None:
        wanted, actual = self.policy.resource_version, dig(self.body, "metadata.resourceVersion")
        if wanted and actual and wanted != actual:
            reason = f"the object has changed: its resourceVersion is {actual}, not {wanted}"
            self.refuse(Verdict(Result.FAILED, reason), self.pending or self.accepted)


def new_row(ref: Ref | None, edit: Edit) -> Row:
    return Row(ref, edit.field, edit.key, edit.value, expected=edit.expected, line=edit.line)


def also_changed(changes: Iterable[Change]) -> list[AlsoChanged]:
    """Of the patches that were written, or may have been."""
    return [
        other
        for change in changes
        if change.also and any(row.changed for row in change.rows)
        for other in change.also
    ]


def stages(changes: Iterable[Change]) -> list[list[Change]]:
    """What hands labels on is written before what receives them, or a controller would undo our work."""
    by_turn: dict[tuple[int, bool], list[Change]] = {}
    for change in changes:
        hops = [hands.hops for field in change.fields if (hands := handoff_at(change.ref, field))]
        by_turn.setdefault((-max(hops, default=0), change.goes_last), []).append(change)
    return [by_turn[turn] for turn in sorted(by_turn)]
