"""Warnings about other field managers of a label, which may undo an edit to that label."""

from collections.abc import Iterator

from kubectl_safelabel.core.labels.field_managers import claims
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.text import it_or_them, listed, quoted
from kubectl_safelabel.impact.context import ImpactContext


def owned_labels(context: ImpactContext) -> Iterator[Effect]:
    """Yield a warning for each other field manager that owns an edited label in `managedFields`."""
    return (
        effect
        for diff in context.label_diffs
        for effect in _owned_labels(diff, context.options.field_manager)
    )


def _owned_labels(label_diff: LabelDiff, our_name: str) -> Iterator[Effect]:
    for claim in claims(label_diff.body, label_diff.field):
        if claim.manager != our_name and (
            keys := [quoted(key) for key in label_diff.edits if key in claim.keys]
        ):
            then = "its next apply will conflict or" if claim.applies else "may"
            text = f"{quoted(claim.manager)} manages {listed(keys)}, and {then} put {it_or_them(keys)} back"
            yield Effect(
                Severity.WARNING,
                "owned-label",
                [label_diff.entry(claim.keys)],
                text,
                suggestion="also change the manifest or setting that it comes from",
            )
