"""`--list`, in kubectl's form."""

from kubectl_safelabel.core.report.report import Report
from kubectl_safelabel.core.text import escaped
from kubectl_safelabel.output.console import Stream


def print_listing(report: Report, stream: Stream, by_query: bool) -> None:
    several = by_query or len(report.listed) > 1
    lines = []
    for ref, field, rows in report.listed:
        lines += (
            [f"Listing labels for {ref.kind}.{ref.group}/{ref.name}{f', in {field}' if field else ''}:"]
            if several
            else []
        )
        lines += [f"{' ' if several else ''}{row.key}={row.after}" for row in rows]
    stream.write("".join(f"{escaped(line)}\n" for line in lines))
