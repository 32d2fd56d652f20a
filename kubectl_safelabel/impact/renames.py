"""The check that renaming a key, in labels or in selectors, leaves what each selector matches unchanged."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.candidates import Candidates
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff, MatchDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import Selection, selected_type
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match
from kubectl_safelabel.impact.safe_order import safe_order
from kubectl_safelabel.impact.selector_edits import SelectorEdit, match_diff
from kubectl_safelabel.impact.workloads import owner_uid

_CODE = "selection-changed"


class Breakage(NamedTuple):
    """A selector that matches different objects because a label key is renamed."""

    selection: Selection
    diff: MatchDiff
    causes: frozenset[Cause]


def rename_effects(
    matches: list[Match], renamed: list[SelectorEdit], context: ImpactContext
) -> Iterator[Effect]:
    """Yield an effect for each selector that a rename breaks."""
    rules = context.options.rules
    breakages = {found.selection.alternatives: found for found in _by_labels(matches)}
    for edit in renamed:
        is_known = selected_type(edit.first) not in (ANY_KIND, UNKNOWN_KIND)
        if is_known and (diff := match_diff(edit, context, at_once=not rules.on_cluster)):
            by_labels = breakages.get(edit.first.alternatives)  # Set if the labels are renamed too.
            causes = edit.causes | by_labels.causes if by_labels else edit.causes
            breakages[edit.first.alternatives] = Breakage(edit.first, diff, causes)
    by_keys: dict[tuple[str, str], list[Breakage]] = {}
    for breakage in breakages.values():
        by_keys.setdefault(_keys(breakage.causes), []).append(breakage)
    for (old, new), own in by_keys.items():
        fix = "rename in both at once, with --for self,pods,selectors"
        if rules.on_cluster:
            broken = [breakage.selection for breakage in own]
            fix = safe_order(
                old, new, broken, _holders(own, old, context.candidates, context.cache), rules.command
            )
        # The same suggestion fixes all these selectors, so only the first effect carries it.
        yield from (_effect(breakage, None if number else fix) for number, breakage in enumerate(own))


def _holders(
    breakages: list[Breakage], key: str, candidates: Candidates, cache: ObjectCache
) -> list[LabelDiff]:
    """Return every object, edited or not, that has the key and that these selections match.

    Each object needs the new key before the selectors can switch to it.
    """
    found = [label_diff for diff in {b.diff for b in breakages} for label_diff in (*diff.lost, *diff.gained)]
    for selection in {(s.selector, selected_type(s), s.scope): s for s, _, _ in breakages}.values():
        near = candidates.near(selection) if selected_type(selection) != ANY_KIND else []
        found += (other for other in near if cache.selects(selection, other, other.before))
    # A Job's template cannot change once it runs.
    return [r for r in found if key in r.before and not (r.is_template and r.ref.kind == "Job")]


def _by_labels(matches: list[Match]) -> Iterator[Breakage]:
    """Yield each selector that matches different objects because a key in their labels is renamed."""
    concerned = {match.selection.ref.uid for match in matches} - {None}
    renames_in = functools.cache(_renames_in)  # Equal selectors share one diff.
    for selection, diff, *_ in matches:
        is_certain = (
            selection.is_parsed
            and selection.selector_field.selects != UNKNOWN_KIND
            and is_current(selection.body)
        )
        # An object repeats its controller's affinities, so only the controller is reported.
        is_repeat = not selection.selector_field.is_main and owner_uid(selection.body) in concerned
        if is_certain and not is_repeat and (causes := renames_in(diff, selection.selector)):
            yield Breakage(selection, diff, causes)


def _renames_in(diff: MatchDiff, selector: Selector) -> frozenset[Cause]:
    """Return the edits that rename a key which the selector reads, on the objects that it loses or gains."""
    causes = (cause for label_diff in (*diff.lost, *diff.gained) for cause in label_diff.causes)
    return frozenset(
        cause
        for cause in causes
        if cause.row.moved and cause.row.moved.is_rename and selector.reads([cause.key])
    )


@functools.lru_cache(maxsize=8)  # Equal selectors share their causes.
def _keys(causes: frozenset[Cause]) -> tuple[str, str]:
    """Return the old and the new key of the rename that these edits make. Of several, take the lowest."""
    return min((moved.old, moved.new) for cause in causes if (moved := cause.row.moved) and moved.is_rename)


def _effect(breakage: Breakage, fix: str | None) -> Effect:
    selection, diff, causes = breakage
    sides = zip(("stops", "starts"), diff.names, strict=True)
    verbs = " and ".join(f"{verb} selecting {names}" for verb, names in sides if names)
    text = f"with this rename, {selection.field} {verbs}"
    return Effect(Severity.DISRUPTIVE, _CODE, [selection.entry(_keys(causes)[0])], text, causes, fix)
