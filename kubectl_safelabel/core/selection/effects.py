"""What a rule finds: one consequence of a change, or one thing that is wrong among several objects."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.findings import Entry, Finding, Severity, about
from kubectl_safelabel.core.selection.label_diffs import Cause


class Effect(NamedTuple):
    severity: Severity
    code: str
    entries: list[Entry]  # The selectors or labels that it is about.
    text: str
    causes: frozenset[Cause] = frozenset()  # A disruptive effect always has some.
    suggestion: str | None = None
    go_last: frozenset[Ref] = frozenset()  # Objects to write after the others, or there would be a gap.

    def finding(self, home: str | None) -> Finding:
        return about(self.entries, home, self.severity, self.code, self.text, self.suggestion)


def grouped(effects: Iterable[Effect]) -> Iterator[Effect]:
    """One effect for all the objects to which the same thing happens."""
    alike: dict[tuple[Severity, str, str], list[Effect]] = {}
    for effect in effects:
        alike.setdefault((effect.severity, effect.code, effect.text), []).append(effect)
    for group in alike.values():
        yield group[0]._replace(
            entries=list(dict.fromkeys(entry for effect in group for entry in effect.entries)),
            causes=frozenset(cause for effect in group for cause in effect.causes),
        )
