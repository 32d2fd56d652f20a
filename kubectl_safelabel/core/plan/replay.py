"""A saved report as a source of edits: rows with an expected value, read backwards or forwards."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.handoff import is_selector_field
from kubectl_safelabel.core.kinds.names import name_problem, never_a_name
from kubectl_safelabel.core.kinds.table import NAMESPACE, is_built_in
from kubectl_safelabel.core.labels.edits import Edit, renamed_keys
from kubectl_safelabel.core.objects import Ref, dig
from kubectl_safelabel.core.plan.objections import CHANGED_SINCE
from kubectl_safelabel.core.report import saved
from kubectl_safelabel.core.report.errors import Fault
from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Expected, State
from kubectl_safelabel.core.selection.selections import readers_of
from kubectl_safelabel.core.text import quoted

Edits = dict[Ref, dict[tuple[str, str], Edit]]  # For each object, by field and key.


class PastRun(NamedTuple):
    file: str
    report: Report
    is_undo: bool

    @property
    def is_unfinished_undo(self) -> bool:
        return self.is_undo and bool(leftovers(self))


def read_past_run(text: str, file: str) -> PastRun:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        raise damaged(file, "it is not JSON, or is cut short") from None
    check_head(data, file)
    try:
        report = saved.from_json(data)
    except saved.Malformed as error:
        raise damaged(file, str(error)) from None
    return PastRun(file, report, any(finding.code == "undoing" for finding in report.findings))


def check_head(data: Any, file: str) -> None:
    version = dig(data, "apiVersion")
    if dig(data, "kind") != saved.KIND or not str(version).startswith("safelabel/"):
        raise damaged(file, f"it is no {saved.KIND}")
    if version != saved.API_VERSION:
        message = f"this report is {quoted(version)}, from a newer kubectl safelabel"
        raise Fault("bad-report", message, "upgrade to use it", Place(file))


def check_cluster(past: PastRun, server: str) -> None:
    if past.report.server != server:
        message = f"this run was on {past.report.server or 'no cluster'}, and the current cluster is {server}"
        raise Fault("bad-report", message, "choose its cluster with --context", Place(past.file))


def reversals(runs: Iterable[PastRun]) -> Edits:
    """What puts back the labels of these runs, which are given newest first."""
    edits: Edits = {}
    for past in runs:
        for number, row in enumerate(past.report.rows, 1):
            # An unknown write, which is all that a killed run leaves, either had its effect or had none.
            left = row.requested if row.state is State.SENT else row.stored
            if row.before != left:
                edit = Edit(
                    row.key,
                    row.before,
                    field=row.field,
                    expected=Expected(left),
                    intent=_reversed(row.intent),
                )
                _add(edits, row.object, edit, past, f"result {number}")
        for ref, field, key, before, after in past.report.also_changed:
            edit = Edit(key, before, field=field, expected=Expected(after), optional=True)
            _add(edits, ref, edit, past, "alsoChanged")
    return edits


def leftovers(past: PastRun) -> Edits:
    """What an undo set out to do, and did not."""
    edits: Edits = {}
    for number, row in enumerate(past.report.rows, 1):
        # A row that lacks what it expected found it, unless it says otherwise.
        if not row.as_asked and (row.expected or CHANGED_SINCE not in (row.reason or "")):
            expected = row.expected or Expected(row.before)
            if row.state is State.SETTLED and row.changed:  # It was overridden.
                expected = Expected(row.stored)
            edit = Edit(row.key, row.requested, field=row.field, expected=expected, intent=row.intent)
            _add(edits, row.object, edit, past, f"result {number}")
    return edits


def _reversed(intent: str | None) -> str | None:
    keys = renamed_keys(intent)
    return f"rename {keys[1]}={keys[0]}" if keys else None


def damaged(file: str, why: str) -> Fault:
    fix = "give one that -o report or a run saved"
    return Fault("bad-report", f"this report cannot be used: {why}", fix, Place(file))


def _add(edits: Edits, ref: Ref | None, edit: Edit, past: PastRun, where: str) -> None:
    if not (ref and _is_label_of(ref, edit.field)):
        raise damaged(past.file, f"{where} is malformed")
    own = edits.setdefault(ref, {})
    newer = own.get((edit.field, edit.key))
    own[edit.field, edit.key] = newer._replace(value=edit.value) if newer else edit


def _is_label_of(ref: Ref, field: str) -> bool:
    """We only ever write labels and selectors, whatever a file may say."""
    is_object = (
        ref.uid
        and not never_a_name(ref.name)
        and not (ref.namespace is not None and name_problem(NAMESPACE, ref.namespace))
    )
    may_select = readers_of(ref.type) or not is_built_in(
        ref.group
    )  # The object itself is asked, once it is read.
    return bool(is_object and (may_select or not is_selector_field(ref, field)))
