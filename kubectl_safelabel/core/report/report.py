"""What became of each label. The table, the JSON and the exit code all come from here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum

from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.errors import Fault, Unreachable
from kubectl_safelabel.core.report.findings import NOWHERE, Finding, Place, Severity


class Result(Enum):
    ADDED = "added"
    MODIFIED = "modified"
    REMOVED = "removed"
    UNCHANGED = "unchanged"
    NOT_FOUND = "not found"
    REJECTED = "rejected"
    OVERRIDDEN = "overridden"
    FAILED = "failed"
    UNKNOWN = "unknown"
    SKIPPED = "skipped"


STORED = (Result.ADDED, Result.MODIFIED, Result.REMOVED)
AS_ASKED = (*STORED, Result.UNCHANGED, Result.NOT_FOUND)
REFUSED = (Result.REJECTED, Result.OVERRIDDEN, Result.FAILED, Result.UNKNOWN)


@dataclass(slots=True, eq=False)
class Row:
    object: Ref | None
    field: str
    key: str
    before: str | None
    requested: str | None
    after: str | None
    result: Result
    reason: str | None = None
    suggestion: str | None = None
    target: str | None = None  # As typed, where no object was read.
    line: int | None = None  # Of the batch.
    excused: bool = False  # Its object is gone, which is nobody's failure.

    @property
    def as_asked(self) -> bool:
        return self.excused or self.result in AS_ASKED

    @property
    def changed(self) -> bool:
        """Written, or possibly so."""
        return self.before != self.after or self.result is Result.UNKNOWN

    def mark(self, result: Result, reason: str | None = None, suggestion: str | None = None) -> None:
        if self.line and result in REFUSED:
            reason = f"line {self.line}: {reason}"
        self.result, self.reason, self.suggestion = result, reason, suggestion


@dataclass(eq=False)
class Report:
    dry_run: str = "none"
    server: str | None = None
    rows: list[Row] = field(default_factory=list)
    findings: dict[Finding, None] = field(default_factory=dict)  # A set that keeps its order.
    record: str | None = None  # Its file in the history.
    # These steer the output and the exit code, and are no part of the JSON.
    objects: list[Json] = field(default_factory=list)
    unreachable: bool = False
    checked: int = 0  # Objects, by --check.
    passed_over: int = 0  # Files that hold no manifest.

    def add(self, findings: Iterable[Finding]) -> None:
        self.findings.update(dict.fromkeys(findings))

    def fail(self, fault: Fault, place: Place = NOWHERE) -> None:
        self.add([fault.finding.at(place)])
        self.unreachable |= isinstance(fault, Unreachable)

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in list(self.findings))

    @property
    def changed(self) -> bool:
        return any(row.changed for row in self.rows)

    @property
    def refused(self) -> bool:
        return bool(self.count(Severity.ERROR)) or any(row.result in REFUSED for row in self.rows)

    @property
    def as_asked(self) -> bool:
        return not self.count(Severity.ERROR) and all(row.as_asked for row in self.rows)

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter(row.result for row in self.rows)
        return {result.value: counts[result] for result in Result if counts[result]}
