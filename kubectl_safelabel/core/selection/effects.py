"""Effects, which the impact rules and the checks across objects produce, and which become findings."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Ref
from kubectl_safelabel.core.report.findings import Entry, Finding, Identity, Severity, about
from kubectl_safelabel.core.selection.label_diffs import Cause


class Effect(NamedTuple):
    """One consequence of a change, or one problem that involves several objects."""

    severity: Severity
    code: str
    entries: list[Entry]  # The selectors or labels that the effect is about.
    text: str
    causes: frozenset[Cause] = frozenset()  # The rows to blame. A disruptive effect always has some.
    suggestion: str | None = None
    # Objects to write after the others, so that a selector is never left without a match in between.
    go_last: frozenset[Ref] = frozenset()
    is_loss: bool = False  # Something stops matching, which a person at a terminal is asked about.
    caused_at: Entry | None = None  # The changed label that leads to the effect, if `causes` does not say.
    is_temporary: bool = False  # Whether the change becomes safe by waiting.
    is_annotated: bool = False  # Whether an annotation on its object allows it.
    is_implied: bool = False  # Whether another effect of the same edit already warns of its object.

    @property
    def identity(self) -> Identity:
        return Identity.of(self.code, self.entries[0])

    def likely_causes(self) -> list[Entry]:
        """Return the changed entries that lead to the effect, and then the entries that it is about."""
        rows = sorted(
            (cause.row for cause in self.causes), key=lambda row: (row.requested is None, row.field, row.key)
        )
        changed = [Entry(row.object, row.field, row.key) for row in rows if row.object]
        return [*changed, *filter(None, [self.caused_at]), *self.entries]

    def finding(self, home: str | None) -> Finding:
        """Return the effect as a finding, whose message leaves out the namespace `home`."""
        finding = about(self.entries, home, self.severity, self.code, self.text, self.suggestion)
        return finding._replace(is_temporary=self.is_temporary, is_implied=self.is_implied).annotated(
            self.is_annotated
        )


def grouped(effects: Iterable[Effect]) -> Iterator[Effect]:
    """Yield one effect for each group of effects with the same severity, code and text."""
    alike: dict[tuple[Severity, str, str], list[Effect]] = {}
    for effect in effects:
        alike.setdefault((effect.severity, effect.code, effect.text), []).append(effect)
    for group in alike.values():
        yield group[0]._replace(
            entries=list(dict.fromkeys(entry for effect in group for entry in effect.entries)),
            causes=frozenset(cause for causes in {effect.causes for effect in group} for cause in causes),
        )
