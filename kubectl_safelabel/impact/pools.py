"""The impact on which OpenShift MachineConfigPool a node belongs to."""

from collections.abc import Iterator

from kubectl_safelabel.core.objects import Labels, Ref
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.label_diffs import LabelDiff, causes_to_blame
from kubectl_safelabel.core.selection.machines import POOL
from kubectl_safelabel.core.selection.selections import main_selector
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.text import listed
from kubectl_safelabel.impact.context import ImpactContext

Pools = dict[str, Selector]


def membership(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for each node whose MachineConfigPool changes."""
    if not context.nodes:
        return iter(())
    pools = {Ref.of(pool).name: main_selector(pool) for pool in context.cache.all(POOL)}
    return grouped(effect for node in context.nodes for effect in _new_pool(node, pools))


def _new_pool(node: LabelDiff, pools: Pools) -> Iterator[Effect]:
    before, after = _pools_of(node.before, pools), _pools_of(node.after, pools)
    if before == after:
        return
    if len(after) > 1:
        text = f"in the custom pools {listed(after)} at once, which stalls the machine config operator"
    elif after:
        text = f"pool {listed(before) or '<none>'} -> {after[0]}, usually with a drain and a reboot"
    else:
        text = f"pool {listed(before)} -> <none>, so the node gets no more configuration or updates"
    ends_a_stall = len(before) > 1 and set(after) < set(before) and after
    keys = {key for name in {*before, *after} for key in pools[name].keys}
    severity = Severity.WARNING if ends_a_stall else Severity.DISRUPTIVE
    yield Effect(severity, "machine-pool", [node.entry(keys)], text, causes_to_blame([node], keys))


def _pools_of(labels: Labels, pools: Pools) -> list[str]:
    """Return the pool that the operator picks for a node, or no pool, or the custom pools that conflict."""
    if labels.get("kubernetes.io/os") == "windows":  # The operator does not manage Windows nodes.
        return []
    matching = [name for name, selector in pools.items() if selector.matches(labels)]
    custom = [name for name in matching if name not in ("master", "worker")]
    if "master" in matching and len(custom) < 2:
        return ["master"]
    return custom or matching
