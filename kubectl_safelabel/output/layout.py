"""Table layout: at full width for a pipe, or fitted to the width of a terminal."""

import functools
import re
import textwrap
from collections.abc import Sequence
from types import ModuleType

from kubectl_safelabel.core.text import escaped, quoted
from kubectl_safelabel.shortcuts import postponing

_GAP = "   "
_COLOUR = re.compile(r"\033\[\d+m")
_INDENT = "    "


def cell(value: str | None) -> str:
    """Return a value as a table cell, in which empty and absent look unlike each other and any real value."""
    if value is None:
        return "<none>"
    text = str(value)
    return quoted(text) if not text or text != text.strip() or text[0] in '<"' else escaped(text)


def aligned_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the rows as lines with aligned columns.

    Pass a header as the first row, because tabulate pads its own headers more than kubectl does.
    """
    library = load_tabulate()
    table = library.tabulate(rows, tablefmt=library.simple_separated_format(_GAP), disable_numparse=True)
    return str(table).split("\n")


@functools.cache
def load_tabulate() -> ModuleType:
    """Import tabulate, which a run that prints no table does without."""
    with postponing("html.escape"):
        import tabulate
    return tabulate


def with_shared_tails(rows: list[list[str]], head_cells: int) -> list[str]:
    """Return the lines of `aligned_lines`, faster, for rows that mostly agree after their `head_cells`.

    tabulate is slow for each cell, so each distinct beginning and remainder of a row is laid out only once.
    """
    heads = list(
        dict.fromkeys((*row[:head_cells], "|") for row in rows)
    )  # The bar keeps the padding before it.
    tails = list(dict.fromkeys(tuple(row[head_cells:]) for row in rows))
    starts, ends = (dict(zip(parts, aligned_lines(parts), strict=True)) for parts in (heads, tails))
    return [starts[(*row[:head_cells], "|")][:-1] + ends[tuple(row[head_cells:])] for row in rows]


def fitted(rows: list[list[str]], width: int, has_header: bool) -> list[str]:
    """Return the rows as lines fitted to the width, without truncating any cell.

    The last columns move to indented lines under each row, until the remaining columns fit.
    """
    widths = _widths(rows)
    count = len(widths)
    while count > 1 and _total(widths[:count]) > width:
        count -= 1
    lines = []
    for number, (line, row) in enumerate(
        zip(aligned_lines([row[:count] for row in rows]), rows, strict=True)
    ):
        rest = [] if has_header and not number else row[count:]
        lines += [line, *wrapped("  ".join(filter(None, rest)), width, _INDENT)]
    return lines


def wrapped(text: str, width: int, indent: str) -> list[str]:
    """Return the text as indented lines of the given width, broken only at whitespace."""
    return textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def fits(rows: list[list[str]], width: int) -> bool:
    """Return True if the table is no wider than `width`."""
    return _total(_widths(rows)) <= width


def _widths(rows: list[list[str]]) -> list[int]:
    return [max(map(_length, column)) for column in zip(*rows, strict=True)]


def _total(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _length(text: str) -> int:
    """Return the text's length without its colour codes."""
    return len(_COLOUR.sub("", text))
