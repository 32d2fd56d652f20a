"""The checks for one file: the rules for its objects, and for mistakes that show only in its text."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kubectl_safelabel.checks.check_findings import CheckFinding, Origin, is_allowed_by
from kubectl_safelabel.checks.conventions import check_conventions
from kubectl_safelabel.checks.openshift import check_hosts, host_names
from kubectl_safelabel.checks.per_object import check_object, labels_and_selectors
from kubectl_safelabel.core.document import Document, Manifest, OddKey
from kubectl_safelabel.core.kinds.recognition import plain_ref
from kubectl_safelabel.core.labels.query import Conventions
from kubectl_safelabel.core.labels.syntax import Rule, nearest_valid
from kubectl_safelabel.core.objects import Ref, dig, field_of
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity
from kubectl_safelabel.core.text import quoted


class FileCheck:
    """A collector of the findings for one file.

    It takes documents one at a time, so that a large file is never all in memory. If it `is_lazy`, it keeps
    the objects instead, and checks them only when the findings are asked for.
    """

    def __init__(self, origin: Origin, conventions: Conventions, is_lazy: bool = False) -> None:
        self._origin, self._conventions, self._is_lazy = origin, conventions, is_lazy
        self._unchecked: list[tuple[Document, Sequence[Manifest]]] = []
        self._names: set[str] = set()
        self._found: list[tuple[Finding, tuple[str, Rule] | None]] = []

    def add(self, document: Document, objects: Sequence[Manifest]) -> int:
        """Take one document, and return how many objects that was."""
        if self._is_lazy and objects:
            self._unchecked.append((document, objects))
            return len(objects)
        return self._check(document, objects)

    def _check(self, document: Document, objects: Sequence[Manifest]) -> int:
        for manifest in objects:
            body, origin = manifest.body, self._origin_of(manifest)
            found = [
                *check_object(body, origin),
                *check_conventions(self._conventions, body, not origin.is_patch),
            ]
            self._note(manifest, found, [dig(body, "metadata.name")], plain_ref(body) if found else None)
        hosts = [] if objects else host_names(document.data)
        if hosts:
            whole = Manifest(document.data, (), document.layout, 0)
            self._note(whole, check_hosts(hosts, self._origin_of(whole)), [name for _, name in hosts], None)
        if document.odd_keys and (objects or hosts):
            self._found += ((finding, None) for finding in _check_odd_keys(document.odd_keys, objects))
        return len(objects) or bool(hosts)

    def findings(self) -> Iterator[Finding]:
        """Yield the findings in file order, suggesting a valid replacement for each invalid name."""
        for document, objects in self._unchecked:
            self._check(document, objects)
        self._unchecked.clear()
        renamed: dict[tuple[str, str], str] = {}
        for finding, misnamed in sorted(self._found, key=lambda found: found[0].place):
            if misnamed and (name := nearest_valid(*misnamed)):
                # Objects that share a name get the same suggestion. A metadata.namespace gets no number,
                # because it refers to another object.
                reuse = (misnamed[0], "" if finding.object else str(finding.place))
                if reuse not in renamed:
                    is_own_name = not finding.object or finding.object.name == misnamed[0]
                    renamed[reuse] = self._unused(name, misnamed[1]) if is_own_name else name
                finding = finding._replace(suggestion=f"try {renamed[reuse]}")
            yield finding

    def _origin_of(self, manifest: Manifest) -> Origin:
        return Origin(lambda path: manifest.token(path).text, *self._origin[1:])

    def _note(
        self, manifest: Manifest, found: Iterable[CheckFinding], names: list[Any], ref: Ref | None
    ) -> None:
        """Remember an object's names, and keep its findings with their positions in the file."""
        self._names.update(name for name in names if isinstance(name, str))
        for fault in found:
            entry, place = ref and fault.entry(ref), manifest.token(fault.path, fault.of_key).place
            finding = Finding(fault.severity, fault.code, fault.message, fault.suggestion, entry, place)
            finding = finding._replace(subject=None if entry else manifest.token(fault.path).text)
            self._found.append((finding.annotated(is_allowed_by(manifest.body, fault.code)), fault.misnamed))

    def _unused(self, name: str, rule: Rule) -> str:
        """Reserve and return a name to suggest, with a number added if the file already uses that name."""
        numbered = (f"{name[: rule.longest - len(str(n)) - 1].rstrip('.-')}-{n}" for n in itertools.count(2))
        unused = next(other for other in itertools.chain([name], numbered) if other not in self._names)
        self._names.add(unused)
        return unused


def _check_odd_keys(odd_keys: list[OddKey], objects: Sequence[Manifest]) -> Iterator[Finding]:
    """Yield a finding for each key that is given twice, and each label key that kubectl reads differently."""
    label_paths = {
        (*manifest.path, *path) for manifest in objects for _, path, _ in labels_and_selectors(manifest.body)
    }
    on_the_way = {path[:length] for path in label_paths for length in range(1, len(path) + 1)}
    by_path = {manifest.path: manifest for manifest in objects}
    for key in odd_keys:
        above = [key.path[:length] for length in range(len(key.path))]
        in_labels, written = not label_paths.isdisjoint(above), quoted(key.token.text)
        holder = next(filter(None, map(by_path.get, above)), None)
        entry = holder and Entry(
            plain_ref(holder.body), field_of(key.path[len(holder.path) : -1]) or None, str(key.path[-1])
        )
        if key.duplicate:
            loses_labels = (in_labels or key.path in on_the_way) and not key.harmless
            severity = Severity.ERROR if loses_labels else Severity.WARNING
            message = f"key {written} is given twice, and only the last counts"
            finding = Finding(severity, "duplicate-key", message, "keep one", entry, key.token.place)
        elif in_labels:
            message, fix = (
                f"kubectl reads key {written} as {quoted(str(key.path[-1]))}",
                f"quote it: {written}",
            )
            finding = Finding(Severity.ERROR, "not-a-string", message, fix, entry, key.token.place)
        else:
            continue
        finding = finding._replace(subject=field_of(key.path))
        yield finding.annotated(bool(holder and is_allowed_by(holder.body, finding.code)))
