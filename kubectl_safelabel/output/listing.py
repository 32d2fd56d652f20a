"""Printing the results of `--list`, `--uses` and `--history`."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.report.outcomes import KeyUses, LabelGroup, Mention, Use
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import counted, escaped
from kubectl_safelabel.output.console import Stream
from kubectl_safelabel.output.layout import aligned_lines, cell, fitted
from kubectl_safelabel.output.messages import tally
from kubectl_safelabel.output.table import TableView

Item = TypeVar("Item")


def print_listing(groups: Sequence[LabelGroup], stream: Stream, by_query: bool) -> None:
    """Print the labels in the format of `kubectl label --list`."""
    several = by_query or len(groups) > 1
    lines = []
    for group in groups:
        ref, where = group.object, f", in {group.field}" if group.field else ""
        lines += [f"Listing labels for {ref.kind}.{ref.group}/{ref.name}{where}:"] if several else []
        lines += [f"{' ' if several else ''}{row.key}={row.after}" for row in group.rows]
    stream.write("".join(f"{escaped(line)}\n" for line in lines))


def print_wide_listing(groups: Sequence[LabelGroup], stream: Stream, view: TableView) -> None:
    """Print the table of `--list -o wide`, which says who set each label."""
    managers = {row: group.setters[row.key] for group in groups for row in group.rows}

    def joined(parts: Iterable[object]) -> str:
        return ",".join(escaped(str(part or "<unknown>")) for part in parts) or "<unknown>"

    columns: dict[str, Callable[[Row], str]] = {}
    if view.namespaces or len({group.object.namespace for group in groups} - {None}) > 1:
        columns["NAMESPACE"] = lambda row: cell(row.object and row.object.namespace)
    columns["OBJECT"] = lambda row: cell(str(row.object))
    if any(group.field for group in groups):
        columns["FIELD"] = lambda row: cell(row.field)
    columns |= {
        "LABEL": lambda row: cell(row.key),
        "VALUE": lambda row: cell(row.after),
        "MANAGER": lambda row: joined(setter.manager for setter in managers[row]),
        "SINCE": lambda row: joined(setter.time for setter in managers[row]),
    }
    _print(list(managers), columns, stream, view.headers)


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
