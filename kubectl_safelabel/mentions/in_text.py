"""Finding a label key in free text, such as a template, a script or an expression.

A key such as `app` or `name` is also a common word, so it counts only where the text refers to a label.
"""

import functools
import re
from collections.abc import Collection, Iterator

_START, _END = r"(?<![\w./-])", r"(?![\w/-]|\.\w)"
_LABEL_FIELD = re.compile(r"(?i)\w*(labels?|selectors?|labelkeys?|matchExpressions|topologyKey)\b")
# In Prometheus's configuration, these fields name the labels of metrics, and not those of objects.
_METRIC_LABEL_FIELDS = {
    *("sourceLabels", "source_labels", "targetLabel", "target_label", "externalLabels", "external_labels"),
}
_KEY_OF_LINE = re.compile(r"""[\s-]*["']?([\w./-]+)["']?\s*:(?:\s|$)""")
_DEFINITION = re.compile(r'\{\{-?\s*define\s+"([^"]*)"')


def offsets_in(text: str, key: str, values: Collection[str] = ()) -> Iterator[int]:
    """Yield the offset of each line of the text that refers to the label with this key, or `PREFIX/*`.

    A line `KEY: VALUE` with one of these values also counts, wherever it stands.
    """
    if not may_name(text, key):
        return
    word, reference = _patterns(key)
    lines, offset = text.split("\n"), 0
    for number, line in enumerate(lines):
        if not line.lstrip().startswith("#") and (
            reference.search(line) or (word.search(line) and _is_in_label_field(lines, number, key, values))
        ):
            yield offset
        offset += len(line) + 1


def may_name(text: str, key: str) -> bool:
    """Return False if the text cannot hold the key in any spelling. This is the quick test."""
    return _longest_word(key) in text


def is_about_labels(field: str) -> bool:
    """Return True if a field's name says that it holds labels or their keys."""
    return bool(_LABEL_FIELD.search(field)) and field not in _METRIC_LABEL_FIELDS


@functools.cache
def _longest_word(key: str) -> str:
    return max(re.split(r"\W", key), key=len)


@functools.cache
def _patterns(key: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Return a pattern for the key as a whole word, and one for an expression that reads the label."""
    name = re.escape(key).replace(r"\.", r"\\*\.").replace(r"/\*", r"/[\w.-]+").replace("/", "(?:/|~1)")
    # Prometheus and kube-state-metrics spell a key with underscores.
    sanitized = re.sub(r"[^\w*]", "_", key).replace("*", r"\w+")
    references = [
        rf"""(?<!\$)(?<!Common)[lL]abels(?:\.\??|/|["']?\]?\s*\[\??\s*|\s+|\.get\()\\*["']{name}\\*["']""",
        rf"""(?<!\$)\b[lL]abels(?:\.\??|/|\[){name}{_END}""",
        rf"""["']{name}["']\s+in\s+\S*[lL]abels""",
        rf"(?:\b|__meta_kubernetes_\w+_)label(?:present)?_(?:\((?:\w+\|)*)?{sanitized}\b",
        rf"""(?:\s-l|(?i:selectors?|labels?))["']?[\s=:\[]+["']?(?:\S+,)?!?{name}(?:\s*!?==?|\s+(?:not)?in\b)""",
        rf"""--[\w.-]*(?:label|selector)[\w.-]*[= ]["']?(?:\S*[,\[])?!?{name}{_END}""",
        *([rf"{_START}{name}{_END}"] if "/" in key else []),
    ]
    return re.compile(f"{_START}{name}{_END}"), re.compile("|".join(references))


def _is_in_label_field(lines: list[str], number: int, key: str, values: Collection[str]) -> bool:
    """Return True if a line of YAML, which need not parse, has the key in a field about labels."""
    line, name = lines[number], re.escape(key)
    found = _KEY_OF_LINE.match(line)
    field, rest = (found[1], line[found.end() :].strip()) if found else ("", line.strip(" -\t\r"))
    if field == key:
        is_same_label = key != "name" and rest.strip("\"'") in values
        return is_same_label or bool(rest and is_about_labels(_parent(lines, number)))
    if rest.strip("\"'") == key:
        return is_about_labels(_parent(lines, number) if field in ("", "key") else field)
    return field not in _METRIC_LABEL_FIELDS and bool(
        re.search(
            rf"""{_LABEL_FIELD.pattern}["']?\s*:\s*[{{\[](?!\{{)(?:[^}}\]]*[\s,{{])?["']?{name}["']?\s*[:,\]}}]""",
            line,
        )
    )


def _parent(lines: list[str], number: int) -> str:
    """Return the name of the field, or of the Helm named template, that holds this line."""
    depth = len(lines[number]) - len(lines[number].lstrip(" -"))
    for line in reversed(lines[max(number - 200, 0) : number]):
        if definition := _DEFINITION.search(line):
            return definition[1].rpartition(".")[2]
        if (found := _KEY_OF_LINE.match(line)) and len(line) - len(line.lstrip(" -")) < depth:
            return found[1]
    return ""
