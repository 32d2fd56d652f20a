"""The report of a run, from which the table, the JSON and the exit code all come."""

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.errors import ReportedError, Unreachable, out_of_memory
from kubectl_safelabel.core.report.findings import NOWHERE, Entry, Finding, Place, Severity, about
from kubectl_safelabel.core.report.rows import REFUSED, AlsoChanged, Result, Row
from kubectl_safelabel.core.text import quoted, quoted_or_absent


class RunInfo(NamedTuple):
    """The ID of a run in the history, and who ran it, when and why."""

    id: str
    time: str
    user: str | None = None
    context: str | None = None
    command: str | None = None
    reason: str | None = None


class DiffCounts(NamedTuple):
    """How many objects a `--diff` found on both sides, only in the manifests, and only in the base."""

    compared: int = 0
    new: int = 0
    deleted: int = 0

    def plus(self, *counts: int) -> "DiffCounts":
        return DiffCounts(*(count + more for count, more in zip(self, counts, strict=True)))


class FileStatus(Enum):
    """What `--diff --base` has made of a file that differs."""

    JUDGED = "judged"
    IRRELEVANT = "irrelevant"
    NOT_CHECKED = "not-checked"


class StepRun(NamedTuple):
    """One step of a migration. Only a step that wrote to a cluster has an ID and a record in the history."""

    step: int
    id: str | None = None
    record: str | None = None


@dataclass(eq=False)
class Report:
    """The rows and findings of one run, and the flags by which its threads and signals agree to stop."""

    dry_run: str = "none"
    server: str | None = None
    rows: list[Row] = field(default_factory=list)
    also_changed: list[AlsoChanged] = field(default_factory=list)
    run: RunInfo | None = None
    record: str | None = None  # The run's file in the history.
    finishes: str | None = None  # The record of the unfinished undo that this run continues.
    diff: DiffCounts | None = None  # It is set only by --diff.
    files: dict[str, FileStatus] | None = None  # By path. It is set only by --diff --base, without --render.
    steps: list[StepRun] | None = None  # It is set only by --migrate.
    # The fields below steer the run, the output and the exit code, and are not saved.
    stop: threading.Event = field(default_factory=threading.Event)  # Once it is set, no new work starts.
    is_writing: bool = False  # Once it is set, a signal must let the requests in flight finish.
    unreachable: bool = False
    passed_over: list[str] = field(default_factory=list)  # Files that hold no manifest, or are excluded.
    # In a migration, the workload under which a terminal counts the rows of each pod or ReplicaSet.
    workloads: dict[Ref, Ref] = field(default_factory=dict)
    _findings: dict[Finding, None] = field(default_factory=dict)  # A set that keeps its order.
    _server_warnings: dict[str, dict[Ref | None, None]] = field(default_factory=dict)

    def add(self, findings: Iterable[Finding]) -> None:
        """Add the findings, except those that the report already has."""
        self._findings.update(dict.fromkeys(findings))

    def include(self, other: "Report", step: int) -> None:
        """Add all that the report of one step holds to this report of the whole migration."""
        self.rows += other.rows
        self.also_changed += other.also_changed
        for text, refs in other._server_warnings.items():
            self._server_warnings.setdefault(text, {}).update(refs)
        # The first step says of the new key what the last would say again of the old.
        said = {
            (found.severity, found.identity._replace(key=None)) for found in self._findings if found.entry
        }
        self.add(
            found
            for found in other._findings
            if (found.severity, found.identity._replace(key=None)) not in said
        )
        self.unreachable |= other.unreachable
        run_id = other.run.id if other.run and other.record else None
        self.steps = [*(self.steps or ()), StepRun(step, run_id, other.record)]

    def mark(self, marked: Callable[[Finding], Finding]) -> None:
        """Replace each of the findings so far with what the function makes of it."""
        self._findings = dict.fromkeys(map(marked, self._findings))

    def fail(self, error: ReportedError, place: Place = NOWHERE) -> None:
        """Add the error as a finding, at this place unless the error has a place of its own."""
        self.add([error.finding.at(place)])
        self.unreachable |= isinstance(error, Unreachable)

    def server_warns(self, text: str, ref: Ref | None) -> None:
        """Record a warning from the server, and the object that it is about."""
        self._server_warnings.setdefault(text, {})[ref] = None

    @contextlib.contextmanager
    def catching(self, place: Place = NOWHERE) -> Iterator[None]:
        """Record a ReportedError from the block and continue, so that one run can find several errors.

        Unreachable is raised again, because nothing can continue without a cluster.
        """
        try:
            yield
        except Unreachable:
            raise
        except ReportedError as error:
            self.fail(error, place)
        except MemoryError:
            self.fail(out_of_memory(), place)

    def skip(self, file: str, why: str | None = None) -> None:
        """Count a file as skipped. Give a reason only if the user might expect the file to be read."""
        self.passed_over.append(file)
        if why:
            self.add(
                [Finding(Severity.NOTE, "passed-over", f"this file was skipped: {why}", place=Place(file))]
            )

    @property
    def findings(self) -> list[Finding]:
        """Return all the findings, starting with the server's warnings and admission's changes."""
        return [*self._as_warnings(), *self._findings]

    @property
    def home(self) -> str | None:
        """Return the namespace that all the run's objects share, or None. Findings need not name it."""
        namespaces = {row.object.namespace for row in self.rows if row.object}
        return namespaces.pop() if len(namespaces) == 1 else None

    @property
    def has_errors(self) -> bool:
        """Return True if the cluster was unreachable, or there is an error that is not allowed.

        A diff has nobody to ask, so there a disruptive finding counts as an error.
        """
        failing = (Severity.ERROR, Severity.DISRUPTIVE) if self.diff else (Severity.ERROR,)
        return self.unreachable or any(f.severity in failing and not f.allowed for f in self._findings)

    @property
    def is_undo(self) -> bool:
        return any(finding.code == "undoing" for finding in self._findings)

    def count(self, severity: Severity) -> int:
        """Return the number of findings with this severity, apart from those that annotations allow."""
        return sum(finding.severity is severity and not finding.is_annotated for finding in self.findings)

    @property
    def changed(self) -> bool:
        """Return True if any label was changed, or may have been."""
        comes_or_goes = self.diff and (self.diff.new or self.diff.deleted)
        return bool(self.also_changed or comes_or_goes) or any(row.changed for row in self.rows)

    @property
    def refused(self) -> bool:
        """Return True if there is an error, or any row has one of the `REFUSED` results."""
        return self.has_errors or any(row.result in REFUSED for row in self.rows)

    @property
    def as_asked(self) -> bool:
        """Return True if there is no error, and every label ended as requested or was harmlessly skipped."""
        return not self.has_errors and all(row.as_asked for row in self.rows)

    @property
    def summary(self) -> dict[str, int]:
        """Return the number of rows with each result that occurs."""
        counts = Counter(row.result for row in self.rows)
        return {result.value: counts[result] for result in Result if counts[result]}

    def may_go_on(self, partial: bool) -> bool:
        """Return True if the run may continue. Unless `partial` is set, any refusal stops the whole run."""
        return not self.stop.is_set() and (partial or not self.refused)

    def _as_warnings(self) -> Iterator[Finding]:
        """Yield one finding for each distinct server warning or admission change, naming all its objects."""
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
            finding = about(entries, home, Severity.WARNING, code, text)
            yield finding._replace(from_server=text) if code == "server-warning" else finding
