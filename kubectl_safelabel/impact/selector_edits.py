"""The impact of a change to a selector itself, as opposed to the labels that it matches."""

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.propagation import is_selector_field
from kubectl_safelabel.core.objects import OWN_LABELS, is_within
from kubectl_safelabel.core.plan.edit_rules import EditRules
from kubectl_safelabel.core.report.findings import Entry, Severity
from kubectl_safelabel.core.report.rows import Row
from kubectl_safelabel.core.selection.comparing import SelectionPair, paired_selections
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.immutable import (
    can_be_recreated,
    is_forced,
    is_held_by,
    is_immutable,
    is_recreated,
)
from kubectl_safelabel.core.selection.label_diffs import Cause, LabelDiff, MatchDiff
from kubectl_safelabel.core.selection.object_diffs import ObjectDiff
from kubectl_safelabel.core.selection.pods import is_template_pod
from kubectl_safelabel.core.selection.selections import Selection, namespaces_to_list, selected_type
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, MatchRule
from kubectl_safelabel.core.selection.selectors import any_of
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match


class SelectorEdit(NamedTuple):
    """A selector, or a group of ORed selectors, as it is before and after a change."""

    old: list[Selection]  # It is empty if the selector is new.
    new: list[Selection]  # It is empty if the selector is removed.
    causes: frozenset[Cause]

    @property
    def first(self) -> Selection:
        return (self.old or self.new)[0]

    @property
    def is_rename(self) -> bool:
        return any(cause.row.moved and cause.row.moved.is_rename for cause in self.causes)

    def as_match(self, diff: MatchDiff) -> Match:
        before, after = (any_of(selection.selector for selection in side) for side in (self.old, self.new))
        return Match(self.first._replace(selector=before), diff, after, self.causes)


def selector_edits(diffs: Iterable[ObjectDiff], types: frozenset[str]) -> list[SelectorEdit]:
    """Return the selector edits in these diffs, one for each group of alternative selections."""
    return [
        edit
        for diff in diffs
        if any(is_selector_field(row.field) for row in diff.rows)
        for edit in _edits(diff, types)
    ]


def _edits(diff: ObjectDiff, types: frozenset[str]) -> Iterator[SelectorEdit]:
    pairs = paired_selections(diff.before, diff.after, types)
    group_before = {new.alternatives: old.alternatives for old, new in pairs if old and new}
    groups: dict[Hashable, list[SelectionPair]] = {}
    for old, new in pairs:
        group = old.alternatives if old else new and group_before.get(new.alternatives, (new.alternatives,))
        groups.setdefault(group, []).append((old, new))
    for ored_pairs in groups.values():
        changed = [pair for pair in ored_pairs if len({side and side.selector for side in pair}) > 1]
        fields = {side.field for pair in changed for side in pair if side}
        rows = (row for row in diff.rows if any(is_within(row.field, field) for field in fields))
        edit = SelectorEdit(
            [old for old, _ in ored_pairs if old],
            [new for _, new in ored_pairs if new],
            frozenset(Cause(row, row.key) for row in rows),
        )
        # Adding or dropping a whole rule or affinity is deliberate, and no accident with labels.
        is_central = (
            edit.first.selector_field.is_main or edit.first.selector_field.rule is MatchRule.PLACEMENT
        )
        if edit.causes and ((edit.old and edit.new) or is_central):
            yield edit


def without_edited(matches: Iterable[Match], edits: list[SelectorEdit], rules: EditRules) -> list[Match]:
    """Return the selectors' lost and gained objects, except those edited together with the selector.

    The old selector never sees the new labels of such an object. Files are all edited together, but on a
    cluster only the edits to one object are.
    """
    places = {(old.ref.uid, old.path) for edit in edits for old in edit.old}

    def apart(match: Match) -> Match:
        if (match.selection.ref.uid, match.selection.path) not in places:
            return match
        return match._replace(
            diff=match.diff.where(lambda r: rules.on_cluster and r.ref != match.selection.ref)
        )

    return [match for match in map(apart, matches) if match.diff]


def match_diff(edit: SelectorEdit, context: ImpactContext, at_once: bool = True) -> MatchDiff:
    """Return the objects that an edited selector stops and starts matching.

    Unless `at_once` is set, the other objects' edits are separate writes, which may come later or never.
    """
    diff, selects = MatchDiff(), context.cache.selects
    for target in targets_of(edit, context):
        labels = target.after if at_once or target.ref == edit.first.ref else target.before
        before = any(selects(old, target, target.before) for old in edit.old)
        if before != any(selects(new, target, labels) for new in edit.new):
            (diff.lost if before else diff.gained).append(target)
    return diff


def targets_of(edit: SelectorEdit, context: ImpactContext) -> Iterator[LabelDiff]:
    """Yield the objects that the selector may match before or after, and that the change does not delete."""
    near: list[LabelDiff] = []
    for selection in (*edit.old, *edit.new):
        candidates = context.candidates.near(selection)
        if selected_type(selection) == "Pod":  # A pod that a rollout replaces ends up with other labels.
            indexes = (context.pods_in(namespace).live for namespace in namespaces_to_list(selection, "Pod"))
            near += (
                pod
                for live in indexes
                for pod in live.near(selection.selector)
                if not is_template_pod(pod.body)
            )
            candidates = [template for template in candidates if template.is_template]
        near += candidates
    distinct = {id(target): target for target in near}
    return (target for target in distinct.values() if not context.is_deleted(target.body))


def edited_matches(edits: list[SelectorEdit], context: ImpactContext) -> Iterator[Match]:
    """Yield each edited selector that matches other objects afterwards, for the usual rules to judge."""
    for edit in edits:
        first = edit.first
        if selected_type(first) in (ANY_KIND, UNKNOWN_KIND) or is_immutable(first.body, first.field):
            continue
        # A Service may also lose pods that are deleted, and a node selector is judged with the node affinity.
        is_always_judged = first.selector_field.rule in (MatchRule.ENDPOINTS, MatchRule.PLACEMENT)
        if (diff := match_diff(edit, context)) or is_always_judged:
            yield edit.as_match(diff)


def immutable_fields(context: ImpactContext) -> Iterator[Effect]:
    """Yield an effect for each changed selector or template that the server treats as immutable."""
    for diff in context.comparison.changed:
        schema = context.cache.schema_of(diff.ref.type)
        by_field: dict[str, list[Row]] = {}
        for row in diff.rows:
            if row.field == OWN_LABELS:
                continue
            # On a cluster, an edit that the tables know to be immutable is refused before it is judged.
            is_known = not context.options.rules.on_cluster and is_immutable(diff.before, row.field)
            if (is_known or is_held_by(schema, row.field)) and not is_recreated(diff.after):
                by_field.setdefault(re.sub(r"\.match(Labels|Expressions).*", "", row.field), []).append(row)
        for field, rows in by_field.items():
            key = min(rows, key=lambda row: row.before is None).key
            text = f"the server does not let {field} change, so the object must be recreated"
            # No pod could match two values of one key, so none could be carried over to the new selector.
            has_other_value = field == "spec.selector" and any(
                None not in (r.before, r.requested) for r in rows
            )
            suggestion = None
            if is_forced(diff.after):
                text = f"{field} cannot change, so a forced apply deletes the workload with its pods"
            elif can_be_recreated(diff.before) and not has_other_value:
                text += ", which --recreate does around its running pods"
                suggestion = context.options.rules.recreate_command
            causes = frozenset(Cause(row, row.key) for row in rows)
            entries = [Entry(diff.ref, field, key)]
            yield Effect(Severity.DISRUPTIVE, "immutable-selector", entries, text, causes, suggestion)
