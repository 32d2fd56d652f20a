"""Telling a file that was never meant to parse from one that is broken."""

import contextlib
import re

import yaml

from kubectl_safelabel.core.report.findings import Place

# Go and Jinja templates, ERB, printf, and a variable that stands for whole lines.
_ACTION = re.compile(r"\{[{%]|<%|\[\[-? *\.\w|[:-] +%[sd]\b|^[ \t]*\$[{(]", re.M)
_STRING_OR_COMMENT = re.compile(r"""(?<![^\s\[,])(?:"[^"\n]*"|'[^'\n]*')(?![^\s\],:}])|(?<!\S)#.*""")


def is_no_manifest(text: str, error: Place) -> bool:
    """A template has an action where YAML expects structure.

    One inside a string cannot have caused the fault.
    """
    if str(error.file).endswith(".json") and "apiVersion" not in text:
        return True
    lines = _without_strings(text).split("\n")[: error.line or 1]
    return bool(_ACTION.search(_STRING_OR_COMMENT.sub("", "\n".join(lines))))


def _without_strings(text: str) -> str:
    parts, done = [], 0
    with contextlib.suppress(yaml.YAMLError):
        for token in yaml.scan(text, yaml.CBaseLoader):
            start, end = token.start_mark.index, token.end_mark.index
            if isinstance(token, yaml.ScalarToken) and _is_whole_string(text[start:end], token.plain):
                parts += [text[done:start], "x", "\n" * text.count("\n", start, end)]
                done = end
    return "".join([*parts, text[done:]])


def _is_whole_string(written: str, plain: bool) -> bool:
    """An action can break off a string, or run on from a plain one in the line above."""
    is_block = written.startswith(("|", ">"))
    return is_block or (written.count("{{") <= written.count("}}") and not (plain and "\n" in written))
