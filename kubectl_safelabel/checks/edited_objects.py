"""The rules for one object, applied to the objects that an edit concerns."""

from collections.abc import Iterator

from kubectl_safelabel.checks.check_findings import Origin
from kubectl_safelabel.checks.neighbours import Neighbours
from kubectl_safelabel.checks.per_object import check_object
from kubectl_safelabel.core.objects import NotText, Ref, at
from kubectl_safelabel.core.selection.effects import Effect


def faults(neighbours: Neighbours) -> Iterator[Effect]:
    """Yield each object's own faults. A misspelt key is left to the check of the arguments."""
    origin = Origin(is_file=not neighbours.is_cluster)
    for body in neighbours.checked:
        for found in check_object(body, origin):
            if found.code != "near-miss" and not isinstance(at(body, found.path), NotText):
                entries = [found.entry(Ref.of(body))]
                yield Effect(found.severity, found.code, entries, found.message, suggestion=found.suggestion)
