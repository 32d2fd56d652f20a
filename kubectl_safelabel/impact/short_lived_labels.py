"""The rule for edits that will not last, because of a GitOps tool or because a node will be replaced."""

import re
from collections.abc import Iterator

from kubectl_safelabel.core.labels.field_managers import Claim, claims, is_by_hand, setters
from kubectl_safelabel.core.labels.node_groups import NODE_POOL_LABEL, node_group_of
from kubectl_safelabel.core.labels.special_labels import FLUX_RECONCILE, FLUX_SSA, argo_application_of
from kubectl_safelabel.core.objects import OWN_LABELS, Json, labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff
from kubectl_safelabel.core.text import it_or_them, listed, quoted, shell_word
from kubectl_safelabel.impact.context import ImpactContext

_FLUX = "kustomize-controller"
_IN_GIT = "make the change in Git"
# With these values of a label or an annotation, Flux leaves alone what is added by hand.
_LEFT_BY_FLUX = {FLUX_SSA: "merge|ignore|ifnotpresent", FLUX_RECONCILE: "disabled"}


def short_lived_labels(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for each edit that is likely to vanish, apart from those that `owned_labels` finds."""
    manager = context.options.field_manager
    edits_pool = any(diff.ref.kind == "NodePool" for diff in context.label_diffs)
    for diff in context.label_diffs:
        managers = list(claims(diff.body, diff.field))
        claimed = {key for claim in managers for key in claim.keys}
        edits = {key: value for key, value in diff.edits.items() if key and key not in claimed}
        written = [key for key, value in edits.items() if value is not None]
        # Flux takes over the fields of every manager whose name starts so, and then drops those not in Git.
        if written and manager.startswith("kubectl") and _is_reset_by_flux(diff, managers):
            text = (
                f"Flux applies this object, and its next apply removes {listed(list(map(quoted, written)))}"
            )
            yield Effect(Severity.WARNING, "owned-label", [diff.entry(written)], text, suggestion=_IN_GIT)
        yield from _restored_by_argo(diff, [key for key in edits if key in diff.before], manager)
        if written and diff.ref.type == "Node" and diff.field == OWN_LABELS and not edits_pool:
            yield from _lost_with_node(diff, written)


def _is_reset_by_flux(diff: LabelDiff, managers: list[Claim]) -> bool:
    if not any(claim.manager == _FLUX and claim.applies for claim in managers):
        return False
    labels = diff.after if diff.field == OWN_LABELS else labels_at(diff.body)
    return not any(
        re.fullmatch(values, str(marks.get(key)), re.I)
        for marks in (labels, labels_at(diff.body, "metadata.annotations"))
        for key, values in _LEFT_BY_FLUX.items()
    )


def _restored_by_argo(diff: LabelDiff, changed: list[str], manager: str) -> Iterator[Effect]:
    """Yield a warning for labels that Argo CD may have adopted. It leaves alone what is not in Git."""
    application = argo_application_of(diff.body)
    if application and (
        keys := [key for key in changed if not _was_typed(diff.body, diff.field, key, manager)]
    ):
        text = (
            f"Argo CD's Application {application} tracks this object, and if Git has"
            f" {listed(list(map(quoted, keys)))}, a sync puts {it_or_them(keys)} back"
        )
        yield Effect(Severity.WARNING, "owned-label", [diff.entry(keys)], text, suggestion=_IN_GIT)


def _was_typed(body: Json, field: str, key: str, manager: str) -> bool:
    """Return True if a label command set this label, and so no manifest did."""
    return any(
        is_by_hand(setter.manager) or setter.manager == manager for setter in setters(body, field, key)
    )


def _lost_with_node(node: LabelDiff, keys: list[str]) -> Iterator[Effect]:
    if pool := node.before.get(NODE_POOL_LABEL):
        maker = f"the Karpenter NodePool {quoted(pool)}"
        fix = f"to make it last, label {shell_word(f'nodepool/{pool}')} with --for nodes"
    elif group := node_group_of(node.before):
        maker, fix = group, "to make it last, add it to that group's labels"
    else:
        return
    text = f"made by {maker}, so a replacement will not get this change"
    yield Effect(Severity.NOTE, "lost-with-node", [node.entry(keys)], text, suggestion=fix)
