"""The checks for `--require` and `--forbid`, which state a team's own rules for labels."""

from collections.abc import Iterator

from kubectl_safelabel.checks.check_findings import CheckFinding
from kubectl_safelabel.core.kinds.known_kinds import is_called
from kubectl_safelabel.core.kinds.propagation import SELECTORS, label_fields
from kubectl_safelabel.core.kinds.recognition import is_manifest
from kubectl_safelabel.core.labels.query import Conventions, Query
from kubectl_safelabel.core.objects import Json, Labels, labels_at, path_of, type_in
from kubectl_safelabel.core.selection.key_fields import path_of_key
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.core.selection.uses import concerns
from kubectl_safelabel.core.text import quoted, quoted_or_absent


def check_conventions(conventions: Conventions, body: Json, is_whole: bool) -> Iterator[CheckFinding]:
    """Yield a finding for each required label that is missing and each forbidden label that is present.

    Required labels are checked only if `is_whole`, since a patch holds only part of an object.
    """
    if not ((conventions.required or conventions.forbidden) and is_manifest(body)):
        return
    if conventions.types and not any(is_called(word, type_in(body)) for word in conventions.types):
        return
    for field in label_fields(type_in(body), conventions.for_parts, lenient=True):
        if field == SELECTORS:
            yield from _forbidden_in_selectors(conventions.forbidden, body)
            continue
        labels, where = labels_at(body, field), path_of(field)
        if is_whole:
            for query in conventions.required:
                if not query.among(labels):
                    yield _missing(query, labels, field)
        for key in dict.fromkeys(key for query in conventions.forbidden for key in query.among(labels)):
            yield CheckFinding(
                (*where, key),
                "forbidden-label",
                f"label {quoted(key)} is forbidden here",
                "remove it",
                of_key=True,
                key=key,
            )


def _missing(query: Query, labels: Labels, field: str) -> CheckFinding:
    message, fix, where = f"label {query} is required, and missing from {field}", "add it", path_of(field)
    if query.values and query.key in labels:
        value, allowed = quoted_or_absent(labels[query.key]), " or ".join(map(quoted, query.values))
        message, fix = f"label {query.key} is {value}, but must be {allowed}", f"change it in {field}"
        where = (*where, query.key)
    return CheckFinding(where, "missing-label", message, fix, of_key=True, key=query.key)


def _forbidden_in_selectors(forbidden: tuple[Query, ...], body: Json) -> Iterator[CheckFinding]:
    for selection in selections(body):
        requirements = selection.selector.requirements
        for key in dict.fromkeys(r.key for r in requirements for query in forbidden if concerns(query, r)):
            path, message = path_of_key(body, selection.field, key), f"no selector may read {quoted(key)}"
            yield CheckFinding(
                path, "forbidden-label", message, "select by another key", of_key=True, key=key
            )
