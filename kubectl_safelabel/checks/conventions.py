"""`--require` and `--forbid`: a team's own rules."""

from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.checks.check_findings import CheckFinding
from kubectl_safelabel.core.kinds.propagation import label_fields
from kubectl_safelabel.core.kinds.recognition import is_manifest
from kubectl_safelabel.core.objects import Json, Ref, labels_at, path_of
from kubectl_safelabel.core.selection.uses import Query
from kubectl_safelabel.core.text import quoted, quoted_or_absent


class Conventions(NamedTuple):
    required: tuple[Query, ...] = ()
    forbidden: tuple[Query, ...] = ()
    for_parts: tuple[str, ...] = ()  # --for

    def check(self, body: Json, is_whole: bool) -> Iterator[CheckFinding]:
        if not ((self.required or self.forbidden) and is_manifest(body)):
            return
        for field in label_fields(Ref.of(body).type, self.for_parts, lenient=True):
            labels, where = labels_at(body, field), path_of(field)
            for query in self.required if is_whole else ():
                if not query.among(labels):
                    has = f", and has {quoted_or_absent(labels[query.key])}" if query.key in labels else ""
                    yield CheckFinding(
                        where,
                        "missing-label",
                        f"{field} lacks {query}{has}",
                        "add it",
                        of_key=True,
                        key=query.key,
                    )
            for key in dict.fromkeys(key for query in self.forbidden for key in query.among(labels)):
                yield CheckFinding(
                    (*where, key),
                    "forbidden-label",
                    f"label {quoted(key)} is forbidden here",
                    "remove it",
                    of_key=True,
                    key=key,
                )
