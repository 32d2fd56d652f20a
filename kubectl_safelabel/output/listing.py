"""Printing the results of `--list`, `--uses` and `--history`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.outcomes import KeyUses, LabelGroup, Mention, Use
from kubectl_safelabel.core.text import counted, escaped
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.layout import aligned_lines, cell, fitted
from kubectl_safelabel.output.messages import tally

Item = TypeVar("Item")


def print_listing(groups: Sequence[LabelGroup], stream: Stream, by_query: bool) -> None:
    """Print the labels in the format of `kubectl label --list`."""
    several = by_query or len(groups) > 1
    lines = []
    for ref, field, rows in groups:
        where = f", in {field}" if field else ""
        lines += [f"Listing labels for {ref.kind}.{ref.group}/{ref.name}{where}:"] if several else []
        lines += [f"{' ' if several else ''}{row.key}={row.after}" for row in rows]
    stream.write("".join(f"{escaped(line)}\n" for line in lines))


def print_uses(found: KeyUses, stream: Stream, headers: bool) -> None:
    """Print the table of `--uses`, with a line for each selector and then for each mention."""
    columns: dict[str, Callable[[Use | Mention], str]] = {
        "NAMESPACE": lambda use: cell(use.object and use.object.namespace),
        "OBJECT": lambda use: cell(use.object and f"{use.object.kind.lower()}/{use.object.name}"),
        "FIELD": lambda use: cell(use.field),
        "REQUIRES": lambda use: cell(use.requirement) if isinstance(use, Use) else "<mention>",
        "MATCHES": lambda use: (
            counted(use.matches, str(use.selects).lower())
            if isinstance(use, Use) and use.matches is not None
            else "<unknown>"
        ),
    }
    lines: list[Use | Mention] = [*found.uses, *found.mentions]
    if any(use.place.file for use in lines):
        columns["FILE"] = lambda use: cell(str(use.place._replace(column=None)))
    _print(lines, columns, stream, headers)


def print_runs(runs: Sequence[Json], stream: Stream, headers: bool) -> None:
    """Print the table of `--history`, with a line for each past run."""
    columns: dict[str, Callable[[Json], str]] = {
        "ID": lambda run: cell(run["id"]),
        "WHEN": lambda run: cell(run["time"]),
        "USER": lambda run: cell(run["user"]),
        "CONTEXT": lambda run: cell(run["context"]),
        "RESULTS": lambda run: cell(tally(run["summary"])),
        "COMMAND": lambda run: cell(
            run["command"] and str(run["command"]).removeprefix("kubectl safelabel ")
        ),
        "REASON": lambda run: escaped(str(run["reason"] or "")),
    }
    _print(runs, columns, stream, headers)


def _print(
    items: Sequence[Item], columns: dict[str, Callable[[Item], str]], stream: Stream, headers: bool
) -> None:
    if items:
        rows = [list(columns)] * headers + [[show(item) for show in columns.values()] for item in items]
        stream.line(
            "\n".join(fitted(rows, stream.width, headers) if stream.is_terminal else aligned_lines(rows))
        )
