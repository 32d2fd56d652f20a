"""The report as JSON. Scripts rely on it: fields may be added, and never renamed or dropped."""

from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.report import Report, Row

API_VERSION = "safelabel/v1"
KIND = "LabelReport"

_REF_FIELDS = ("apiVersion", "kind", "namespace", "name", "uid")


def to_json(report: Report) -> Json:
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "server": report.server,
        "dryRun": report.dry_run,
        "changed": report.changed,
        "results": [_row(row) for row in report.rows],
        "findings": [_finding(finding) for finding in list(report.findings)],
        "summary": report.summary,
        "record": report.record,
    }


def ref_from_json(value: Json) -> Ref:
    return Ref(*(value[field] for field in _REF_FIELDS))


def _row(row: Row) -> Json:
    return {
        "object": _ref(row.object),
        "target": row.target,
        "line": row.line,
        "field": row.field,
        "key": row.key,
        "before": row.before,
        "requested": row.requested,
        "after": row.after,
        "result": row.result.value,
        "reason": row.reason,
        "suggestion": row.suggestion,
    }


def _finding(finding: Finding) -> Json:
    return {
        "severity": finding.severity.value,
        "code": finding.code,
        "message": finding.message,
        "suggestion": finding.suggestion,
        "object": _ref(finding.object),
        "otherObjects": [_ref(ref) for ref in finding.others],
        **finding.place._asdict(),
    }


def _ref(ref: Ref | None) -> Json | None:
    return ref and dict(zip(_REF_FIELDS, ref, strict=True))
