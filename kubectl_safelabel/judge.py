"""Running the rules that produce findings about a set of objects, for every mode.

Change rules (`impact/`) say what starts or stops being selected when an object changes. State rules
(`checks/`) say what is wrong among objects as they stand.
"""

import threading
from collections.abc import Callable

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
        effects = _effects(comparison, cache, options)
        if cache.is_complete or stop.is_set():
            return sorted(effects, key=lambda effect: list(Severity).index(effect.severity))


def _effects(comparison: Comparison, cache: ObjectCache, options: Options) -> list[Effect]:
    # Each set of rules is many modules, which a mode that does not use them should not have to load.
    effects: list[Effect] = []
    if comparison.changed or comparison.new or comparison.deleted:
        from kubectl_safelabel.impact.assess import assess

        effects += assess(comparison, cache, options)
    if comparison.after:
        said = {(effect.code, entry.object) for effect in effects for entry in effect.entries}
        faults = _new_faults(comparison, cache, options.rules.on_cluster)
        effects += (fault for fault in faults if (fault.code, fault.entries[0].object) not in said)
    return effects


def _new_faults(comparison: Comparison, cache: ObjectCache, on_cluster: bool) -> list[Effect]:
    """Return what the state rules find after the change, and do not find before it."""
    from kubectl_safelabel.checks.state_rules import state_effects

    _, new, deleted, before, after = comparison
    later = cache.with_changes(after, deleted) if before or new else cache
    faults = list(state_effects(after, later, on_cluster))
    earlier = state_effects(before, cache, on_cluster) if faults and before else ()
    known = {(effect.code, effect.entries[0]) for effect in earlier if not effect.is_annotated}
    return [fault for fault in faults if (fault.code, fault.entries[0]) not in known]
