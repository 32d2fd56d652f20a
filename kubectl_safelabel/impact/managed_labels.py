"""Other managers of a label, which may undo an edit to it."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.field_managers import claims
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.text import it_or_them, listed, quoted
from kubectl_safelabel.impact.effects import Effect
from kubectl_safelabel.impact.relabels import Relabel


def owned_labels(move: Relabel, our_name: str) -> Iterator[Effect]:
    for claim in claims(move.body, move.field):
        if claim.manager != our_name and (keys := [quoted(key) for key in move.edits if key in claim.keys]):
            then = "its next apply will conflict or" if claim.applies else "may"
            text = f"{quoted(claim.manager)} manages {listed(keys)}, and {then} put {it_or_them(keys)} back"
            yield Effect(Severity.WARNING, "owned-label", [move.ref], text, suggestion="edit its source too")
