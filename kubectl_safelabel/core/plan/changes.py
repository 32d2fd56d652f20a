"""Deciding what to do to each object, and reading off what was done."""

from collections.abc import Iterable
from typing import NamedTuple

from kubectl_safelabel.core.kinds.handoff import handoff_at
from kubectl_safelabel.core.kinds.table import TEMPLATE_LABELS, kind_of
from kubectl_safelabel.core.labels.edits import Edit, Problem
from kubectl_safelabel.core.objects import (
    OWN_LABELS,
    Json,
    Labels,
    Ref,
    can_hold_labels,
    dig,
    labels_at,
    replaced,
)
from kubectl_safelabel.core.plan.patch import build_patch, edited
from kubectl_safelabel.core.report.report import REFUSED, Result, Row
from kubectl_safelabel.core.selection.selectors import selector_at
from kubectl_safelabel.core.text import quoted

NOT_SENT = "valid, not sent"


class Policy(NamedTuple):
    overwrite: bool = False
    resource_version: str | None = None


class Unread(NamedTuple):
    """Why an object could not be read."""

    result: Result  # `skipped` if that is nobody's failure.
    reason: str


class Subject(NamedTuple):
    """An object to edit, as it was read."""

    ref: Ref
    body: Json
    field: str
    edits: tuple[Edit, ...]
    may_vanish: bool = False  # Nobody asked for it by name.
    unread: Unread | None = None


def unread_row(edit: Edit, field: str, target: str) -> Row:
    """The row of a run that ends before any object is read."""
    row = _new_row(None, field, edit)
    row.target = target
    if edit.problem:
        row.mark(Result.REJECTED, *edit.problem)
    return row


def deleted(recreated: bool) -> str:
    return "deleted meanwhile" + (", and another has its name" if recreated else "")


class Change:
    """The edits to one object, each with its row. A row is `skipped` until the server has answered."""

    __slots__ = ("body", "goes_last", "policy", "ref", "rehearsed", "rows", "subject", "warnings")

    def __init__(self, subject: Subject, policy: Policy) -> None:
        self.subject, self.policy, self.ref, self.body = subject, policy, subject.ref, subject.body
        self.rehearsed: Json | None = None  # The server's answer, where a dry run needs it.
        self.warnings: list[str] | None = None  # Those of the rehearsal, if there was one.
        self.goes_last = False
        self.rows = [_new_row(self.ref, self.field, edit) for edit in subject.edits]
        for edit, row in zip(subject.edits, self.rows, strict=True):
            self._decide(edit, row)
        if subject.unread:
            self._give_up(subject.unread)
        elif self.field != OWN_LABELS and not can_hold_labels(self.body, self.field):
            self.refuse(Result.FAILED, f"{self.field} is not a map; --check shows where")
        self._check_version()

    @property
    def field(self) -> str:
        return self.subject.field

    @property
    def labels(self) -> Labels:
        return labels_at(self.body, self.field)

    @property
    def planned(self) -> Labels:
        """The labels as the patch should leave them."""
        return edited(self.labels, {row.key: row.requested for row in self.pending})

    @property
    def accepted(self) -> list[Row]:
        """The rows that the patch guards."""
        return [row for row in self.rows if row.result not in REFUSED and not row.excused]

    @property
    def pending(self) -> list[Row]:
        """The rows that still wait to be written."""
        return [row for row in self.rows if row.result is Result.SKIPPED and not row.excused]

    @property
    def refused(self) -> bool:
        return any(row.result in REFUSED for row in self.rows)

    @property
    def went_through(self) -> bool:
        return bool(self.accepted) and not self.pending

    def patch(self, rows: Iterable[Row] | None = None) -> list[Json]:
        wanted = {row.key: row.requested for row in (self.accepted if rows is None else rows)}
        return build_patch(self.body, self.field, wanted, self.policy.resource_version)

    def preview(self) -> Json:
        """The object as the patch should leave it."""
        return replaced(self.body, self.field, self.planned) if self.pending else self.body

    def refuse(self, result: Result, reason: str, rows: Iterable[Row] | None = None) -> None:
        self.rehearsed = None  # It was of another patch.
        for row in self.pending if rows is None else rows:
            row.mark(result, reason)

    def vanish(self, recreated: bool = False) -> None:
        self._give_up(
            Unread(Result.SKIPPED if self.subject.may_vanish else Result.FAILED, deleted(recreated))
        )

    def replan(self, fresh: Json, ours: bool) -> None:
        """Decide again for each label that has moved since it was read.

        With `ours`, a label that now has the requested value was moved by this run, and keeps its `before`.
        """
        if dig(fresh, "metadata.uid") != self.ref.uid:
            self.vanish(recreated=True)
            return
        old, accepted, self.body = self.labels, self.accepted, fresh
        for edit, row in zip(self.subject.edits, self.rows, strict=True):
            now = self.labels.get(row.key)
            if row not in accepted or now == old.get(row.key):
                continue
            if ours and now == row.requested:
                _settle(row, now)
            else:
                self._decide(edit, row)
        if self.pending:
            self._check_version()

    def holds_in(self, rehearsal: Json) -> bool:
        """Whether the server would store each label as asked. Those that it would not are refused."""
        stored = labels_at(rehearsal, self.field)
        overridden = [row for row in self.accepted if stored.get(row.key) != row.requested]
        for row in overridden:
            row.mark(Result.OVERRIDDEN, f"the server would store {_shown(stored.get(row.key))} instead")
        return not overridden

    def settle(self, reply: Json) -> None:
        self.body = reply
        stored = self.labels
        for row in self.accepted:
            _settle(row, stored.get(row.key))

    def _give_up(self, unread: Unread) -> None:
        for row in self.accepted:
            row.mark(*unread)
            row.excused = unread.result is Result.SKIPPED

    def _decide(self, edit: Edit, row: Row) -> None:
        now = row.before = row.after = self.labels.get(edit.key)
        if problem := edit.problem or self._objection(edit, now):
            row.mark(Result.REJECTED, *problem)
        elif now != edit.value:
            row.mark(Result.SKIPPED, NOT_SENT)
        else:
            row.mark(Result.NOT_FOUND if now is None and not edit.expected else Result.UNCHANGED)

    def _objection(self, edit: Edit, now: str | None) -> Problem | None:
        if edit.value == now or self.subject.unread:
            return None
        if problem := selector_objection(self.ref, self.body, self.field, edit):
            return problem
        if self.policy.overwrite:
            return None
        if edit.expected and now != edit.expected.value:
            since = f"from {_shown(edit.expected.value)} to {_shown(now)}"
            return Problem(f"has been changed since, {since}; add --overwrite to put it back anyway")
        if not edit.expected and now is not None and edit.value is not None:
            return Problem(f"already has the value {_shown(now)}; add --overwrite to replace it")
        return None

    def _check_version(self) -> None:
        wanted, actual = self.policy.resource_version, dig(self.body, "metadata.resourceVersion")
        if wanted and actual and wanted != actual:
            reason = f"the object has changed: its resourceVersion is {actual}, not {wanted}"
            self.refuse(Result.FAILED, reason, self.pending or self.accepted)


def plan(subjects: list[Subject], policy: Policy) -> list[Change]:
    """An invalid key may be removed if one of the objects has stored it, as a template's labels can."""
    stored = {key for s in subjects if s.field != OWN_LABELS for key in labels_at(s.body, s.field)}

    def allowed(edit: Edit) -> Edit:
        return (
            Edit(edit.if_stored, None, line=edit.line)
            if edit.if_stored is not None and edit.if_stored in stored
            else edit
        )

    if stored:
        subjects = [subject._replace(edits=tuple(map(allowed, subject.edits))) for subject in subjects]
    return [Change(subject, policy) for subject in subjects]


def stages(changes: Iterable[Change]) -> list[list[Change]]:
    """What hands labels on is written before what receives them, or a controller would undo our work."""
    by_turn: dict[tuple[int, bool], list[Change]] = {}
    for change in changes:
        handoff = handoff_at(change.ref, change.field)
        by_turn.setdefault((-handoff.hops if handoff else 0, change.goes_last), []).append(change)
    return [by_turn[turn] for turn in sorted(by_turn)]


def selector_objection(ref: Ref, body: Json, field: str, edit: Edit) -> Problem | None:
    """An object's selector must go on matching its own template."""
    kind = kind_of(ref)
    if not (field == TEMPLATE_LABELS and kind and kind.selector):
        return None
    selector = selector_at(kind.selector, dig(body, kind.selector.path))
    after = edited({}, {edit.key: edit.value})
    if all(r.matches(after) for term in selector.terms for r in term if r.key == edit.key):
        return None
    return Problem(f"the {ref.kind}'s own selector ({kind.selector.path}) would no longer match its template")


def _new_row(ref: Ref | None, field: str, edit: Edit) -> Row:
    return Row(ref, field, edit.key, None, edit.value, None, Result.SKIPPED, NOT_SENT, line=edit.line)


def _settle(row: Row, stored: str | None) -> None:
    row.after = stored
    if stored != row.requested:
        row.mark(Result.OVERRIDDEN, f"the server stored {_shown(stored)} instead")
    elif row.before is None and stored is not None:
        row.mark(Result.ADDED)
    elif row.before != stored:
        row.mark(Result.REMOVED if stored is None else Result.MODIFIED)


def _shown(value: str | None) -> str:
    return "no such label" if value is None else quoted(str(value))
