"""Running the table of rules on a comparison, for every mode."""

import bisect
import functools
import importlib
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from kubectl_safelabel.core.objects import Json, Ref, uid_of
from kubectl_safelabel.core.options import Options
from kubectl_safelabel.core.report.findings import Entry, Identity, Severity
from kubectl_safelabel.core.selection.effects import Effect, grouped
from kubectl_safelabel.core.selection.object_cache import ListRequest, ObjectCache
from kubectl_safelabel.core.selection.object_diffs import Comparison
from kubectl_safelabel.rules import RULES, Mode, Rule

if (
    TYPE_CHECKING
):  # --check does without the modules for a change, and a harmless edit without those for a state.
    from kubectl_safelabel.checks.neighbours import Neighbours
    from kubectl_safelabel.impact.change import Change

# What Python raises where a rule finds a list in place of a map, or the like.
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)
_MOST_MISSHAPEN = 10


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
        effects = _Round(comparison, cache, options).effects()
        if cache.is_complete or stop.is_set():
            return sorted(effects, key=lambda effect: list(Severity).index(effect.severity))


def first_lists(comparison: Comparison, cache: ObjectCache, options: Options) -> list[ListRequest]:
    """Return the lists that `judge` will read first. The cache must know which types exist."""
    _Round(comparison, cache, options).effects()
    return cache.wanted


def load_common_rules() -> None:
    """Import the rules that every change wakes."""
    for rule in RULES:
        if not (rule.is_about_state or rule.kinds or rule.keys):
            _function(rule)


class _Round:
    """One run of the rules, on the lists that have been read so far."""

    def __init__(self, comparison: Comparison, cache: ObjectCache, options: Options) -> None:
        self._comparison, self._cache, self._options = comparison, cache, options
        self._is_change = bool(comparison.changed or comparison.new or comparison.deleted)
        self._types = comparison.types
        if options.is_diff:
            self._mode = Mode.DIFF_CLUSTER if options.sees_cluster else Mode.DIFF_BASE
        elif self._is_change:
            self._mode = Mode.EDIT_CLUSTER if options.sees_cluster else Mode.EDIT_FILES
        else:
            self._mode = Mode.CHECK_CLUSTER if options.sees_cluster else Mode.CHECK_FILES

    def effects(self) -> list[Effect]:
        """Return the effects of all the rules that wake in this mode."""
        effects: list[Effect] = []
        rules = [rule for rule in RULES if self._mode in rule.modes]
        for rule in rules:
            if not rule.is_about_state:
                effects += self._despite_wrong_shapes(rule)
        if not self._cache.is_complete:  # Until then, it is not known which objects the change concerns.
            return effects
        said = {Identity.of(effect.code, entry).of_object for effect in effects for entry in effect.entries}
        warned = {
            entry.object
            for effect in effects
            if effect.severity is not Severity.NOTE
            for entry in effect.entries
        }
        for rule in (rule for rule in rules if rule.is_about_state):
            for fault in self._despite_wrong_shapes(rule):
                if rule.says_more:
                    effects.append(fault)
                elif fault.identity.of_object not in said:
                    effects.append(
                        fault._replace(
                            is_implied=self._mode in Mode.EDIT and fault.entries[0].object in warned
                        )
                    )
        return effects

    def run(self, rule: Rule) -> list[Effect]:
        """Return what one rule finds, or nothing if it does not wake."""
        if rule.is_about_state:
            return self._new_faults(rule)
        if not (self._is_change and _wakes(rule.kinds, self._types) and _wakes(rule.keys, self._change.keys)):
            return []
        effects = _function(rule)(self._change)
        return list(grouped(effects) if rule.is_grouped else effects)

    def _new_faults(self, rule: Rule) -> list[Effect]:
        """Return what a state rule finds after the change, and does not find before it."""
        is_edit = self._mode in Mode.EDIT
        if is_edit and not (self._change.concerns_selectors or self._change.keys & {*rule.keys}):
            return []
        before, after = self._states
        if not _wakes(rule.kinds, after.types):
            return []
        faults = list(map(after.with_waiver, _function(rule)(after)))
        if faults and before.checked:
            earlier = map(before.with_waiver, _function(rule)(before))
            known = {_occurrence(fault) for fault in earlier if not fault.is_annotated}
            faults = [fault for fault in faults if _occurrence(fault) not in known]
        # The server accepts such an edit, so its faults must not refuse it outright.
        return [
            fault._replace(severity=Severity.WARNING)
            if is_edit and fault.severity is Severity.ERROR
            else fault
            for fault in faults
        ]

    @functools.cached_property
    def _change(self) -> "Change":
        from kubectl_safelabel.impact.change import Change

        return Change(self._comparison, self._cache, self._options)

    @functools.cached_property
    def _states(self) -> tuple["Neighbours", "Neighbours"]:
        """Return the objects for the state rules to check, as they are before the change and after it."""
        from kubectl_safelabel.checks.neighbours import Neighbours

        comparison, cache = self._comparison, self._cache
        before, after = (
            self._change.concerned() if self._mode in Mode.EDIT else (comparison.before, comparison.after)
        )
        later = (
            cache
            if self._mode in Mode.CHECK_FILES | Mode.CHECK_CLUSTER
            else cache.with_changes(after, comparison.deleted)
        )
        keys = self._change.keys if self._mode is Mode.EDIT_CLUSTER else None
        return Neighbours(before, cache, self._options, keys), Neighbours(
            after, later, self._options, keys, comparison.new
        )

    def _despite_wrong_shapes(self, rule: Rule) -> Iterator[Effect]:
        """Yield what the rule finds. If it trips over objects, name those and run it without them."""
        misshapen: list[Json] = []
        while (effects := self._attempt(rule, misshapen)) is None and len(misshapen) < _MOST_MISSHAPEN:
            bodies = [body for body in self._all_objects() if not any(body is other for other in misshapen)]
            # Objects are put back in order, and the one with which the rule starts to trip is at fault.
            count = bisect.bisect(
                range(len(bodies)),
                False,
                key=lambda last: self._attempt(rule, [*misshapen, *bodies[last + 1 :]]) is None,
            )
            misshapen.append(bodies[min(count, len(bodies) - 1)])
        yield from effects or ()
        for body in misshapen:
            text = "some rules passed it over, because it or an object beside it has an unexpected shape"
            yield Effect(
                Severity.NOTE,
                "not-checked",
                [Entry(Ref.of(body))],
                text,
                suggestion="check it with kubectl apply --dry-run=server",
            )

    def _attempt(self, rule: Rule, left_out: Sequence[Json]) -> list[Effect] | None:
        """Return what the rule finds without some objects, or None if it trips over another."""
        try:
            if not left_out:
                return self.run(rule)
            smaller = _Round(
                self._comparison.without(left_out), self._cache.with_changes((), left_out), self._options
            )
            smaller._mode = self._mode
            return smaller.run(rule)
        except _WRONG_SHAPE:
            return None

    def _all_objects(self) -> list[Json]:
        comparison = self._comparison
        stored = (body for bodies in self._cache.lists.values() for body in bodies)
        bodies = (*stored, *(diff.after for diff in comparison.changed), *comparison.new, *comparison.after)
        return list({uid_of(body): body for body in bodies}.values())


def _wakes(wanted: Collection[str], present: Collection[str]) -> bool:
    return not wanted or any(name in present for name in wanted)


def _function(rule: Rule) -> Callable[[Any], Iterator[Effect]]:
    module, _, name = rule.function.rpartition(".")
    function: Callable[[Any], Iterator[Effect]] = getattr(
        importlib.import_module(f"kubectl_safelabel.{module}"), name
    )
    return function


def _occurrence(fault: Effect) -> Hashable:
    """Return the fault's identity with the objects that it involves, since a further such object is news."""
    return fault.identity, fault.caused_at and fault.caused_at.object.uid, fault.entries[0].object.uid
