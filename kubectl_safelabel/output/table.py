"""The table: one row for each label of each object."""

from collections.abc import Callable

from kubectl_safelabel.core.kinds.handoff import is_selector_field
from kubectl_safelabel.core.objects import OWN_LABELS
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import REFUSED, STORED, Result, Row
from kubectl_safelabel.core.text import escaped, quoted
from kubectl_safelabel.output.console import Colour, Stream

_COLOURS = {
    **dict.fromkeys(STORED, Colour.GREEN),
    **dict.fromkeys(REFUSED, Colour.RED),
    Result.SKIPPED: Colour.YELLOW,
}
_DRY_RUN = {"client": "dry run", "server": "server dry run"}


def print_table(
    report: Report, stream: Stream, headers: bool, quiet: bool, all_namespaces: bool, fields: bool
) -> None:
    rows = [row for row in report.rows if not (quiet and row.as_asked)]
    if not rows:
        return
    namespaces = {row.object.namespace for row in report.rows if row.object} - {None}
    columns: dict[str, Callable[[Row], str]] = {}
    if any(row.file for row in rows):
        columns["FILE"] = lambda row: cell(row.file)
    if all_namespaces or len(namespaces) > 1:
        columns["NAMESPACE"] = lambda row: cell(row.object and row.object.namespace)
    columns["OBJECT"] = lambda row: cell(str(row.object or row.target))
    if fields or _mixes_fields(report.rows):
        columns["FIELD"] = lambda row: cell(row.field)
    columns["LABEL"] = lambda row: cell(row.key)
    columns["RESULT"] = lambda row: stream.paint(row.result.value, _COLOURS.get(row.result))
    if any(row.object for row in rows):
        columns["BEFORE"] = lambda row: cell(row.before)
        columns["AFTER"] = lambda row: "<unknown>" if row.result is Result.UNKNOWN else cell(row.after)
    if any(_detail(row, report.dry_run) for row in rows):
        columns["DETAIL"] = lambda row: _detail(row, report.dry_run)
    # The header goes in as a row, or tabulate would pad it more than kubectl does.
    cells = [list(columns)] if headers else []
    cells += ([show(row) for show in columns.values()] for row in rows)
    stream.line(laid_out(cells))


def _mixes_fields(rows: list[Row]) -> bool:
    """Whether a row's object and key could leave it open which label is meant."""
    others = {(row.object, row.field) for row in rows if row.object and row.field != OWN_LABELS}
    own = {row.object for row in rows if row.field == OWN_LABELS} if others else set()
    return any(ref in own or is_selector_field(ref, field) for ref, field in others)


def laid_out(cells: list[list[str]]) -> str:
    from tabulate import simple_separated_format, tabulate

    return tabulate(cells, tablefmt=simple_separated_format("   "), disable_numparse=True)


def cell(value: str | None) -> str:
    """Empty and absent never look alike, nor like any text that an object may hold."""
    if value is None:
        return "<none>"
    text = str(value)
    return quoted(text) if not text or text != text.strip() or text[0] in '<"' else escaped(text)


def _detail(row: Row, dry_run: str) -> str:
    would_change = _DRY_RUN.get(dry_run) if row.changed else None
    return escaped(
        "; ".join(filter(None, [would_change, row.reason, row.suggestion and f"try {row.suggestion}"]))
    )
