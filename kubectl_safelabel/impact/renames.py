"""The check that renaming a key, in labels or in selectors, leaves what each selector matches unchanged."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from kubectl_safelabel.core.kinds.known_kinds import TEMPLATE_LABELS
from kubectl_safelabel.core.kinds.propagation import rolls_out
from kubectl_safelabel.core.labels.key_moves import migrations_for
from kubectl_safelabel.core.objects import labels_at
from kubectl_safelabel.core.report.findings import Severity
from kubectl_safelabel.core.report.rows import MovedKey
from kubectl_safelabel.core.selection.effects import Effect
from kubectl_safelabel.core.selection.label_diffs import Cause, MatchDiff
from kubectl_safelabel.core.selection.pods import is_current
from kubectl_safelabel.core.selection.selections import Selection, selected_type
from kubectl_safelabel.core.selection.selector_fields import ANY_KIND, UNKNOWN_KIND, MatchRule
from kubectl_safelabel.core.selection.selectors import Selector
from kubectl_safelabel.core.selection.workloads import is_replaced_by, owner_uid
from kubectl_safelabel.core.text import listed, quoted, shell_word
from kubectl_safelabel.impact.change import Change
from kubectl_safelabel.impact.context import ImpactContext
from kubectl_safelabel.impact.matches import Match
from kubectl_safelabel.impact.selector_edits import match_diff

_CODE = "selection-changed"
# The types that hold a workload's earlier pod templates, with the field of those templates' labels.
_REVISIONS = {"ReplicaSet.apps": TEMPLATE_LABELS, "ControllerRevision.apps": f"data.{TEMPLATE_LABELS}"}


class Breakage(NamedTuple):
    """A selector that matches different objects because a label key is renamed."""

    selection: Selection
    diff: MatchDiff
    causes: frozenset[Cause]


def rename_effects(context: Change) -> Iterator[Effect]:
    """Yield an effect for each selector that a rename breaks."""
    matches, renamed = context.matches_by_labels, [edit for edit in context.edits if edit.is_rename]
    rules = context.options.rules
    breakages = {found.selection.alternatives: found for found in _by_labels(matches)}
    for edit in renamed:
        if selected_type(edit.first) != ANY_KIND and (
            diff := match_diff(edit, context, at_once=not rules.on_cluster)
        ):
            by_labels = breakages.get(edit.first.alternatives)  # Set if the labels are renamed too.
            causes = edit.causes | by_labels.causes if by_labels else edit.causes
            breakages[edit.first.alternatives] = Breakage(edit.first, diff, causes)
    advised: set[MovedKey] = set()
    for breakage in breakages.values():
        moved, rolling = _move_of(breakage.causes), _still_rolling(breakage, context)
        fix = f"wait for the rollout of {rolling}" if rolling else _advice(moved, breakage, rules.on_cluster)
        # The same suggestion fixes all the selectors of one key, so only the first effect carries it.
        yield _effect(breakage, None if moved in advised and not rolling else fix)._replace(
            is_temporary=bool(rolling)
        )
        advised.add(moved)


def _advice(moved: MovedKey, breakage: Breakage, on_cluster: bool) -> str:
    if not on_cluster:
        return "rename in both at once, with --for self,pods,selectors"
    # What selects a node or a namespace can be in any namespace.
    is_outside = breakage.selection.ref.namespace and selected_type(breakage.selection) in (
        "Node",
        "Namespace",
    )
    return "move it in safe steps, with " + " and then ".join(
        f"--migrate {shell_word(pair)}{' -A' if is_outside else ''}" for pair in migrations_for(moved)
    )


def _still_rolling(breakage: Breakage, context: ImpactContext) -> str:
    """Name the workloads whose rollouts will give the new key to all the pods that a selector would lose."""
    moved, lost = _move_of(breakage.causes), breakage.diff.lost
    if breakage.diff.gained or not all(pod.ref.type == "Pod" and not pod.causes for pod in lost):
        return ""
    ready = [
        candidate
        for candidate in context.candidates.near(breakage.selection)
        if candidate.is_template and moved.new in candidate.before
    ]
    workloads = [
        next((str(candidate.ref) for candidate in ready if is_replaced_by(candidate.body, pod.body)), "")
        for pod in lost
    ]
    return listed(sorted(set(workloads))) if all(workloads) else ""


def rollback_gaps(context: Change) -> Iterator[Effect]:
    """Yield a warning for each Service whose new selector misses an earlier revision of its workload."""
    renamed = [edit for edit in context.edits if edit.is_rename]
    for edit in (edit for edit in renamed if edit.first.selector_field.rule is MatchRule.ENDPOINTS):
        old, new, namespace = edit.old[0].selector, edit.new[0].selector, edit.first.ref.namespace
        workloads = {
            candidate.ref.uid: candidate.ref
            for candidate in context.candidates.near(edit.new[0])
            if candidate.is_template and rolls_out(candidate.body) and new.matches(candidate.before)
        }
        if not workloads:
            continue
        with context.cache.optionally():
            revisions = [
                (owner_uid(body), labels_at(body, field))
                for type_, field in _REVISIONS.items()
                for body in context.cache.all(type_, namespace)
            ]
        missed = {
            str(workloads[uid])
            for uid, labels in revisions
            if uid in workloads and old.matches(labels) and not new.matches(labels)
        }
        if missed:
            key = _move_of(edit.causes).new
            text = (
                f"would lose its pods if {listed(sorted(missed))} were rolled back to a revision without"
                f" {quoted(key)}"
            )
            yield Effect(
                Severity.WARNING,
                "rollback-gap",
                [edit.new[0].entry(key)],
                text,
                suggestion="migrate back before such a rollback",
            )


def _by_labels(matches: list[Match]) -> Iterator[Breakage]:
    """Yield each selector that matches different objects because a key in their labels is renamed."""
    concerned = {match.selection.ref.uid for match in matches} - {None}
    renames_in = functools.cache(_renames_in)  # Equal selectors share one diff.
    for match in matches:
        selection, diff = match.selection, match.diff
        is_certain = selection.is_parsed and is_current(selection.body)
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
def _move_of(causes: frozenset[Cause]) -> MovedKey:
    """Return the rename that these edits make. Of several, take the lowest."""
    return min((moved for cause in causes if (moved := cause.row.moved) and moved.is_rename), key=str)


def _effect(breakage: Breakage, fix: str | None) -> Effect:
    selection, diff, causes = breakage
    sides = zip(("stops", "starts"), diff.names, strict=True)
    verbs = " and ".join(f"{verb} selecting {names}" for verb, names in sides if names)
    text = f"with this rename, {selection.field} {verbs}"
    severity = Severity.DISRUPTIVE
    if selection.selector_field.selects == UNKNOWN_KIND:
        severity, text = Severity.WARNING, f"{text}, if that is the kind of object which it is for"
    entry = selection.entry(_move_of(causes).old)
    return Effect(severity, _CODE, [entry], text, causes, fix, is_loss=bool(diff.lost))
