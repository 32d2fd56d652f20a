"""The rule for labels that have an effect without any selector."""

from collections.abc import Iterator

from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.special_label_effects import special_label_effects


def acting_labels(context: ImpactContext) -> Iterator[Effect]:
    """Yield the effects of all the special labels that the change sets or removes."""
    return grouped(
        effect for diff in context.label_diffs for effect in special_label_effects(diff, context.cache)
    )
