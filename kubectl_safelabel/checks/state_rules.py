"""The rules that look at several objects together, and need no earlier state to compare with."""

from collections.abc import Callable, Iterator, Sequence

from kubectl_safelabel.checks.cross_object import selector_effects
from kubectl_safelabel.checks.machine_labels import labels_missing_from_nodes, selectors_without_pool
from kubectl_safelabel.core.objects import Json
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache

StateRule = Callable[[Sequence[Json], ObjectCache], Iterator[Effect]]

# On a cluster, a selector that matches nothing is usual: its workload may be scaled to zero.
_IN_FILES: tuple[StateRule, ...] = (selector_effects,)
# Nodes and pools are made by the cluster, so files cannot show that one is missing or wrong.
_ON_A_CLUSTER: tuple[StateRule, ...] = (labels_missing_from_nodes, selectors_without_pool)


def state_effects(objects: Sequence[Json], cache: ObjectCache, on_cluster: bool) -> Iterator[Effect]:
    """Yield what is wrong with these objects, among all those in the cache."""
    for rule in _ON_A_CLUSTER if on_cluster else _IN_FILES:
        yield from rule(objects, cache)
