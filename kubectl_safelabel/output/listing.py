"""`--list`, in kubectl's form."""

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import escaped
from kubectl_safelabel.output.console import Stream


def print_listing(report: Report, stream: Stream, by_query: bool) -> None:
    labels: dict[Ref | None, list[str]] = {}
    for row in report.rows:
        labels.setdefault(row.object, []).append(f"{row.key}={row.after}")
    several = by_query or len(report.objects) > 1
    lines = []
    for ref in map(Ref.of, report.objects):
        lines += [f"Listing labels for {ref.kind}.{ref.group}/{ref.name}:"] if several else []
        lines += [f" {line}" if several else line for line in labels.pop(ref, [])]
    stream.write("".join(f"{escaped(line)}\n" for line in lines))
