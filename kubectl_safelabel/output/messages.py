"""Findings and the summary, as lines for a person."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from kubectl_safelabel.core.objects import Json, labels_at
from kubectl_safelabel.core.options import Connection
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.report.outcomes import ValueCount
from kubectl_safelabel.core.report.report import DiffCounts, Report
from kubectl_safelabel.core.report.rows import REFUSED, Row
from kubectl_safelabel.core.text import counted, escaped, listed, quoted, shell_word
from kubectl_safelabel.output.console import Colour, Stream

_COLOURS = {
    Severity.ERROR: Colour.RED,
    Severity.DISRUPTIVE: Colour.RED,
    Severity.WARNING: Colour.YELLOW,
    Severity.NOTE: Colour.CYAN,
}
_MAX_OF_A_KIND = 5
_MAX_VALUES = 20


def print_findings(findings: Iterable[Finding], stream: Stream, fold: bool) -> None:
    """Print the findings, one on each line.

    With `fold`, only the first few warnings or notes about objects are printed for each code, and the
    rest are counted. On a terminal, disruptive findings are shortened in the same way.
    """
    folded = (Severity.WARNING, Severity.NOTE, *[Severity.DISRUPTIVE] * stream.is_terminal)
    seen: Counter[tuple[Severity, str]] = Counter()
    for finding in findings:
        if finding.from_server is not None:
            _print_server_warning(finding, stream)
            continue
        if fold and (finding.object or finding.place.line) and finding.severity in folded:
            seen[finding.severity, finding.code] += 1
            if seen[finding.severity, finding.code] > _MAX_OF_A_KIND:
                continue
        print_finding(finding, stream)
    for (severity, code), count in seen.items():
        if count > _MAX_OF_A_KIND:
            message = f"and {count - _MAX_OF_A_KIND} more like these, which -o report lists"
            print_finding(Finding(severity, code, message), stream)


def print_finding(finding: Finding, stream: Stream) -> None:
    """Print a finding as `place: severity: message; suggestion [code]`, with the code that --allow takes."""
    place = f"{escaped(str(finding.place))}: " if finding.place.file else ""
    severity = stream.paint(finding.severity.value, _COLOURS[finding.severity])
    text = "; ".join(filter(None, [finding.message, finding.suggestion]))
    code = f" [{finding.code}]" if finding.severity in (Severity.WARNING, Severity.DISRUPTIVE) else ""
    stream.line(f"{place}{severity}: {escaped(text)}{code}")


def _print_server_warning(finding: Finding, stream: Stream) -> None:
    """Print the warning as kubectl does, since scripts search for that line, and then its objects."""
    stream.line(f"{stream.paint('Warning:', Colour.YELLOW)} {escaped(str(finding.from_server))}")
    if refs := [ref for ref in (finding.object, *finding.others) if ref]:
        is_spread = len({ref.namespace for ref in refs}) > 1
        names = [f"{ref} in {ref.namespace}" if is_spread and ref.namespace else str(ref) for ref in refs]
        stream.line(f"  about {escaped(listed(names))} [{finding.code}]")


def print_refusals(rows: Iterable[Row], stream: Stream) -> None:
    """Print why labels were refused, with one line for each reason, for a log that lacks the table."""
    by_reason: dict[str, list[Row]] = {}
    for row in rows:
        if row.result in REFUSED and not row.as_asked:
            fix = f"; try {row.suggestion}" if row.suggestion else ""
            by_reason.setdefault(f"{row.result.value}: {row.reason}{fix}", []).append(row)
    error = stream.paint(Severity.ERROR.value, Colour.RED)
    for reason, alike in itertools.islice(by_reason.items(), _MAX_OF_A_KIND):
        keys = listed(list(dict.fromkeys(quoted(row.key) for row in alike)))
        objects = listed(list(dict.fromkeys(str(row.object or row.target) for row in alike)))
        stream.line(f"{error}: {escaped(f'{objects}: {keys} {reason}')}")
    if len(by_reason) > _MAX_OF_A_KIND:
        stream.line(f"{error}: and {len(by_reason) - _MAX_OF_A_KIND} more, which standard output lists")


def tally(summary: Mapping[str, object]) -> str:
    """Return the count of each result, as a comma-separated list."""
    return ", ".join(f"{count} {result}" for result, count in summary.items())


def about_values(counts: Sequence[ValueCount]) -> Iterator[str]:
    """Yield a line with each key's commonest values, and one for each set that differ only in case."""
    for key, of_key in itertools.groupby(counts, lambda count: count.key):
        values = list(of_key)
        shown = [f"{quoted(count.value)} on {counted(count.objects, 'object')}" for count in values]
        yield escaped(f"Values of {key}: {listed(shown, _MAX_VALUES)}")
        spellings: dict[str, list[str]] = {}
        for count in values:
            spellings.setdefault(count.value.lower(), []).append(count.value)
        for commonest, *others in (alike for alike in spellings.values() if len(alike) > 1):
            renames = " ".join(f"--rename {shell_word(f'{key}:{old}={key}:{commonest}')}" for old in others)
            alike = listed([quoted(value) for value in (commonest, *others)], _MAX_VALUES)
            yield f"{alike} differ only in case; to merge them, name the objects and add {renames}"


def about_run(saved: Json) -> str:
    """Return the details of a saved run, one on each line, followed by the counts of its results."""
    run = labels_at(saved, "run")
    lines = [f"{name.capitalize()}: {value}" for name, value in run.items() if value and name != "id"]
    return "\n".join(map(escaped, [*lines, tally(labels_at(saved, "summary"))]))


def summary(report: Report) -> str:
    """Return the closing line of an edit, which counts the results and says if the run fell short."""
    counts = tally(report.summary)
    counts += _passed_over(report) if counts else ""
    if report.changed and report.dry_run != "none":
        return f"Dry run, nothing was changed: {counts}"
    if report.as_asked:
        return counts or _nothing_to_do(report)
    errors = {finding.code for finding in report.findings if finding.severity is Severity.ERROR}
    if report.changed and errors == {"interrupted"} and all(row.as_asked for row in report.rows):
        return f"All was done before the run stopped: {counts}"
    opening = "Partly done" if report.changed else "Nothing was changed"
    return f"{opening}: {counts}" if counts else opening


def _nothing_to_do(report: Report) -> str:
    if report.steps is None:
        return "No objects to label"
    is_elsewhere = any(finding.code in ("left-behind", "not-checked") for finding in report.findings)
    return "Nothing was found to migrate in this scope" if is_elsewhere else "Nothing is left to migrate"


def _passed_over(report: Report) -> str:
    return f", passed over {counted(len(report.passed_over), 'other file')}" if report.passed_over else ""


def check_summary(report: Report, checked: int) -> str:
    """Return the closing line of `--check`, which counts the objects, errors and warnings."""
    verdict = _faults(report) or ("no faults" if checked else "")
    return f"Checked {counted(checked, 'object')}{_passed_over(report)}: {verdict}".removesuffix(": ")


def diff_summary(report: Report, unchanged_overlays: int) -> str:
    """Return the closing line of `--diff`, which counts the objects, the rows and the findings."""
    compared, new, deleted = report.diff or DiffCounts()
    gaps = sum(finding.code == "not-checked" for finding in report.findings)
    unchecked = f"; {gaps} not checked" if gaps else ""
    if not (compared or new or deleted or unchanged_overlays):
        is_same = report.files is not None and not report.findings
        opening = "No manifest differs from the base" if is_same else "Nothing was compared"
        return f"{opening}: {_faults(report)}".removesuffix(": ") + unchecked
    others = [f"{new} new" if new else "", f"{deleted} deleted" if deleted else ""]
    others += [counted(unchanged_overlays, "unchanged overlay")] if unchanged_overlays else []
    objects = ", ".join(filter(None, [counted(compared, "object"), *others]))
    rows = tally(report.summary) or "no label differs"
    return (
        f"Compared {objects}{_passed_over(report)}: {rows}; {_faults(report) or 'no new faults'}{unchecked}"
    )


def _faults(report: Report) -> str:
    nouns = {Severity.ERROR: "error", Severity.DISRUPTIVE: "disruptive change", Severity.WARNING: "warning"}
    return ", ".join(
        counted(count, noun) for severity, noun in nouns.items() if (count := report.count(severity))
    )


def undo_hint(report: Report, connection: Connection) -> str | None:
    """Return the command that undoes a recorded run, if the run is hard to reverse by hand.

    That is so if the run changed several objects, or was only partly done.
    """
    objects = {row.object for row in report.rows if row.changed}
    if not (report.record and objects and (len(objects) > 1 or not report.as_asked)):
        return None
    return "To undo: kubectl safelabel --undo " + " ".join(
        map(shell_word, [report.record, *connection.as_flags()])
    )


def steps_hint(report: Report) -> str | None:
    """Return the line that gives the IDs under which a migration's steps are in the history."""
    ids: dict[int, list[str]] = {}
    for step in report.steps or ():
        if step.id:
            ids.setdefault(step.step, []).append(step.id)
    steps = [f"step {number} as {' then '.join(runs)}" for number, runs in ids.items()]
    return f"The history has {listed(steps, len(steps))}" if steps else None
