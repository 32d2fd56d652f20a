"""Saying once what the builds of several overlays say about the same source."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from kubectl_safelabel.core.report.findings import Finding
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.manifests.compared import Manifests


class OverlayFindings:
    """The findings about builds, each with the overlays that have it and the rows that cause it."""

    def __init__(self) -> None:
        self._found: dict[Hashable, tuple[Finding, list[str], set[Row]]] = {}

    def add(self, overlay: str, built: Manifests, findings: Iterable[tuple[Finding, Iterable[Row]]]) -> None:
        """Add the findings about one build. `overlay` is its name, or "" if that need not be said."""
        repeats = Counter[Hashable]()  # One selector may both start and stop matching something.
        for finding, rows in findings:
            same: Hashable = finding
            if finding.entry:
                entry = finding.entry._replace(object=built.as_written(finding.entry.object))
                source = (
                    finding.severity,
                    finding.allowed,
                    finding._replace(entry=entry).identity,
                    finding.place.file,
                )
                repeats[source] += 1
                same = source, repeats[source]
            _, overlays, causes = self._found.setdefault(same, (finding, [], set()))
            overlays += [overlay] if overlay and overlay not in overlays else []
            causes.update(rows)

    def __iter__(self) -> Iterator[tuple[Finding, set[Row]]]:
        return ((finding.in_overlay(listed(names)), rows) for finding, names, rows in self._found.values())
