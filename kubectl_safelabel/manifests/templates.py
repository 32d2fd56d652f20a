"""Recognizing Helm charts, and telling a template that was never meant to parse from a broken manifest."""

import os
import re

from kubectl_safelabel.core.report.findings import Place
from kubectl_safelabel.manifests.sources import folders_above
from kubectl_safelabel.manifests.work_tree import is_inside
from kubectl_safelabel.manifests.yaml_reader import scalar_spans

# Template actions: Go, Jinja, ERB, printf, and a variable that expands to whole lines.
_ACTION = re.compile(r"\{[{%]|<%|\[\[-? *\.\w|[:-] +%[sd]\b|^[ \t]*\$[{(]", re.M)
_STRING_OR_COMMENT = re.compile(r"""(?<![^\s\[,])(?:"[^"\n]*"|'[^'\n]*')(?![^\s\],:}])|(?<!\S)#.*""")


def is_template_or_other_file(text: str, error: Place) -> bool:
    """Return True if a file that failed to parse is a template, or a .json file with no apiVersion.

    A template has `{{ }}` or the like where YAML expects structure, at or above the error. Such markup inside
    a string does not count, because it cannot have caused the error.
    """
    if str(error.file).endswith(".json") and "apiVersion" not in text:
        return True
    lines = _without_strings(text).split("\n")[: error.line or 1]
    return bool(_ACTION.search(_STRING_OR_COMMENT.sub("", "\n".join(lines))))


def _without_strings(text: str) -> str:
    """Return the text with each complete scalar replaced by "x", keeping the line numbers."""
    parts, done = [], 0
    for start, end, is_plain in scalar_spans(text):
        if _is_whole_string(text[start:end], is_plain):
            parts += [text[done:start], "x", "\n" * text.count("\n", start, end)]
            done = end
    return "".join([*parts, text[done:]])


def _is_whole_string(written: str, plain: bool) -> bool:
    """Return True if a scanned scalar is really a string, and not part of a template's `{{ }}`.

    Quotes inside `{{ }}` can end a string early, and a plain scalar can run on into a `{{ }}` below it.
    """
    is_block = written.startswith(("|", ">"))
    return is_block or (written.count("{{") <= written.count("}}") and not (plain and "\n" in written))


def chart_of(folder: str, top: str | None = None) -> str | None:
    """Return the outermost Helm chart, up to `top`, that holds a folder. Subcharts are installed with it."""
    charts = [
        candidate
        for candidate in (folder, *folders_above(folder))
        if os.path.isfile(os.path.join(candidate, "Chart.yaml")) and (not top or is_inside(candidate, top))
    ]
    return charts[-1] if charts else None
