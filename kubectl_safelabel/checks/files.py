"""Checking one file: its objects, and what shows only in how it is written."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin
from kubectl_safelabel.checks.conventions import Conventions
from kubectl_safelabel.checks.cross_object import CrossObjectCheck
from kubectl_safelabel.checks.openshift import check_hosts, host_names
from kubectl_safelabel.checks.per_object import check_object, labels_and_selectors
from kubectl_safelabel.core.document import Document, OddKey
from kubectl_safelabel.core.kinds.recognition import is_object, plain_ref
from kubectl_safelabel.core.labels.syntax import Rule, nearest_valid
from kubectl_safelabel.core.objects import Json, Path, dig
from kubectl_safelabel.core.report.findings import Finding, Severity
from kubectl_safelabel.core.text import quoted


class FileCheck:
    """Takes documents one at a time, so that a large file is never all in memory."""

    def __init__(
        self, origin: Origin, conventions: Conventions, cross_object: CrossObjectCheck, folder: str
    ) -> None:
        self.objects = 0
        self._origin, self._conventions, self._cross_object, self._folder = (
            origin,
            conventions,
            cross_object,
            folder,
        )
        self._names: set[str] = set()
        self._found: list[tuple[Finding, tuple[str, Rule] | None]] = []

    def add(self, document: Document, items: Iterable[tuple[Path, Any]]) -> None:
        objects = [(path, body) for path, body in items if is_object(body)]
        for path, body in objects:
            origin = self._origin._replace(written=functools.partial(_written, document, path))
            found = [*check_object(body, origin), *self._conventions.check(body, not origin.is_patch)]
            self._cross_object.add(body, path, document.layout, self._folder, origin.is_patch)
            self._note(document, path, found, [dig(body, "metadata.name")], body)
        hosts = [] if objects else host_names(document.data)
        if hosts:
            origin = self._origin._replace(written=functools.partial(_written, document, ()))
            self._note(document, (), check_hosts(hosts, origin), [name for _, name in hosts], None)
        if document.odd_keys and (objects or hosts):
            label_paths = {(*path, *at) for path, body in objects for _, at, _ in labels_and_selectors(body)}
            self._found += ((finding, None) for finding in _check_odd_keys(document.odd_keys, label_paths))

    def findings(self) -> Iterator[Finding]:
        renamed: dict[tuple[str, str], str] = {}
        for finding, misnamed in sorted(self._found, key=lambda found: found[0].place):
            if misnamed and (name := nearest_valid(*misnamed)):
                # Objects that share a name go on sharing one. A namespace is not ours to number.
                reuse = (misnamed[0], "" if finding.object else str(finding.place))
                if reuse not in renamed:
                    is_own_name = not finding.object or finding.object.name == misnamed[0]
                    renamed[reuse] = self._unused(name, misnamed[1]) if is_own_name else name
                finding = finding._replace(suggestion=f"try {renamed[reuse]}")
            yield finding

    def _note(
        self,
        document: Document,
        path: Path,
        check_findings: Iterable[CheckFinding],
        names: list[Any],
        body: Json | None,
    ) -> None:
        self.objects += 1
        self._names.update(name for name in names if isinstance(name, str))
        for found in check_findings:
            place = document.layout.token((*path, *found.path), found.of_key).place
            finding = Finding(
                found.severity,
                found.code,
                found.message,
                found.suggestion,
                found.entry(plain_ref(body)) if body else None,
                place,
            )
            self._found.append((finding, found.misnamed))

    def _unused(self, name: str, rule: Rule) -> str:
        numbered = (f"{name[: rule.longest - len(str(n)) - 1].rstrip('.-')}-{n}" for n in itertools.count(2))
        unused = next(other for other in itertools.chain([name], numbered) if other not in self._names)
        self._names.add(unused)
        return unused


def _written(document: Document, item: Path, path: Path) -> str:
    return document.layout.token((*item, *path)).text


def _check_odd_keys(odd_keys: list[OddKey], label_paths: set[Path]) -> Iterator[Finding]:
    on_the_way = {
        label_path[:length] for label_path in label_paths for length in range(1, len(label_path) + 1)
    }
    for key in odd_keys:
        in_labels = any(key.path[:length] in label_paths for length in range(len(key.path)))
        written = quoted(key.token.text)
        if key.duplicate:
            loses_labels = (in_labels or key.path in on_the_way) and not key.harmless
            severity = Severity.ERROR if loses_labels else Severity.WARNING
            message = f"key {written} is given twice, and only the last counts"
            yield Finding(severity, "duplicate-key", message, "keep one", place=key.token.place)
        elif in_labels:
            message = f"kubectl reads key {written} as {quoted(str(key.path[-1]))}"
            yield Finding(
                Severity.ERROR, "not-a-string", message, f"quote it: {written}", place=key.token.place
            )
