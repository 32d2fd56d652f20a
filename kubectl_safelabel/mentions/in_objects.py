"""Finding the fields of an object that read a label key and are not selectors.

No table can list these, so the search goes by the names of fields and by the text in them.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from kubectl_safelabel.core.kinds.propagation import WORKLOAD_KINDS
from kubectl_safelabel.core.labels.query import Query
from kubectl_safelabel.core.labels.syntax import value_problem
from kubectl_safelabel.core.objects import Json, Path, Ref, controller_of, dig, field_of
from kubectl_safelabel.core.report.outcomes import Mention
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.mentions.in_text import is_about_labels, may_name, offsets_in

# What stands in these fields is a record, a copy of other fields, prose, a secret or the key of a taint.
_NOT_SEARCHED = re.compile(
    r"status|secretGenerator|managedFields|ownerReferences|finalizers|openAPIV3Schema|tolerations|taints|message"
    r"|(.*/)?(description|title|last-applied.*|original-configuration|applied)"
)
_SECRET_DATA = ("data", "stringData", "encryptedData")
# A map of labels sets them, unless it lies in a field with one of these names, where it tests them.
_TESTING_FIELD = re.compile(r"(?i)selector|pattern|match|parameters|exclude")
_ANCHOR = re.compile(r"[=+X^<]?\((.*)\)")  # Kyverno writes a condition on a key as `=(KEY)`.
_PAIRS = re.compile(r"[\w./-]+=[\w.-]*(,\s*[\w./-]+=[\w.-]*)*")


class Found(NamedTuple):
    """A part of an object that mentions a key."""

    path: Path
    line: int | None = None  # In text of several lines, how many lines come before the mention.
    value: str | None = None  # The one value of the label that it concerns, if that is known.


def mentions_in(body: Json, query: Query, types: frozenset[str]) -> list[Mention]:
    """Return the mentions of the label in an object, leaving out the selectors that `--uses` lists."""
    ref = Ref.of(body)
    found = found_in_object(body, query, types)
    return list(dict.fromkeys(Mention(ref, field_of(part.path), value=part.value) for part in found))


def found_in_object(body: Json, query: Query, types: frozenset[str]) -> list[Found]:
    """Return the parts of an object that mention the label, outside its selectors."""
    # What a workload has made repeats that workload's template.
    if dig(controller_of(body), "kind") in WORKLOAD_KINDS or not is_current(body):
        return []
    found = list(found_in(body, query))
    return outside(found, (selection.path for selection in selections(body, types))) if found else []


def outside(found: Iterable[Found], paths: Iterable[Path]) -> list[Found]:
    """Return the mentions that lie in none of these fields."""
    known = set(paths)
    return [part for part in found if known.isdisjoint(part.path[:n] for n in range(1, len(part.path) + 1))]


def found_in(document: Any, query: Query) -> Iterator[Found]:
    """Yield each part of a document that mentions the label. A Secret's data is not searched."""
    return _search(document, (), "", query)


def _search(value: Any, path: Path, name: str, query: Query) -> Iterator[Found]:
    """Yield the mentions in a value. `name` is the nearest word that says what the value is for."""
    if isinstance(value, str):
        if may_name(value, query.key):
            yield from _in_text(value, path, name, query)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            previous = value[number - 1] if number else None
            is_argument = isinstance(previous, str) and previous.startswith("-") and "=" not in previous
            yield from _search(item, (*path, number), str(previous) if is_argument else name, query)
    elif isinstance(value, dict):
        yield from _in_map(value, path, name, query)


def _in_map(members: Json, path: Path, name: str, query: Query) -> Iterator[Found]:
    is_secret = str(members.get("kind")).endswith("Secret")
    for key, member in members.items():
        field = _ANCHOR.sub(r"\1", key) if key.endswith(")") else key
        if query.covers(field) and is_about_labels(name) and not isinstance(member, dict):
            value = member if isinstance(member, str) and not value_problem(member) else None
            is_tested = any(_TESTING_FIELD.search(str(step)) for step in path)
            if is_tested and (value is None or query.allows(value)):
                yield Found((*path, key), value=value)
        elif not (_NOT_SEARCHED.fullmatch(field) or (is_secret and field in _SECRET_DATA)):
            # In `labels: [{key: team}]` the list says what the text is for, and in `env` the name does.
            meaning = {"key": name, "value": str(members.get("name", field))}.get(field, field)
            yield from _search(member, (*path, key), meaning, query)


def _in_text(text: str, path: Path, name: str, query: Query) -> Iterator[Found]:
    if "\n" in text.strip():
        yield from (Found(path, text.count("\n", 0, offset)) for offset in offsets_in(text, query.key))
    elif path[-2:-1] == ("labels",):
        return  # This is the value of some other label.
    elif path[-2:-1] == ("annotations",) and _PAIRS.fullmatch(text):
        pairs = (pair.strip().partition("=") for pair in text.split(","))
        yield from (Found(path, value=v) for key, _, v in pairs if query.covers(key) and query.allows(v))
    else:
        # The text is searched as the line that it would be in a script, or in YAML.
        line = f" {name} {text}" if name.startswith("-") else f"{name.rpartition('/')[2]}: {text.strip()}"
        yield from (Found(path) for _ in offsets_in(line, query.key))
