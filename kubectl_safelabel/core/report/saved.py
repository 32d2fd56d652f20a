"""Conversion of a report to and from JSON.

Scripts rely on the format, so fields may be added, but never renamed or dropped.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from kubectl_safelabel.core.objects import FILE_UID_PREFIX, Json, Ref
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.old_formats import migrated_row
from kubectl_safelabel.core.report.outcomes import KeyUses, Mention, Outcome, RunList, Use
from kubectl_safelabel.core.report.report import FileStatus, Report
from kubectl_safelabel.core.report.rows import (
    AS_ASKED,
    AlsoChanged,
    Expected,
    MovedKey,
    NotWritten,
    Result,
    Row,
    State,
    key_and_value,
)

API_VERSION = "safelabel/v1"
KIND = "LabelReport"

_REF_FIELDS = ("apiVersion", "kind", "namespace", "name", "uid")

Item = TypeVar("Item")


class Malformed(Exception):
    """A part of a saved report is malformed. The message says which part."""


def to_json(report: Report, outcome: Outcome | None = None) -> Json:
    """Return the report in its saved form.

    The fields that the history lists come before the rows or after the findings, so that listing the history
    need not read either.
    """
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "server": report.server,
        "dryRun": report.dry_run,
        "changed": report.changed,
        **_given(
            run=report.run and report.run._asdict(),
            finishes=report.finishes,
            diff=report.diff and report.diff._asdict(),
        ),
        **_given(steps=None if report.steps is None else [step._asdict() for step in report.steps]),
        **({"files": _files(report.files)} if report.diff else {}),
        "results": [_row(row) for row in report.rows],
        "alsoChanged": [other._asdict() | {"object": _ref(other.object)} for other in report.also_changed],
        **_outcome(outcome),
        "findings": [_finding(finding) for finding in report.findings],
        "summary": report.summary,
        "record": report.record,
    }


def from_json(data: Json) -> Report:
    """Return the report that this JSON holds, or raise Malformed."""
    if not (isinstance(data.get("results"), list) and isinstance(data.get("dryRun"), str)):
        raise Malformed("it lacks results or dryRun")
    report = Report(data["dryRun"], data.get("server"))
    findings = _each(data.get("findings") or [], _read_finding, "finding")
    report.add(finding for finding in findings if finding.code != "also-changed")
    is_undo = report.is_undo
    report.rows = _each(data["results"], lambda row: _read_row(migrated_row(row, is_undo)), "result")
    report.also_changed = _each(data.get("alsoChanged") or [], _read_also_changed, "alsoChanged")
    report.finishes = str(data.get("finishes") or "") or None
    return report


def _given(**fields: Any) -> Json:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def _files(files: dict[str, FileStatus] | None) -> list[Json] | None:
    return (
        None if files is None else [{"path": path, "status": status.value} for path, status in files.items()]
    )


def _outcome(outcome: Outcome | None) -> Json:
    if isinstance(outcome, KeyUses):
        return {
            "uses": [_use(use) for use in outcome.uses],
            "mentions": [_mention(mention) for mention in outcome.mentions],
            "values": [
                _given(key=key if outcome.is_prefix else None, value=value, objects=objects)
                for key, value, objects in outcome.values
            ],
        }
    return {"runs": outcome.runs} if isinstance(outcome, RunList) else {}


def _row(row: Row) -> Json:
    result = row.result
    return {
        "object": _ref(row.object),
        "target": row.target,
        "line": row.line,
        "field": row.field,
        "key": row.key,
        "before": row.before,
        "requested": row.requested,
        "after": row.after,
        "result": result.value,
        "reason": row.reason,
        "suggestion": row.suggestion,
        **_given(intent=row.moved and _intent(row.moved), file=row.file, step=row.step),
        **({"expected": row.expected.value} if row.expected else {}),
        **({"excused": row.as_asked} if result is Result.SKIPPED else {}),
    }


def _intent(moved: MovedKey) -> str:
    return f"{'rename' if moved.is_rename else 'copy'} {moved}"


def _use(use: Use) -> Json:
    fields = {name: value for name, value in use._asdict().items() if name != "place"}
    return fields | {"object": _ref(use.object), "file": use.place.file, "line": use.place.line}


def _mention(mention: Mention) -> Json:
    place = mention.place
    return {"object": _ref(mention.object), "field": mention.field, "file": place.file, "line": place.line}


def _finding(finding: Finding) -> Json:
    return {
        "severity": finding.severity.value,
        "code": finding.code,
        "message": finding.message,
        "suggestion": finding.suggestion,
        "object": _ref(finding.object),
        "field": finding.entry and finding.entry.field,
        "key": finding.entry and finding.entry.key,
        "otherObjects": [_ref(ref) for ref in finding.others],
        "allowed": finding.allowed,
        **finding.place._asdict(),
    }


def _ref(ref: Ref | None) -> Json | None:
    if ref and str(ref.uid).startswith(FILE_UID_PREFIX):
        ref = ref._replace(uid=None)
    return ref and dict(zip(_REF_FIELDS, ref, strict=True))


def _each(items: Any, read: Callable[[Json], Item], what: str) -> list[Item]:
    """Return the result of `read` for each item, or raise Malformed with the number of the bad item."""
    done: list[Item] = []
    try:
        for item in items:
            done.append(read(item))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Malformed(f"{what} {len(done) + 1} is malformed") from None
    return done


def _texts(data: Json, *names: str, nullable: bool = False) -> list[Any]:
    """Return the values of these fields, or raise TypeError unless each is a string or an allowed null."""
    values = [data[name] for name in names]
    if not all(isinstance(value, str) or (nullable and value is None) for value in values):
        raise TypeError
    return values


def _read_ref(data: Json) -> Ref:
    _texts(data, "apiVersion", "kind", "name")
    return Ref(*_texts(data, *_REF_FIELDS, nullable=True))


def _read_row(data: Json) -> Row:
    ref, result = data["object"] and _read_ref(data["object"]), Result(data["result"])
    field, key = _texts(data, "field", "key")
    requested, before, after = _texts(data, "requested", "before", "after", nullable=True)
    row = Row(ref, field, key, requested, before, after, State.SETTLED, target=data.get("target"))
    row.moved = _read_intent(str(data["intent"])) if data.get("intent") else None
    if "expected" in data:
        row.expected = Expected(*_texts(data, "expected", nullable=True))
    if result is Result.UNKNOWN:
        row.state, row.stored = State.SENT, before
    elif result not in AS_ASKED:
        reason, excused = str(data.get("reason") or ""), data.get("excused") is True
        row.not_written = NotWritten(result, reason, data.get("suggestion"), excused)
    return row


def _read_intent(text: str) -> MovedKey:
    verb, _, keys = text.partition(" ")
    (old, old_value), (new, new_value) = map(key_and_value, keys.partition("=")[::2])
    return MovedKey(old, new, verb == "rename", old_value, new_value)


def _read_also_changed(data: Json) -> AlsoChanged:
    values = (*_texts(data, "field", "key"), *_texts(data, "before", "after", nullable=True))
    return AlsoChanged(_read_ref(data["object"]), *values)


def _read_finding(data: Json) -> Finding:
    code, message = _texts(data, "code", "message")
    return Finding(Severity(data["severity"]), code, message, str(data.get("suggestion") or "") or None)
