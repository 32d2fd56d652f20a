"""Unified diffs built directly from splices, since comparing the texts of a large file is far slower."""

import bisect
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kubectl_safelabel.manifests.splice import Splice, spliced


class _Block(NamedTuple):
    """A range of old lines, and the new lines that replace them."""

    start: int  # `start` and `end` are line numbers counted from 0, and `end` is exclusive.
    end: int
    new: list[str]


def unified(name: str, text: str, splices: list[Splice], private: Sequence[tuple[int, int]]) -> str | None:
    """Return the splices as a unified diff, or None if the diff would show any of the `private` ranges."""
    lines = _lines(text)
    starts = [0, *itertools.accumulate(map(len, lines))]
    # With private text, show the least context that `git apply` accepts: one line after a change.
    before, after = (0, 1) if private else (3, 3)
    hunks: list[list[_Block]] = []
    for block in _blocks(text, lines, starts, splices):
        if not hunks or block.start - hunks[-1][-1].end > before + after:
            hunks.append([])
        hunks[-1].append(block)
    out, shift = [f"--- {_path(f'a/{name}')}\n+++ {_path(f'b/{name}')}\n"], 0
    for hunk in hunks:
        first, last = max(hunk[0].start - before, 0), min(hunk[-1].end + after, len(lines))
        first -= first == last  # An addition at the very end of the file needs a line of context before it.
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
    """Yield each run of consecutive lines that the splices change."""
    runs: list[tuple[int, int, list[Splice]]] = []
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        first, last = (min(bisect.bisect_right(starts, offset), len(lines)) for offset in splice[:2])
        if runs and first <= runs[-1][1]:
            runs[-1] = (runs[-1][0], max(last, runs[-1][1]), [*runs[-1][2], splice])
        else:
            runs.append((first - 1, last, [splice]))
    for first, last, run_splices in runs:
        moved = (Splice(start - starts[first], end - starts[first], new) for start, end, new in run_splices)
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
    """Return the file name as git writes it in a diff's header, quoted if necessary."""
    if name.isprintable() and not re.search(r'["\\]', name):
        return name + "\t" * (" " in name)
    return (
        '"'
        + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in os.fsencode(name))
        + '"'
    )
