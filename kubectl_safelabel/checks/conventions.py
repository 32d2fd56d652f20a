"""The checks for `--require` and `--forbid`, which state a team's own rules for labels."""

from collections.abc import Iterator

from kubectl_safelabel.checks.check_findings import CheckFinding
from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.kinds.recognition import is_manifest
from kubectl_safelabel.core.labels.query import Conventions, Query
from kubectl_safelabel.core.objects import Json, Labels, labels_at, path_of, type_in
from kubectl_safelabel.core.text import quoted, quoted_or_absent


def check_conventions(conventions: Conventions, body: Json, is_whole: bool) -> Iterator[CheckFinding]:
    """Yield a finding for each required label that is missing and each forbidden label that is present.

    Required labels are checked only if `is_whole`, since a patch holds only part of an object.
    """
    if not ((conventions.required or conventions.forbidden) and is_manifest(body)):
        return
    for field in label_fields(type_in(body), conventions.for_parts, lenient=True):
        labels, where = labels_at(body, field), path_of(field)
        for query in conventions.required if is_whole else ():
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
    message, fix = f"label {query} is required, and missing from {field}", "add it"
    if query.value is not None and query.key in labels:
        value = quoted_or_absent(labels[query.key])
        message, fix = (
            f"label {query.key} is {value}, but must be {quoted(query.value)}",
            f"change it in {field}",
        )
    return CheckFinding(path_of(field), "missing-label", message, fix, of_key=True, key=query.key)
