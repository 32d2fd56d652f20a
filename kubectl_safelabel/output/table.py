"""Printing the report as a table, with a row for each label of each object."""

import itertools
from collections import Counter
from collections.abc import Callable, Container, Hashable
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.labels.special_labels import VOLATILE_KEYS
from kubectl_safelabel.core.objects import OWN_LABELS
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import REFUSED, STORED, Result, Row, State
from kubectl_safelabel.core.text import counted, escaped, listed
from kubectl_safelabel.output.console import Colour, Stream
from kubectl_safelabel.output.layout import cell, fits, fitted, with_shared_tails, wrapped

_COLOURS = {
    **dict.fromkeys(STORED, Colour.GREEN),
    **dict.fromkeys(REFUSED, Colour.RED),
    Result.SKIPPED: Colour.YELLOW,
}
_DRY_RUN = {"client": "dry run", "server": "server dry run"}
_PLACE = ("STEP", "FILE", "NAMESPACE", "OBJECT")
_MAX_ALIKE = 10  # On a terminal, more rows than this that say the same are folded.
_SHOWN_OF_FOLD = 3

Cells = dict[str, str]  # The cells of one line, by column name.


class TableView(NamedTuple):
    """The options for printing the table."""

    headers: bool = True
    quiet: bool = False
    namespaces: bool = False  # Whether to show the NAMESPACE column even if the rows do not need it.
    fields: bool = False  # Whether to show the FIELD column even if the rows do not need it.


def print_table(report: Report, stream: Stream, view: TableView) -> None:
    """Print the report's rows. On a terminal, fold repeated rows and fit the table to the width."""
    rows = [row for row in report.rows if not (view.quiet and row.as_asked)]
    if report.diff and stream.is_terminal and (routine := list(filter(_is_routine, rows))):
        rows = [row for row in rows if not _is_routine(row)]
        keys = listed(sorted({row.key for row in routine}))
        stream.line(f"{counted(len(routine), 'label')} with a version changed: {keys}")
    if not rows:
        return
    columns = _columns(report, rows, stream, view)
    lines = [{name: show(row) for name, show in columns.items()} for row in rows]
    if stream.is_terminal:
        stream.line("\n".join(_for_terminal(_folded(rows, lines), stream.width, view.headers)))
    else:
        stream.line("\n".join(with_shared_tails(_grid(lines, view.headers), len(columns.keys() & _PLACE))))


def _is_routine(row: Row) -> bool:
    """Return True for a label that changes with every release."""
    return row.key in VOLATILE_KEYS and row.result is Result.MODIFIED and not is_selector_field(row.field)


def _columns(
    report: Report, rows: list[Row], stream: Stream, view: TableView
) -> dict[str, Callable[[Row], str]]:
    """Return the columns that these rows need, each with the function that renders its cell."""
    namespaces = {row.object.namespace for row in report.rows if row.object} - {None}
    columns: dict[str, Callable[[Row], str]] = {}
    if any(row.step for row in rows):
        columns["STEP"] = lambda row: str(row.step)
    if any(row.file for row in rows):
        columns["FILE"] = lambda row: cell(row.file)
    if view.namespaces or len(namespaces) > 1:
        columns["NAMESPACE"] = lambda row: cell(row.object and row.object.namespace)
    columns["OBJECT"] = lambda row: cell(str(row.object or row.target))
    if view.fields or _mixes_fields(report.rows):
        columns["FIELD"] = lambda row: cell(row.field)
    columns["LABEL"] = lambda row: cell(row.key)
    columns["RESULT"] = lambda row: stream.paint(row.result.value, _COLOURS.get(row.result))
    if any(row.object for row in rows):
        columns["BEFORE"] = lambda row: cell(row.before)
        columns["AFTER"] = lambda row: "<unknown>" if row.state is State.SENT else cell(row.after)
    if not report.diff and any(_detail(row, report.dry_run) for row in rows):
        columns["DETAIL"] = lambda row: _detail(row, report.dry_run)
    return columns


def _mixes_fields(rows: list[Row]) -> bool:
    """Return True if a row's object and key alone could leave it unclear which label is meant."""
    others = {(row.object, row.field) for row in rows if row.object and row.field != OWN_LABELS}
    relabeled = {row.object for row in rows if row.field == OWN_LABELS} if others else set()
    return any(ref in relabeled or is_selector_field(field) for ref, field in others)


def _detail(row: Row, dry_run: str) -> str:
    would_change = _DRY_RUN.get(dry_run) if row.changed else None
    return escaped(
        "; ".join(filter(None, [would_change, row.reason, row.suggestion and f"try {row.suggestion}"]))
    )


def _grid(lines: list[Cells], headers: bool, without: Container[str] = ()) -> list[list[str]]:
    names = [name for name in lines[0] if name not in without]
    return [names] * headers + [[line[name] for name in names] for line in lines]


def _folded(rows: list[Row], lines: list[Cells]) -> list[tuple[Row, Cells]]:
    """Return the rows with their cells, with each large group of like rows cut to a few and a count.

    The refused rows come last, where they are most visible on a terminal.
    """

    def saying(row: Row, line: Cells) -> tuple[tuple[str, str], ...]:
        if row.is_held_back or (row.not_written and row.not_written.is_unconfirmed):
            return (("RESULT", line["RESULT"]),)  # These share one cause, whichever label they are.
        # Other skipped rows are folded together whatever their values, which do not matter.
        ignored = (*_PLACE[1:], "BEFORE", "AFTER") if row.result is Result.SKIPPED else _PLACE[1:]
        return tuple((name, text) for name, text in line.items() if name not in ignored)

    pairs = sorted(zip(rows, lines, strict=True), key=lambda pair: pair[0].result in REFUSED)
    totals, seen, kept = Counter(itertools.starmap(saying, pairs)), Counter[Hashable](), []
    for row, line in pairs:
        said = saying(row, line)
        seen[said] += 1
        if totals[said] <= _MAX_ALIKE or seen[said] <= _SHOWN_OF_FOLD:
            kept.append((row, line))
        elif seen[said] == _SHOWN_OF_FOLD + 1:
            count = {"OBJECT": f"and {totals[said] - _SHOWN_OF_FOLD} more"}
            kept.append((row, dict.fromkeys(line, "") | dict(said) | count))
    return kept


def _for_terminal(pairs: list[tuple[Row, Cells]], width: int, headers: bool) -> list[str]:
    """Return the table's lines or, if the terminal is too narrow, a list grouped by object."""
    lines = [line for _, line in pairs]
    if fits(_grid(lines, headers, without=["DETAIL"]), width):
        if not fits(_grid(lines, headers), width):  # Drop the details that the summary line repeats.
            lines = [
                line | {"DETAIL": ""} if row.is_held_back or not row.reason else line for row, line in pairs
            ]
        return fitted(_grid(lines, headers), width, headers)
    shown: list[str] = []
    for place, place_lines in itertools.groupby(
        lines, lambda line: [line[name] for name in _PLACE if line.get(name, "") not in ("", "<none>")]
    ):
        shown += wrapped("  ".join(place), width, "")
        for line in place_lines:
            values = " -> ".join(dict.fromkeys([line.get("BEFORE", ""), line.get("AFTER", "")]))
            shown += wrapped(
                "  ".join(filter(None, [line.get("FIELD"), line["LABEL"], line["RESULT"], values])),
                width,
                "  ",
            )
            shown += wrapped(line.get("DETAIL", ""), width, "    ")
    return shown
