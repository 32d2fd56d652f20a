"""A unified diff, straight from the splices. Comparing the texts would take far longer on a large file."""

import bisect
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.manifests.splice import Splice, spliced


class _Block(NamedTuple):
    start: int  # Lines, counted from 0.
    end: int
    new: list[str]


def unified(name: str, text: str, splices: list[Splice], private: Sequence[tuple[int, int]]) -> str | None:
    """None if it would show a private stretch of the text."""
    lines = _lines(text)
    starts = [0, *itertools.accumulate(map(len, lines))]
    # `git apply` can do without context before a change, and not without any after it.
    before, after = (0, 1) if private else (3, 3)
    hunks: list[list[_Block]] = []
    for block in _blocks(text, lines, starts, splices):
        if not hunks or block.start - hunks[-1][-1].end > before + after:
            hunks.append([])
        hunks[-1].append(block)
    out, shift = [f"--- {_path(f'a/{name}')}\n+++ {_path(f'b/{name}')}\n"], 0
    for hunk in hunks:
        first, last = max(hunk[0].start - before, 0), min(hunk[-1].end + after, len(lines))
        first -= first == last  # An addition at the very end needs a line to hold on to.
        if any(start < starts[last] and starts[first] < end for start, end in private):
            return None
        body, done = list[str](), first
        for start, end, new in hunk:
            body += [*_marked(" ", lines[done:start]), *_marked("-", lines[start:end]), *_marked("+", new)]
            done = end
        growth = sum(len(block.new) - (block.end - block.start) for block in hunk)
        out += [
            f"@@ -{first + 1},{last - first} +{first + 1 + shift},{last - first + growth} @@\n",
            *body,
            *_marked(" ", lines[done:last]),
        ]
        shift += growth
    return "".join(out)


def _blocks(text: str, lines: list[str], starts: list[int], splices: list[Splice]) -> Iterator[_Block]:
    """The runs of lines that change."""
    runs: list[tuple[int, int, list[Splice]]] = []
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        first, last = (min(bisect.bisect_right(starts, offset), len(lines)) for offset in splice[:2])
        if runs and first <= runs[-1][1]:
            runs[-1] = (runs[-1][0], max(last, runs[-1][1]), [*runs[-1][2], splice])
        else:
            runs.append((first - 1, last, [splice]))
    for first, last, own in runs:
        moved = (Splice(start - starts[first], end - starts[first], new) for start, end, new in own)
        new = _lines(spliced(text[starts[first] : starts[last]], moved))
        while new and first < last and new[0] == lines[first]:
            first, new = first + 1, new[1:]
        while new and first < last and new[-1] == lines[last - 1]:
            last, new = last - 1, new[:-1]
        if new or first < last:
            yield _Block(first, last, new)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    return (
        mark + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n") for line in lines
    )


def _path(name: str) -> str:
    if name.isprintable() and not re.search(r'["\\]', name):
        return name + "\t" * (" " in name)
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in os.fsencode(name))
        + '"'
    )
