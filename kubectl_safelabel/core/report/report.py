"""What a run has to say. The table, the JSON and the exit code all come from here."""

import contextlib
import threading
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.errors import ReportedError, Unreachable
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity, about
from kubectl_safelabel.core.report.rows import REFUSED, AlsoChanged, Result, Row
from kubectl_safelabel.core.text import quoted, quoted_or_absent


class RunInfo(NamedTuple):
    id: str
    time: str
    user: str | None = None
    context: str | None = None
    command: str | None = None
    reason: str | None = None


@dataclass(eq=False)
class Report:
    """The rows and findings of one run, and the flags by which its threads and signals agree to stop."""

    dry_run: str = "none"
    server: str | None = None
    rows: list[Row] = field(default_factory=list)
    also_changed: list[AlsoChanged] = field(default_factory=list)
    run: RunInfo | None = None
    record: str | None = None  # The run's file in the history.
    finishes: str | None = None  # The record of the unfinished undo that this run goes on with.
    # The fields below steer the run, the output and the exit code, and are not saved.
    stop: threading.Event = field(default_factory=threading.Event)  # Once it is set, no new work starts.
    is_writing: bool = False  # Once it is set, a signal must let the requests in flight finish.
    unreachable: bool = False
    passed_over: list[str] = field(default_factory=list)  # Files that hold no manifest, or are excluded.
    _findings: dict[Finding, None] = field(default_factory=dict)  # A set that keeps its order.
    _server_warnings: dict[str, dict[Ref | None, None]] = field(default_factory=dict)

    def add(self, findings: Iterable[Finding]) -> None:
        self._findings.update(dict.fromkeys(findings))

    def allow(self, codes: Container[str]) -> None:
        """Mark the findings so far that have one of these codes as allowed."""
        self._findings = {f._replace(allowed=True) if f.code in codes else f: None for f in self._findings}

    def fail(self, error: ReportedError, place: Place = NOWHERE) -> None:
        self.add([error.finding.at(place)])
        self.unreachable |= isinstance(error, Unreachable)

    def server_warns(self, text: str, ref: Ref | None) -> None:
        self._server_warnings.setdefault(text, {})[ref] = None

    @contextlib.contextmanager
    def catching(self, place: Place = NOWHERE) -> Iterator[None]:
        """Report a fault and carry on, to find the next. Without a cluster there is no carrying on."""
        try:
            yield
        except Unreachable:
            raise
        except ReportedError as error:
            self.fail(error, place)

    @property
    def findings(self) -> list[Finding]:
        return [*self._as_warnings(), *self._findings]

    @property
    def home(self) -> str | None:
        """The one namespace of the run's objects, which findings need not name."""
        namespaces = {row.object.namespace for row in self.rows if row.object}
        return namespaces.pop() if len(namespaces) == 1 else None

    @property
    def has_errors(self) -> bool:
        return self.unreachable or any(f.severity is Severity.ERROR and not f.allowed for f in self._findings)

    @property
    def is_undo(self) -> bool:
        return any(finding.code == "undoing" for finding in self._findings)

    def count(self, severity: Severity) -> int:
        return sum(finding.severity is severity for finding in self.findings)

    @property
    def changed(self) -> bool:
        return bool(self.also_changed) or any(row.changed for row in self.rows)

    @property
    def refused(self) -> bool:
        return self.has_errors or any(row.result in REFUSED for row in self.rows)

    @property
    def as_asked(self) -> bool:
        return not self.has_errors and all(row.as_asked for row in self.rows)

    @property
    def summary(self) -> dict[str, int]:
        counts = Counter(row.result for row in self.rows)
        return {result.value: counts[result] for result in Result if counts[result]}

    def may_go_on(self, partial: bool) -> bool:
        """All or nothing, unless the user opted out."""
        return not self.stop.is_set() and (partial or not self.refused)

    def _as_warnings(self) -> Iterator[Finding]:
        """Yield each thing that the server said or did once, for all the objects of which it is true."""
        said = {
            ("server-warning", text): [Entry(ref) for ref in list(refs) if ref]
            for text, refs in list(self._server_warnings.items())
        }
        for other in self.also_changed:
            before, after = quoted_or_absent(other.before), quoted_or_absent(other.after)
            text = f"admission also changes {quoted(other.key)}, from {before} to {after}"
            said.setdefault(("also-changed", text), []).append(Entry(other.object, other.field, other.key))
        home = self.home if said else None
        for (code, text), entries in said.items():
            entries.sort(key=lambda entry: (entry.object.namespace or "", entry.object.name))
            yield about(entries, home, Severity.WARNING, code, text)
