"""Running the rules that produce findings about a set of objects, for edits and for `--check`.

Change rules (`impact/`) say what starts or stops being selected when an object changes. State rules
(`checks/`) say what is wrong among objects that have no earlier state, such as those of `--check`.
"""

import threading
from collections.abc import Callable, Iterator

from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison


def judge(
    comparison: Comparison,
    cache: ObjectCache,
    fill: Callable[[ObjectCache], None],
    options: Options,
    stop: threading.Event,
) -> list[Effect]:
    """Return the effects that the rules find, the most severe first.

    The rules ask the cache for lists as they go, so they run again whenever `fill` has read more.
    """
    if not any(comparison):
        return []
    while True:
        if not cache.is_complete:
            fill(cache)
        effects = list(_effects(comparison, cache, options))
        if cache.is_complete or stop.is_set():
            return sorted(effects, key=lambda effect: list(Severity).index(effect.severity))


def _effects(comparison: Comparison, cache: ObjectCache, options: Options) -> Iterator[Effect]:
    # Each set of rules is many modules, which a mode that does not use them should not have to load.
    if comparison.changed or comparison.new or comparison.deleted:
        from kubectl_safelabel.impact.assess import assess

        yield from assess(comparison, cache, options)
    if comparison.after:
        from kubectl_safelabel.checks.state_rules import state_effects

        yield from state_effects(comparison.after, cache, options.rules.on_cluster)
