"""The check that renaming a key, in labels or in selectors, leaves what each selector matches unchanged."""

import functools
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.key_fields import key_fields
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff, MatchDiff
from kubectl_safelabel.core.selection.object_cache import ObjectCache
from kubectl_safelabel.core.selection.object_diffs import ObjectDiff
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import Selection, selected_type, selections
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.impact.candidates import Candidates
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match
from kubectl_safelabel.impact.safe_order import safe_order
from kubectl_safelabel.impact.workloads import owner_uid

_CODE = "selection-changed"


class Rewrite(NamedTuple):
    """A selector, or a group of ORed selectors, as it is before and after the run edits it."""

    old: list[Selection]
    new: list[Selection]
    causes: frozenset[Cause]


class Breakage(NamedTuple):
    """A selector that matches different objects because a label key is renamed."""

    selection: Selection
    diff: MatchDiff
    causes: frozenset[Cause]


def rename_effects(
    matches: list[Match], edited: list[Rewrite], context: ImpactContext, rules: EditRules
) -> Iterator[Effect]:
    """Yield an effect for each selector that a rename breaks, or whose edit is forbidden or unchecked."""
    candidates = context.candidates
    breakages = {found.selection.alternatives: found for found in _by_labels(matches)}
    for rewrite in edited:
        first = rewrite.old[0]
        if first.selector_field.immutable and not rules.on_cluster:
            text = f"the server does not let {first.field} change, so the object must be recreated"
            yield Effect(
                Severity.DISRUPTIVE,
                "immutable-selector",
                [first.entry(_keys(rewrite.causes)[0])],
                text,
                rewrite.causes,
            )
        if selected_type(first) in (ANY_KIND, UNKNOWN_KIND):
            text = f"{first.field} may select any kind, so what it matches after the rename is not known"
            yield Effect(Severity.NOTE, "not-checked", [first.entry(_keys(rewrite.causes)[0])], text)
        elif diff := _diff(rewrite, candidates, context.cache, rules):
            by_labels = breakages.get(first.alternatives)  # Set if the labels are renamed too.
            causes = rewrite.causes | by_labels.causes if by_labels else rewrite.causes
            breakages[first.alternatives] = Breakage(first, diff, causes)
    by_keys: dict[tuple[str, str], list[Breakage]] = {}
    for breakage in breakages.values():
        by_keys.setdefault(_keys(breakage.causes), []).append(breakage)
    for (old, new), own in by_keys.items():
        fix = "rename in both at once, with --for self,pods,selectors"
        if rules.on_cluster:
            broken = [breakage.selection for breakage in own]
            fix = safe_order(old, new, broken, _holders(own, old, candidates, context.cache), rules.command)
        # The same suggestion fixes all these selectors, so only the first effect carries it.
        yield from (_effect(breakage, None if number else fix) for number, breakage in enumerate(own))


def rewrites(diffs: Iterable[ObjectDiff]) -> list[Rewrite]:
    """Return the selector edits in these diffs, one for each group of alternative selections."""
    return [rewrite for diff in diffs for rewrite in _rewrites_of(diff)]


def _rewrites_of(diff: ObjectDiff) -> Iterator[Rewrite]:
    if not (rows := [row for row in diff.rows if is_selector_field(diff.ref, row.field)]):
        return
    groups: dict[Hashable, list[tuple[Selection, Selection]]] = {}
    for old, new in zip(selections(diff.before), selections(diff.after), strict=False):
        groups.setdefault(old.alternatives, []).append((old, new))
    for pairs in groups.values():
        fields = {field for old, new in pairs if old.selector != new.selector for field in key_fields(old)}
        if causes := frozenset(Cause(row, row.key) for row in rows if row.field in fields):
            yield Rewrite([old for old, _ in pairs], [new for _, new in pairs], causes)


def without_rewritten(matches: Iterable[Match], edited: list[Rewrite], rules: EditRules) -> list[Match]:
    """Return the selectors' lost and gained objects, except those edited together with the selector.

    The old selector never sees the new labels of such an object. Files are all edited together, but on a
    cluster only the edits to one object are.
    """
    places = {(old.ref, old.path) for rewrite in edited for old in rewrite.old}

    def apart(match: Match) -> Match:
        if (match.selection.ref, match.selection.path) not in places:
            return match
        return match._replace(
            diff=match.diff.where(lambda r: rules.on_cluster and r.ref != match.selection.ref)
        )

    return [match for match in map(apart, matches) if match.diff]


def _by_labels(matches: list[Match]) -> Iterator[Breakage]:
    """Yield each selector that matches different objects because a key in their labels is renamed."""
    concerned = {match.selection.ref.uid for match in matches} - {None}
    renames_in = functools.cache(_renames_in)  # Equal selectors share one diff.
    for selection, diff in matches:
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


def _diff(rewrite: Rewrite, candidates: Candidates, cache: ObjectCache, rules: EditRules) -> MatchDiff:
    """Return the objects that an edited selector stops and starts matching."""
    diff = MatchDiff()
    near = (target for selection in (*rewrite.old, *rewrite.new) for target in candidates.near(selection))
    for target in {id(target): target for target in near}.values():
        # On a cluster another object's edit is another write, which may come later, or never.
        is_one_step = not rules.on_cluster or target.ref == rewrite.old[0].ref
        before = any(cache.selects(old, target, target.before) for old in rewrite.old)
        labels = target.after if is_one_step else target.before
        after = any(cache.selects(new, target, labels) for new in rewrite.new)
        if before != after:
            (diff.lost if before else diff.gained).append(target)
    return diff


@functools.lru_cache(maxsize=8)  # Equal selectors share their causes.
def _keys(causes: frozenset[Cause]) -> tuple[str, str]:
    """Return the old and the new key of the rename that these edits make. Of several, take the lowest."""
    return min((moved.old, moved.new) for cause in causes if (moved := cause.row.moved) and moved.is_rename)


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


def _effect(breakage: Breakage, fix: str | None) -> Effect:
    selection, diff, causes = breakage
    sides = zip(("stops", "starts"), diff.names, strict=True)
    verbs = " and ".join(f"{verb} selecting {names}" for verb, names in sides if names)
    text = f"with this rename, {selection.field} {verbs}"
    return Effect(Severity.DISRUPTIVE, _CODE, [selection.entry(_keys(causes)[0])], text, causes, fix)
