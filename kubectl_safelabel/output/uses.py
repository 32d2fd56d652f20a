"""`--uses`, as a table."""

from collections.abc import Callable

from kubectl_safelabel.core.report.report import Use
from kubectl_safelabel.core.text import counted
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.table import cell, laid_out


def print_uses(uses: list[Use], stream: Stream, headers: bool) -> None:
    columns: dict[str, Callable[[Use], str]] = {
        "NAMESPACE": lambda use: cell(use.object.namespace),
        "OBJECT": lambda use: cell(f"{use.object.kind.lower()}/{use.object.name}"),
        "FIELD": lambda use: cell(use.field),
        "REQUIRES": lambda use: cell(use.requirement),
        "MATCHES": lambda use: (
            "<unknown>" if use.matches is None else counted(use.matches, str(use.selects).lower())
        ),
    }
    if any(use.place.file for use in uses):
        columns["FILE"] = lambda use: cell(str(use.place._replace(column=None)))
    if uses:
        stream.line(
            laid_out([list(columns)] * headers + [[show(use) for show in columns.values()] for use in uses])
        )
