"""The impact of zone and region labels on the nodes that can mount a PersistentVolume."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import OWN_LABELS, Labels, Ref
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame, names
from kubectl_safelabel.core.selection.selections import selections
from kubectl_safelabel.core.selection.selectors import EVERYTHING, Selector, any_of
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.node_labels import with_name

# Each key that the scheduler compares, with the key that a node may have in its place.
_ZONE_KEYS = {
    f"{prefix}/{name}": f"topology.kubernetes.io/{name}"
    for prefix in ("topology.kubernetes.io", "failure-domain.beta.kubernetes.io")
    for name in ("zone", "region")
}
_VOLUME = "PersistentVolume"


def stranded_volumes(context: ImpactContext) -> Iterator[Effect]:
    """Yield a warning for each volume whose zone or region no longer agrees with that of some node."""
    edited = {diff.ref.name: diff for diff in context.parts.get(_VOLUME, {}).get(None, ()) if _moves(diff)}
    moved_nodes = [with_name(node) for node in context.nodes if _moves(node)]
    if not (edited or moved_nodes):
        return
    for body in context.cache.all(_VOLUME):
        volume = edited.get(Ref.of(body).name) or LabelDiff.unchanged(body)
        affinity = [selection.selector for selection in selections(body)] or [EVERYTHING]
        if _is_zoned(volume.before) or _is_zoned(volume.after):
            nodes = context.all_nodes if volume.causes else moved_nodes
            yield from _lost_nodes(volume, any_of(affinity), nodes, context)


def _lost_nodes(
    volume: LabelDiff, affinity: Selector, nodes: list[LabelDiff], context: ImpactContext
) -> Iterator[Effect]:
    # What the volume's node affinity loses is reported with the other selectors.
    lost = [
        node
        for node in nodes
        if affinity.matches(node.before)
        and affinity.matches(node.after)
        and _agrees(volume.before, node.before)
        and not _agrees(volume.after, node.after)
    ]
    if not lost:
        return
    is_left = any(affinity.matches(n.after) and _agrees(volume.after, n.after) for n in context.all_nodes)
    if is_left:  # A first zone label only writes down where the node or the volume has always been.
        lost = [node for node in lost if _is_zoned(node.before) and _is_zoned(volume.before)]
    if lost:
        then = "where its pods can then not run" if is_left else "and no node is left for its pods"
        text = f"its zone or region no longer agrees with that of {names(lost)}, {then}"
        causes = causes_to_blame([volume, *lost], _ZONE_KEYS)
        entry = Entry(volume.ref, OWN_LABELS, next(key for key in _ZONE_KEYS if key in volume.after))
        yield Effect(Severity.WARNING, "volume-placement", [entry], text, causes, is_loss=True)


def _moves(labels: LabelDiff) -> bool:
    return any(labels.before.get(key) != labels.after.get(key) for key in _ZONE_KEYS)


def _is_zoned(labels: Labels) -> bool:
    return any(key in labels for key in _ZONE_KEYS)


def _agrees(volume: Labels, node: Labels) -> bool:
    """Return True if the scheduler finds the node in the volume's zones, which are joined by `__`."""
    return not _is_zoned(node) or all(
        node.get(key, node.get(newer)) in volume[key].split("__")
        for key, newer in _ZONE_KEYS.items()
        if volume.get(key)
    )
