"""The summary of a migration for a terminal, with a line for each workload and each other kind."""

from collections import Counter

from kubectl_safelabel.core.kinds.propagation import TEMPLATE_FIELDS
from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.report.rows import Result, Row
from kubectl_safelabel.core.text import counted, escaped
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.layout import fitted
from kubectl_safelabel.output.messages import tally
from kubectl_safelabel.output.table import TableView

_MOST_WORKLOADS = 15  # More workloads of one kind than this, with the same outcome, share a line.
_MOST_OTHERS = 2


def print_by_workload(report: Report, stream: Stream, view: TableView) -> None:
    """Print what became of the labels of each workload with its pods, and of the other objects by kind."""
    by_object: dict[Ref, list[Row]] = {}
    for row in report.rows:
        if row.object and not (view.quiet and row.as_asked):
            by_object.setdefault(report.workloads.get(row.object, row.object)._replace(uid=None), []).append(
                row
            )
    alike: dict[tuple[str, str], list[Ref]] = {}
    for ref, rows in by_object.items():
        alike.setdefault((ref.type, _first_reason(rows)), []).append(ref)
    has_namespaces = len({ref.namespace for ref in by_object} - {None}) > 1
    lines = []
    for (type_, reason), refs in sorted(alike.items(), key=lambda item: item[0][0] not in TEMPLATE_FIELDS):
        if len(refs) > (_MOST_WORKLOADS if type_ in TEMPLATE_FIELDS else _MOST_OTHERS):
            rows = [row for ref in refs for row in by_object[ref]]
            lines.append([counted(len(refs), refs[0].kind.lower()), _results(rows), reason])
            continue
        for ref in refs:
            name = f"{ref} in {ref.namespace}" if has_namespaces and ref.namespace else str(ref)
            lines.append([escaped(name), _results(by_object[ref]), reason])
    if lines:
        header = ["OBJECT", "LABELS", "DETAIL" if any(line[-1] for line in lines) else ""]
        stream.line("\n".join(fitted([header] * view.headers + lines, stream.width, view.headers)))


def _results(rows: list[Row]) -> str:
    counts = Counter(row.result for row in rows)
    return tally({result.value: counts[result] for result in Result if counts[result]})


def _first_reason(rows: list[Row]) -> str:
    """Return why the first of the rows that were refused or skipped for a reason of their own was."""
    return escaped(next((str(row.reason) for row in rows if not (row.as_asked or row.is_held_back)), ""))
