"""One consequence of a run, and the rows that bring it about."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.objects import Json, Ref
from kubectl_safelabel.core.report.findings import Finding, Severity, about
from kubectl_safelabel.impact.relabels import Cause, MatchDiff, names


class Effect(NamedTuple):
    severity: Severity
    code: str
    objects: list[Ref]
    text: str
    causes: frozenset[Cause] = frozenset()  # A disruptive effect always has some.
    suggestion: str | None = None
    go_last: frozenset[Ref] = frozenset()  # Objects to write after the others, or there would be a gap.

    def finding(self, home: str | None) -> Finding:
        return about(self.objects, home, self.severity, self.code, self.text, self.suggestion)


def starts_and_stops(
    body: Json, shift: MatchDiff, code: str, doing: str, part: str = "", start: Severity = Severity.WARNING
) -> Iterator[Effect]:
    """`networkpolicy/x: [a part of it] stops applying to pod/a and pod/b`."""
    for severity, verb, moves in ((Severity.WARNING, "stops", shift.lost), (start, "starts", shift.gained)):
        if moves:
            yield Effect(severity, code, [Ref.of(body)], f"{part} {verb} {doing} {names(moves)}".lstrip())


def grouped(effects: Iterable[Effect]) -> Iterator[Effect]:
    """One effect for all the objects to which the same thing happens."""
    alike: dict[tuple[Severity, str, str], list[Effect]] = {}
    for effect in effects:
        alike.setdefault((effect.severity, effect.code, effect.text), []).append(effect)
    for group in alike.values():
        yield group[0]._replace(
            objects=[ref for effect in group for ref in effect.objects],
            causes=frozenset(cause for effect in group for cause in effect.causes),
        )
